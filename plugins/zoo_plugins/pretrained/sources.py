"""Where the weights that the built-in parts name are kept."""

from zoo.io.files import is_local

DOWNLOADS = {
    "yolov5su": "https://github.com/ultralytics/assets/releases/download/v8.4.0/yolov5su.pt",
    "mask2former": "https://dl.fbaipublicfiles.com/maskformer/mask2former/coco/panoptic/"
    "maskformer2_R50_bs16_50ep/model_final_94dc52.pkl",
}
# A repository's main branch can change, and trained heads fit only the weights that they saw.
COMMITS = {
    "facebook/detr-resnet-50": "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
    "facebook/dinov2-base": "f9e44c814b77203eaa57a6bdbbd535f21ede1415",
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "google/owlvit-base-patch32": "cbc355fb364588351c5d51c7f74465e8e7ec6f72",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "timm/resnet18.a1_in1k": "491b427b45c94c7fb0e78b5474cc919aff584bbf",
    "timm/resnet50.a1_in1k": "767268603ca0cb0bfe326fa87277f19c419566ef",
}


def pinned(weights: str | None) -> str:
    """What `weights_file` takes for a known name. Any other stays as it is."""
    name = str(weights)
    if name in COMMITS and not is_local(name):
        return f"{name}@{COMMITS[name]}"
    return DOWNLOADS.get(name, name)
