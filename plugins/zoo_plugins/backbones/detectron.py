"""Any backbone that a detectron2 config describes, built by detectron2 itself."""

from pathlib import Path
from typing import Any

from torch import Tensor, nn

from zoo.errors import ZooError, brief
from zoo.interfaces import Backbone, Shape, Stage
from zoo.io.documents import read_yaml
from zoo.io.tensors import load_exactly
from zoo.io.weights import read_tensors, under, wanted, weights_file
from zoo_plugins.layers.basic import Normalize
from zoo_plugins.pretrained.sources import pinned

INSTALL = (
    "The backbone 'detectron2' needs detectron2, which pip cannot install. Make an environment "
    "with `micromamba create -n zoo -c conda-forge python=3.12 detectron2`, and install this "
    "package in it with pip. HAT does not need it: its backbone is 'resnet-msdeform'."
)
MAX_BASES = 10


def _defaults() -> Any:
    try:
        from detectron2.config import get_cfg
    except ImportError as error:
        raise ZooError(INSTALL) from error
    config = get_cfg()
    config.set_new_allowed(True)
    return config


def _model_section(path: Path, depth: int = 0) -> Any:
    """A YAML config over its `_BASE_`. detectron2's own loader would run tags that it meets."""
    document = read_yaml(path)
    if not isinstance(document, dict) or depth > MAX_BASES:
        raise ZooError(f"{path} is not a detectron2 config.")
    base = document.get("_BASE_")
    config = _model_section(path.parent / base, depth + 1) if base else _defaults()
    config.merge_from_other_cfg(type(config)({"MODEL": document.get("MODEL", {})}))
    if "FORMAT" in document.get("INPUT", {}):
        config.INPUT.FORMAT = document["INPUT"]["FORMAT"]
    return config


class Network(nn.Module):
    """RGB in [0, 1] to the backbone's maps, in the colour order and scale of its config."""

    def __init__(self, config: Any) -> None:
        from detectron2.modeling import build_backbone

        super().__init__()
        self.backbone, self.reversed = build_backbone(config), config.INPUT.FORMAT == "BGR"
        self.normalize = Normalize(config.MODEL.PIXEL_MEAN, config.MODEL.PIXEL_STD)
        self.shapes = {
            n: Shape(s.channels, s.stride) for n, s in self.backbone.output_shape().items()
        }

    def forward(self, images: Tensor) -> list[Tensor]:
        if unit := self.backbone.size_divisibility:
            size = [-(-side // unit) * unit for side in images.shape[2:]]
            images = nn.functional.interpolate(images, size, mode="bilinear")
        maps = self.backbone(self.normalize(255 * (images.flip(1) if self.reversed else images)))
        return [maps[name] for name in self.shapes]


class Detectron2(Backbone):
    """`config` is a YAML file. Its content goes into the spec, so a checkpoint does not need it."""

    def __init__(
        self,
        *,
        config: str | dict[str, Any] = "",
        weights: str | None = "default",
        frozen: bool = True,
    ) -> None:
        settings = _defaults()
        if not isinstance(config, dict):
            config = self.resolve_options({"config": config, "weights": "none"})["config"]
        try:
            settings.merge_from_other_cfg(type(settings)(config))
            self.network = Network(settings)
        except (KeyError, ValueError, AssertionError) as error:
            raise ZooError(f"detectron2 cannot build this config: {brief(error)}") from error
        if frozen:
            self.network.requires_grad_(False)
        self.weights, shapes = weights, self.network.shapes
        super().__init__([Stage("detectron2", self.network, ["image"], list(shapes))], shapes)

    @staticmethod
    def resolve_options(options: dict[str, Any]) -> dict[str, Any]:
        import yaml

        _defaults()
        if isinstance(options["config"], dict):
            return options
        if not options["config"]:
            raise ZooError("The backbone 'detectron2' needs --set backbone.config=FILE.yaml.")
        full = yaml.safe_load(_model_section(Path(options["config"]).expanduser()).dump())
        named = full["MODEL"].pop("WEIGHTS")
        named = named.replace("detectron2://", "https://dl.fbaipublicfiles.com/detectron2/")
        weights = (named or "default") if options["weights"] == "default" else options["weights"]
        config = {"MODEL": full["MODEL"], "INPUT": {"FORMAT": full["INPUT"]["FORMAT"]}}
        return options | {"config": config, "weights": weights}

    def load_pretrained(self) -> None:
        from detectron2.checkpoint.c2_model_loading import align_and_update_state_dicts

        if self.weights == "default":
            raise ZooError("The config names no weights. Set backbone.weights to a file or none.")
        if not wanted(self.weights):
            return
        with weights_file(pinned(self.weights)) as path:
            tensors, own = read_tensors(path), self.network.backbone.state_dict()
            caffe = "conv1_w" in tensors
            matched = align_and_update_state_dicts(
                own, under(tensors, "backbone.") or tensors, caffe
            )
            # Caffe2's files have BatchNorm's statistics folded in already.
            folded = {n: x for n, x in own.items() if caffe and ".running_" in n}
            load_exactly(
                self.network.backbone, folded | {n: x for n, x in matched.items() if n in own}, path
            )
