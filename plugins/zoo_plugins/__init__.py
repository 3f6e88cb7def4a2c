"""The built-in parts. They register through the hook that any plugin uses."""

from zoo import Registry, hookimpl
from zoo.registry import registry_file

PARTS = {
    "backbone": {
        "yolo": ("backbones.yolo:Yolo", "YOLOv5su, layers 0-9"),
        "resnet-msdeform": ("backbones.msdeform:ResnetMsDeform", "ResNet and deformable decoder"),
        "timm": ("backbones.timm_models:Timm", "any timm model with feature maps"),
        "dinov2": ("backbones.dinov2:DinoV2", "DINOv2, several layers side by side"),
        "detectron2": ("backbones.detectron:Detectron2", "any backbone of a detectron2 config"),
    },
    "task_encoder": {
        "sbert": ("task_encoders.text:Sbert", "a frozen sentence transformer"),
        "clip": ("task_encoders.text:Clip", "CLIP's frozen text tower"),
        "learned": ("task_encoders.simple:Learned", "a table with a row for each training task"),
        "none": ("task_encoders.simple:NoTask", "a zero vector"),
    },
    "fusion": {
        "transformer": ("fusions.transformer:Transformer", "attention over image and task tokens"),
        "film": ("fusions.film:Film", "a scale and a shift for each channel"),
        "foveated": ("fusions.foveated:Foveated", "HAT's working memory and task query"),
        "trail": ("fusions.trail:Trail", "light convolutions, and a query from the last fixations"),
    },
    "decoder": {
        "conv": ("decoders.conv:Conv", "transposed convolutions"),
        "blend": ("decoders.blend:Blend", "the image's density plus Gaussians at fixed places"),
        "dot": ("decoders.dot:Dot", "the query against each cell, and a stop output"),
        "saccade": ("decoders.saccade:Saccade", "maps shaped by past fixations, and a stop output"),
    },
    "sharing": {
        "none": ("sharing:FrozenOnly", "share only what is frozen"),
        "ls": ("sharing:Everything", "late split: share the whole backbone"),
        **{
            f"es_{k}_{6 - k}": ("sharing:NamedCut", f"early split: share {k} of 6 layers")
            for k in range(5, 0, -1)
        },
    },
    "loss": {
        "kl-cc": ("losses:KlCc", "KL divergence plus 1 - correlation, on maps"),
        "focal": ("losses:Focal", "HAT's focal loss, on scanpaths"),
        "likelihood": ("losses:Likelihood", "log-likelihood of the next fixation"),
    },
    "reader": {
        "generated": ("readers.generated:Generated", "built-in scenes with simulated viewers"),
        "own": ("readers.own:Own", "images/ with fixations.csv or maps.csv"),
        "albayrak": ("readers.albayrak:Albayrak", "stimuli/ with taskN/fdm/"),
        "osie": ("readers.osie:Osie", "stimuli/ with eye/fixations.mat"),
        "visions": ("readers.visions:Visions", "ViSioNS datasets, such as Interiors"),
        "coco": ("readers.coco:Coco", "COCO-Search18 and COCO-FreeView"),
    },
    "export": {
        "eyelink": ("exports:EyeLink", "EyeLink Data Viewer's fixation report"),
        "tobii": ("exports:Tobii", "Tobii Pro Lab's data export"),
        "gazepoint": ("exports:Gazepoint", "Gazepoint's all-gaze and fixations files"),
        "pupil": ("exports:Pupil", "Pupil Cloud, mapped to a surface or a reference image"),
    },
    "importer": {"hat": ("hat_import:import_hat", "the HAT authors' checkpoints")},
}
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
FACTS = {
    "yolo": {
        "licence": "AGPL-3.0. Ultralytics says that this also covers weights tuned from theirs.",
        "citation": "Jocher, Ultralytics YOLOv5, 2020",
    },
    "resnet-msdeform": {
        "licence": "that of the weights it starts from; DETR's are Apache-2.0",
        "citation": "Cheng et al., Masked-attention Mask Transformer for Universal Image "
        "Segmentation, CVPR 2022",
    },
    "timm": {"licence": "Apache-2.0 for the code; each model's weights have their own"},
    "dinov2": {
        "licence": "Apache-2.0",
        "citation": "Oquab et al., DINOv2: Learning Robust Visual Features without Supervision, "
        "2023",
    },
    "detectron2": {"licence": "Apache-2.0 for the code; each model's weights have their own"},
    "sbert": {
        "licence": "Apache-2.0 for all-MiniLM-L6-v2",
        "citation": "Reimers and Gurevych, Sentence-BERT, EMNLP 2019",
    },
    "clip": {
        "licence": "MIT for OpenAI's CLIP",
        "citation": "Radford et al., Learning Transferable Visual Models From Natural Language "
        "Supervision, ICML 2021",
    },
}


@hookimpl
def zoo_register(registry: Registry) -> None:
    for kind, named in PARTS.items():
        for name, (target, summary) in named.items():
            registry.add(kind, name, f"zoo_plugins.{target}", summary, **FACTS.get(name, {}))
    for name, (target, on, summary) in METRICS.items():
        target = f"zoo_plugins.metrics.{target}"
        registry.add("metric", name, target, summary, on=on, lower_is_better=name == "kl")
    registry.add_file(registry_file())
