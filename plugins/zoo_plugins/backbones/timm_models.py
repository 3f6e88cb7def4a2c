"""Any model of timm that gives feature maps."""

import timm
from timm.models.resnet import Bottleneck
from torch import Tensor, nn

from zoo.errors import ZooError, brief, unknown
from zoo.interfaces import Backbone, Shape, Stage
from zoo.io.tensors import load_exactly
from zoo.io.weights import read_tensors, under, wanted, weights_file
from zoo_plugins.layers.basic import Normalize
from zoo_plugins.pretrained.sources import pinned

FINEST_STRIDE = 4
DETR_PREFIX = "model.backbone.conv_encoder.model."


class FeatureMaps(nn.Module):
    """RGB in [0, 1] to a map [B, C, H, W] for each stride from 4 on."""

    def __init__(self, name: str) -> None:
        super().__init__()
        if ":" in name or not timm.is_model(name):
            raise unknown("timm model", name, timm.list_models())
        try:
            self.network = timm.create_model(name, features_only=True)
        except RuntimeError as error:
            raise ZooError(f"timm's '{name}' gives no feature maps: {brief(error)}") from error
        settings, info = self.network.pretrained_cfg, self.network.feature_info
        self.normalize = Normalize(settings["mean"], settings["std"])
        self.is_resnet = timm.models.is_model_in_modules(name, ["resnet"])
        for block in self.network.modules():
            if self.is_resnet and type(block) is Bottleneck and type(block.bn1) is nn.BatchNorm2d:
                block.activations = {"conv1": "act1", "conv2": "act2"}
        self.channels_last = "NHWC" in str(getattr(self.network, "output_fmt", ""))
        self.fixed_size = settings["input_size"][1:] if settings.get("fixed_input_size") else None
        self.picks = {s: i for i, s in enumerate(info.reduction()) if s >= FINEST_STRIDE}
        self.shapes = {f"stride{s}": Shape(info.channels()[i], s) for s, i in self.picks.items()}

    def forward(self, images: Tensor) -> list[Tensor]:
        if self.fixed_size:
            images = nn.functional.interpolate(images, self.fixed_size, mode="bilinear")
        maps = self.network(self.normalize(images))
        picked = [maps[index] for index in self.picks.values()]
        return [x.permute(0, 3, 1, 2) for x in picked] if self.channels_last else picked

    def load(self, tensors: dict[str, Tensor], origin: object) -> None:
        """From timm's own names or DETR's. The classifier's weights are left aside."""
        tensors = under(tensors, DETR_PREFIX) or tensors
        own = self.network.state_dict()
        # timm's feature wrapper puts `model.` in front, or joins the first two names by `_`.
        renamed = {
            key: x
            for name, x in tensors.items()
            for key in (name, f"model.{name}", name.replace(".", "_", 1))
            if key in own
        }
        load_exactly(self.network, renamed, origin)


class Timm(Backbone):
    """`weights` is `default` (timm's own for `name`), a repository on the hub, a file or `none`."""

    def __init__(
        self, *, name: str = "resnet18", weights: str | None = "default", frozen: bool = True
    ) -> None:
        self.maps = maps = FeatureMaps(name).requires_grad_(not frozen)
        self.weights = weights
        stage = Stage("timm", maps, ["image"], list(maps.shapes), foldable=maps.is_resnet)
        super().__init__([stage], maps.shapes)

    def load_pretrained(self) -> None:
        own = self.maps.network.pretrained_cfg.get("hf_hub_id", "default")
        if wanted(self.weights):
            with weights_file(pinned(own if self.weights == "default" else self.weights)) as path:
                self.maps.load(read_tensors(path), self.weights)
