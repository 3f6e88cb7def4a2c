"""Telling whether an image is one that was met before."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from zoo.data.records import Stimulus


@dataclass(frozen=True)
class ImageSet:
    """For each file's digest, its picture's perceptual hash, or "" where that is not known."""

    hashes: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, stimuli: Iterable[Stimulus]) -> "ImageSet":
        return cls({stimulus.digest: "" for stimulus in stimuli})

    def __contains__(self, stimulus: Stimulus) -> bool:
        return stimulus.digest in self.hashes

    def __or__(self, other: "ImageSet") -> "ImageSet":
        return ImageSet({**self.hashes, **other.hashes})

    def __len__(self) -> int:
        return len(self.hashes)
