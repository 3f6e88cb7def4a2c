"""A frozen language model's unit vector for the prompt, through one linear layer.

The training prompts' vectors are part of the checkpoint, so only a new prompt loads the model.
"""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, ClassVar

import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from zoo.errors import ZooError, brief
from zoo.interfaces import TaskEncoder
from zoo.io.files import is_local
from zoo_plugins.task_encoders import minilm
from zoo_plugins.task_encoders.phrases import is_search, target_of

Embedder = Callable[[str], Tensor]
SBERT, CLIP = minilm.NAME, "openai/clip-vit-base-patch32"
KNOWN_WIDTHS = {SBERT: 384, CLIP: 512}
# A prompt is a paraphrase if its cosine with a trained wording is this share of the way from that
# of unrelated phrases, which differs by language model, to 1.
PARAPHRASE = 0.4
UNRELATED = ("boil the pasta", "why is rent so high", "a violin sonata", "update your driver")


def _version(model: str) -> str:
    """What tells one state of a local folder from another. A name on the hub stands for itself."""
    files = sorted(Path(model).rglob("*")) if Path(model).is_dir() else []
    return str([(str(f.resolve()), f.stat().st_size, f.stat().st_mtime_ns) for f in files])


def _hide_loading_bars() -> None:
    from transformers.utils import logging

    logging.disable_progress_bar()


@functools.lru_cache(maxsize=2)
def _embedder(opener: Callable[[str], Embedder], model: str, version: str) -> Embedder:
    try:
        if is_local(model) and not Path(model).is_dir():
            raise FileNotFoundError("there is no such folder")
        return opener(model)
    except Exception as error:
        raise ZooError(
            f"Could not load the text model '{model}': {brief(error)}\nA trained model needs it "
            "only for new prompts. To train, give a folder with --set task_encoder.model=PATH, "
            "or use --task-encoder learned."
        ) from error


@functools.lru_cache(maxsize=4096)
def _vector(opener: Callable[[str], Embedder], model: str, version: str, prompt: str) -> Tensor:
    with torch.no_grad(), torch.autocast("cpu", enabled=False), torch.random.fork_rng(devices=[]):
        vector = _embedder(opener, model, version)(prompt).clone().float()
    return functional.normalize(vector, dim=0)


class TextEncoder(TaskEncoder):
    """`width` is the language model's. It is filled in when the spec is made."""

    reads_text = True
    per_prompt: ClassVar[tuple[str, ...]] = ("vectors",)
    vectors: Tensor

    def __init__(self, dim: int, prompts: Sequence[str], model: str, width: int | None) -> None:
        super().__init__(dim, prompts)
        self.model, self.rows = model, {prompt: row for row, prompt in enumerate(prompts)}
        width = self.resolve_options({"model": model, "width": width})["width"]
        assert width is not None
        # Random until `load_pretrained`, as the weights of any part are.
        self.register_buffer("vectors", functional.normalize(torch.randn(len(prompts), width)))
        self.project = nn.Linear(width, dim)

    @staticmethod
    def open(model: str) -> Embedder:
        raise NotImplementedError

    @classmethod
    def resolve_options(cls, options: dict[str, Any]) -> dict[str, Any]:
        model = options["model"]
        width = options["width"] or KNOWN_WIDTHS.get(model)
        return options | {
            "width": width or len(_vector(cls.open, model, _version(model), "a task"))
        }

    def _embed(self, prompt: str) -> Tensor:
        vector = _vector(self.open, self.model, _version(self.model), prompt)
        if len(vector) != self.vectors.shape[1]:
            raise ZooError(f"'{self.model}' needs --set task_encoder.width={len(vector)}.")
        return vector.to(self.vectors.device)

    def load_pretrained(self) -> None:
        self.vectors = torch.stack([self._embed(prompt) for prompt in self.prompts])

    def knows(self, prompt: str) -> bool:
        """The thing in a search must be known too, or "look at the dog" is "look at the scene"."""
        if prompt in self.rows:
            return True
        sought = target_of(prompt) if is_search(prompt) else None
        unrelated = torch.stack([self._embed(phrase) for phrase in UNRELATED])
        floor = 1 - functional.pdist(unrelated.cpu()).square().mean() / 2
        asked = torch.stack([self._embed(prompt), self._embed(sought or prompt)])
        cosine = (asked @ self.vectors.T).amax(1).min().cpu()
        return bool(cosine >= floor + PARAPHRASE * (1 - floor))

    def nearest(self, prompt: str) -> str:
        return self.prompts[int((self.vectors @ self._embed(prompt)).argmax())]

    def forward(self, prompts: Sequence[str]) -> Tensor:
        vectors = [
            self.vectors[self.rows[p]] if p in self.rows else self._embed(p) for p in prompts
        ]
        return self.project(torch.stack(vectors))


class Sbert(TextEncoder):
    def __init__(
        self,
        dim: int,
        prompts: Sequence[str],
        *,
        model: str = SBERT,
        width: PositiveInt | None = None,
    ) -> None:
        super().__init__(dim, prompts, model, width)

    @staticmethod
    def open(model: str) -> Embedder:
        if model == minilm.NAME:
            return minilm.open_minilm()
        from sentence_transformers import SentenceTransformer

        _hide_loading_bars()
        network = SentenceTransformer(model, device="cpu")
        return functools.partial(network.encode, convert_to_tensor=True, show_progress_bar=False)


class Clip(TextEncoder):
    def __init__(
        self,
        dim: int,
        prompts: Sequence[str],
        *,
        model: str = CLIP,
        width: PositiveInt | None = None,
    ) -> None:
        super().__init__(dim, prompts, model, width)

    @staticmethod
    def open(model: str) -> Embedder:
        from transformers import AutoConfig, AutoTokenizer, CLIPTextModelWithProjection

        _hide_loading_bars()
        whole = AutoConfig.from_pretrained(model)
        tokenizer = AutoTokenizer.from_pretrained(model)
        config = whole.get_text_config()
        config.projection_dim = whole.projection_dim
        network, report = CLIPTextModelWithProjection.from_pretrained(
            model, config=config, dtype=torch.float32, output_loading_info=True
        )
        if report["missing_keys"]:
            raise ValueError("it lacks weights of CLIP's text tower")

        def embed(prompt: str) -> Tensor:
            most = config.max_position_embeddings
            tokens = tokenizer(prompt, truncation=True, max_length=most, return_tensors="pt")
            return network(input_ids=tokens["input_ids"]).text_embeds[0]

        return embed
