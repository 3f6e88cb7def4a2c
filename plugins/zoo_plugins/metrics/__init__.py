"""Metrics."""

from zoo import Registry

ON_MAPS = {
    "cc": ("maps:cc", "correlation with people's map"),
    "kl": ("maps:kl", "divergence from people's map; lower is better"),
    "sim": ("maps:sim", "overlap with people's map"),
    "nss": ("fixations:nss", "standard scores at the fixations"),
    "auc_borji": ("fixations:auc", "fixations against all pixels"),
    "auc_judd": ("fixations:auc_judd", "fixations against unfixated pixels"),
    "sauc": ("fixations:shuffled_auc", "fixations against those on other images"),
}
ON_FIXATIONS = {
    "ll": ("fixations:log_likelihood", "bits over the uniform density, given the history"),
    "cig": ("fixations:information_gain", "bits over the prior, given the history"),
    "cnss": ("fixations:nss", "NSS of the next fixation"),
    "cauc": ("fixations:conditional_auc", "AUC of the next fixation"),
    "duration_gain": ("fixations:duration_gain", "bits over one log-normal of the durations"),
}
ON_SCANPATHS = {
    "ss": ("scanpaths:sequence_score", "shared order of fixation clusters"),
    "semss": ("scanpaths:semantic_score", "shared order of segmentation labels"),
    "scanmatch": ("alignment:scanmatch", "shared order of nearby places"),
    "multimatch_shape": ("alignment:shape", "likeness of aligned saccades"),
    "multimatch_direction": ("alignment:direction", "likeness of their directions"),
    "multimatch_length": ("alignment:length", "likeness of their lengths"),
    "multimatch_position": ("alignment:position", "nearness of aligned fixations"),
    "multimatch_duration": ("alignment:duration", "likeness of their durations"),
    "length": ("scanpaths:length", "fixations after the start"),
    **{f"found_{k}": (f"scanpaths:found_{k}", f"on the target by fixation {k}") for k in (1, 3, 6)},
}
HEADLINES = dict.fromkeys(["cc", "kl", "sim", "nss"], "maps")
HEADLINES |= dict.fromkeys(["cig", "cnss", "cauc", "ss"], "scanpaths")
SELECTS = {"cc": "maps", "cig": "scanpaths"}


def register(registry: Registry) -> None:
    for on, metrics in {"map": ON_MAPS, "fixation": ON_FIXATIONS, "scanpath": ON_SCANPATHS}.items():
        for name, (target, summary) in metrics.items():
            registry.add(
                "metric",
                name,
                f"{__name__}.{target}",
                summary,
                on=on,
                batched=not target.startswith("maps:"),
                lower_is_better=name == "kl",
                headline=HEADLINES.get(name),
                selects=SELECTS.get(name),
            )
