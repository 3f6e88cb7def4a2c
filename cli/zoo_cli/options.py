"""Options that several commands take."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import yaml
from typer import Argument, Option

from zoo import ZooError

if TYPE_CHECKING:
    from zoo.config.presets import Choice

Checkpoint = Annotated[
    str,
    Argument(
        metavar="CKPT", help="A run, a checkpoint folder, trained weights' name or hf:OWNER/NAME."
    ),
]
Data = Annotated[
    list[str] | None, Option(metavar="[BRANCH=]PATH", help="A dataset, or 'generated'. Repeatable.")
]
Partitions = Annotated[
    list[str] | None, Option(metavar="[BRANCH=]CSV", help="A table of image,part. Repeatable.")
]
Partition = Annotated[Path | None, Option(metavar="CSV", help="A table of image,part.")]
Out = Annotated[Path | None, Option("-o", "--out", help="Where to write.")]
NeededOut = Annotated[Path, Option("-o", "--out", help="The folder to write.")]
Branch = Annotated[str | None, Option(help="By default, the model's default branch.")]
Init = Annotated[str | None, Option(metavar="CKPT", help="A checkpoint to start from.")]
Epochs = Annotated[int | None, Option(min=1, help="For each branch.")]
MaxSteps = Annotated[int | None, Option(min=1, help="For each branch.")]
Seed = Annotated[int, Option(min=0, max=2**32 - 1)]
Protocol = Annotated[str, Option(metavar="sound|paper", help="See docs/evaluation.md.")]
Metrics = Annotated[str | None, Option(metavar="A,B", help="Only these; see `zoo list metrics`.")]
Device = Annotated[str | None, Option(help="A torch device. By default, the best present.")]
Precision = Annotated[str, Option(metavar="auto|fp32|bf16")]
Part = Annotated[str | None, Option(metavar="NAME", help="Use this part; see `zoo list`.")]


def pairs(words: Sequence[str] | None, form: str) -> dict[str, str]:
    """`KEY=VALUE` words as a mapping."""
    split = [word.partition("=") for word in words or ()]
    if bare := [key for key, sign, _ in split if not sign]:
        raise ZooError(f"'{bare[0]}' is not of the form {form}.")
    return {key.strip(): value.strip() for key, _, value in split}


def names(text: str | None) -> list[str] | None:
    return [name.strip().lower() for name in text.split(",") if name.strip()] if text else None


def _value(key: str, text: str) -> Any:
    """Lists, numbers and truth values as in YAML. Anything else is the text as typed."""
    try:
        value = yaml.safe_load(text)
    except yaml.YAMLError as error:
        if text.startswith(("[", "{")):
            raise ZooError(f"The value of --set {key} is not a valid list or mapping.") from error
        return text
    return value if text.startswith(("[", "{")) or isinstance(value, int | float | None) else text


@dataclass(frozen=True)
class ModelOptions:
    words: Annotated[
        list[str] | None,
        Argument(metavar="MODEL [--no-...]", help="A preset or a YAML file, and any of its flags."),
    ] = None
    backbone: Part = None
    task_encoder: Part = None
    fusion: Part = None
    decoder: Part = None
    split: Annotated[str | None, Option(help="none, ls, or es_K_M, such as es_2_4.")] = None
    settings: Annotated[
        list[str] | None, Option("--set", metavar="[BRANCH.]PART.OPTION=VALUE", help="Repeatable.")
    ] = None

    @property
    def models(self) -> list[str]:
        return [word for word in self.words or () if not word.startswith("-")]

    def choice(self, model: str | None = None) -> "Choice":
        from zoo.config.presets import Choice

        flags = [word for word in self.words or () if word.startswith("-")]
        strange = [flag for flag in flags if not flag.startswith("--no-")]
        if strange and len(self.models) > 1:  # Its value was taken for a second model.
            raise ZooError(f"Unknown option '{strange[0]}'. --help lists the options.")
        if model is None and len(self.models) != 1:
            raise ZooError("Name one MODEL: a YAML file, or a preset from `zoo list presets`.")
        settings = {k: _value(k, v) for k, v in pairs(self.settings, "PART.OPTION=VALUE").items()}
        parts = self.backbone, self.task_encoder, self.fusion, self.decoder
        return Choice.of(model or self.models[0], flags, settings, *parts, self.split)
