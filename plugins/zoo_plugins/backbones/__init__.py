"""Backbones."""

from functools import partial

from zoo import Registry


def register(registry: Registry) -> None:
    add = partial(registry.add, "backbone")
    add(
        "yolo",
        f"{__name__}.yolo:Yolo",
        "YOLOv5su, layers 0-9",
        licence="AGPL-3.0. Ultralytics says that this also covers weights tuned from theirs.",
        citation="Jocher, Ultralytics YOLOv5, 2020",
    )
    add(
        "resnet-msdeform",
        f"{__name__}.msdeform:ResnetMsDeform",
        "ResNet and deformable decoder",
        licence="that of the weights it starts from; DETR's are Apache-2.0",
        citation="Cheng et al., Masked-attention Mask Transformer for Universal Image "
        "Segmentation, CVPR 2022",
    )
    add(
        "timm",
        f"{__name__}.timm_models:Timm",
        "any timm model with feature maps",
        licence="Apache-2.0 for the code; each model's weights have their own",
    )
    add(
        "dinov2",
        f"{__name__}.dinov2:DinoV2",
        "DINOv2, several layers side by side",
        licence="Apache-2.0",
        citation="Oquab et al., DINOv2: Learning Robust Visual Features without Supervision, 2023",
    )
    add(
        "owlvit",
        f"{__name__}.owlvit:OwlVit",
        "OWL-ViT's image tower, with boxes that any text can be matched with",
        licence="Apache-2.0",
        citation="Minderer et al., Simple Open-Vocabulary Object Detection with Vision "
        "Transformers, ECCV 2022",
    )
    add(
        "detectron2",
        f"{__name__}.detectron:Detectron2",
        "any backbone of a detectron2 config",
        licence="Apache-2.0 for the code; each model's weights have their own",
    )
