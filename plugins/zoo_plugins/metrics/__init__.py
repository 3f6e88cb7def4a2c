"""Metrics."""

from zoo import Registry

METRICS = {
    "cc": ("maps:cc", "map", "correlation with people's map"),
    "kl": ("maps:kl", "map", "divergence from people's map; lower is better"),
    "sim": ("maps:sim", "map", "overlap with people's map"),
    "nss": ("fixations:nss", "map", "standard scores at the fixations"),
    "auc_borji": ("fixations:auc", "map", "fixations against all pixels"),
    "auc_judd": ("fixations:auc_judd", "map", "fixations against unfixated pixels"),
    "sauc": ("fixations:shuffled_auc", "map", "fixations against those on other images"),
    "cig": ("fixations:information_gain", "fixation", "bits over the prior, given the history"),
    "cnss": ("fixations:nss", "fixation", "NSS of the next fixation"),
    "cauc": ("fixations:conditional_auc", "fixation", "AUC of the next fixation"),
    "ss": ("scanpaths:sequence_score", "scanpath", "shared order of fixation clusters"),
    "semss": ("scanpaths:semantic_score", "scanpath", "shared order of segmentation labels"),
    "length": ("scanpaths:length", "scanpath", "fixations after the start"),
    **{
        f"found_{k}": (f"scanpaths:found_{k}", "scanpath", f"on the target by fixation {k}")
        for k in (1, 3, 6)
    },
}
HEADLINES = dict.fromkeys(["cc", "kl", "sim", "nss"], "maps")
HEADLINES |= dict.fromkeys(["cig", "cnss", "cauc", "ss"], "scanpaths")
SELECTS = {"cc": "maps", "cig": "scanpaths"}


def register(registry: Registry) -> None:
    for name, (target, on, summary) in METRICS.items():
        target = f"{__name__}.{target}"
        facts = {"headline": HEADLINES.get(name), "selects": SELECTS.get(name)}
        registry.add("metric", name, target, summary, on=on, lower_is_better=name == "kl", **facts)
