"""Task encoders."""

from functools import partial

from zoo import Registry


def register(registry: Registry) -> None:
    add = partial(registry.add, "task_encoder")
    add(
        "sbert",
        f"{__name__}.text:Sbert",
        "a frozen sentence transformer",
        licence="Apache-2.0 for all-MiniLM-L6-v2",
        citation="Reimers and Gurevych, Sentence-BERT, EMNLP 2019",
    )
    add(
        "clip",
        f"{__name__}.text:Clip",
        "CLIP's frozen text tower",
        licence="MIT for OpenAI's CLIP",
        citation="Radford et al., Learning Transferable Visual Models From Natural "
        "Language Supervision, ICML 2021",
    )
    add(
        "owlvit",
        f"{__name__}.owlvit:OwlVit",
        "the thing that a prompt names, by OWL-ViT's frozen text tower",
        licence="Apache-2.0",
    )
    add("learned", f"{__name__}.simple:Learned", "a table with a row for each training task")
    add("none", f"{__name__}.simple:NoTask", "a zero vector")
