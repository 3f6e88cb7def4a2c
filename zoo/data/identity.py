"""Telling whether an image is one that was met before, though re-saved, resized or recoloured."""

import functools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image

from zoo.data.images import load_rgb
from zoo.data.records import Stimulus

HASH_SIDE = 16  # The hash has a bit for each of the 16×16 lowest frequencies.
THUMBNAIL = (4 * HASH_SIDE, 4 * HASH_SIDE)
NEAR = 40  # The most bits in which a copy differs. Unrelated pictures differ in about 128.


def _phash(grey: Image.Image) -> str:
    import imagehash

    return str(imagehash.phash(grey, HASH_SIDE))


@functools.lru_cache(100_000)
def _hash_of_file(path: Path, digest: str) -> str:
    return _phash(
        load_rgb(path, THUMBNAIL).convert("L").resize(THUMBNAIL, Image.Resampling.LANCZOS)
    )


def perceptual_hash(stimulus: Stimulus) -> str:
    return _hash_of_file(stimulus.path, stimulus.digest)


def _bits(hashes: Iterable[str]) -> np.ndarray:
    """[N, 4] words of 64 bits."""
    return np.frombuffer(bytes.fromhex("".join(hashes)), np.uint64).reshape(-1, HASH_SIDE**2 // 64)


@dataclass(frozen=True)
class ImageSet:
    """For each file's digest, its picture's perceptual hash, or "" where that is not known."""

    hashes: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, stimuli: Iterable[Stimulus]) -> "ImageSet":
        return cls({stimulus.digest: perceptual_hash(stimulus) for stimulus in stimuli})

    @functools.cached_property
    def _index(self) -> tuple[list[str], np.ndarray]:
        known = {digest: code for digest, code in self.hashes.items() if code}
        return list(known), _bits(known.values())

    def copies(self, stimulus: Stimulus) -> list[str]:
        """The digests of the set's images that show the same picture, the closest first."""
        digests, bits = self._index
        found = [stimulus.digest] if stimulus.digest in self.hashes else []
        if not digests:
            return found
        distances = np.bitwise_count(bits ^ _bits([perceptual_hash(stimulus)])).sum(1)
        near = sorted(np.flatnonzero(distances <= NEAR), key=distances.__getitem__)
        return list(dict.fromkeys([*found, *(digests[index] for index in near)]))

    def __contains__(self, stimulus: Stimulus) -> bool:
        return stimulus.digest in self.hashes or bool(self.copies(stimulus))

    def __or__(self, other: "ImageSet") -> "ImageSet":
        known = {digest: code for digest, code in self.hashes.items() if code}
        return ImageSet({**self.hashes, **other.hashes, **known})

    def __len__(self) -> int:
        return len(self.hashes)


def twin_groups(stimuli: Iterable[Stimulus]) -> list[list[Stimulus]]:
    """The groups of two or more images that show one picture, each in the order given."""
    from scipy.cluster.hierarchy import DisjointSet

    distinct = list(dict.fromkeys(stimuli))
    images = ImageSet.of(distinct)
    sets = DisjointSet(images.hashes)
    for stimulus in distinct:
        for digest in images.copies(stimulus):
            sets.merge(stimulus.digest, digest)
    groups: dict[str, list[Stimulus]] = {}
    for stimulus in distinct:
        groups.setdefault(sets[stimulus.digest], []).append(stimulus)
    return [group for group in groups.values() if len(group) > 1]
