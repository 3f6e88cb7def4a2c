"""Telling whether an image is one that was met before, though re-saved, resized or recoloured.

Two files show one picture if their perceptual hashes are near. Where a hash says nothing, a file is
known by its bytes alone: if the picture is mostly blank, or one of a dataset's many look-alikes.
"""

import functools
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
from PIL import Image

from zoo.data.images import load_rgb
from zoo.data.records import Stimulus
from zoo.errors import ZooError
from zoo.io.files import cache_folder

CACHE = "perceptual-hashes"
HASH_SIDE = 16  # The hash has a bit for each of the 16×16 lowest frequencies.
THUMBNAIL = (4 * HASH_SIDE, 4 * HASH_SIDE)
NEAR = 56  # The most bits in which a copy differs. Unrelated pictures differ in about 128.
LEAST_FILLED = 0.2  # Smaller figures are too coarse in the hash to tell apart.
# Look-alikes that pass both bounds are displays made from one template, such as search arrays.
MOST_COPIES, LARGEST_SHARE = 8, 0.15


def perceptual_hash(stimulus: Stimulus) -> str:
    """In hexadecimal, or "" if the picture has none. It is kept in the cache."""
    with suppress(OSError):
        kept = (cache_folder(CACHE) / stimulus.digest).read_text("latin-1")
        if re.fullmatch(r"([0-9a-f]{64})?\n", kept):
            return kept.strip()
    try:
        code = _hash_of(load_rgb(stimulus.path, least=(THUMBNAIL[0] // 2, THUMBNAIL[1] // 2)))
    except ZooError:  # `check_images` names all such files at once, if they are used.
        return ""
    with suppress(OSError):
        (cache_folder(CACHE) / stimulus.digest).write_text(f"{code}\n")
    return code


def _hash_of(picture: Image.Image) -> str:
    """There is none for a small figure on a plain ground, or if slight noise would hide a copy."""
    import imagehash

    grey = picture.convert("L").resize(THUMBNAIL, Image.Resampling.LANCZOS)
    if _filled_share(np.asarray(grey)) < LEAST_FILLED:
        return ""
    noisy = np.asarray(grey) + np.random.default_rng(0).integers(-1, 2, THUMBNAIL)
    exact = imagehash.phash(grey, HASH_SIDE)
    disturbed = imagehash.phash(Image.fromarray(noisy.clip(0, 255).astype(np.uint8)), HASH_SIDE)
    return str(exact) if exact - disturbed <= NEAR else ""


def _filled_share(grey: np.ndarray) -> float:
    """The share of the picture in the box around all that stands out from its ground."""
    rows, columns = np.nonzero(np.abs(grey - np.median(grey)) > 8)
    return float((np.ptp(rows) + 1) * (np.ptp(columns) + 1) / grey.size) if len(rows) else 0.0


def _words(hashes: Iterable[str]) -> np.ndarray:
    """[4, N] words of 64 bits."""
    flat = np.frombuffer(bytes.fromhex("".join(hashes)), np.uint64)
    return np.ascontiguousarray(flat.reshape(-1, HASH_SIDE**2 // 64).T)


@dataclass(frozen=True)
class ImageSet:
    """For each file's digest, its picture's perceptual hash, or "" if only its bytes are known."""

    hashes: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, stimuli: Iterable[Stimulus]) -> "ImageSet":
        """Give a whole dataset, in which a template shows, and take its parts with `only`."""
        distinct = list(dict.fromkeys(stimuli))
        with ThreadPoolExecutor(4) as pool:
            codes = list(pool.map(perceptual_hash, distinct))
        images = cls({s.digest: code for s, code in zip(distinct, codes, strict=True)})
        limit = max(MOST_COPIES, LARGEST_SHARE * len(images))
        templated = {
            digest: "" for group in images.groups if len(group) > limit for digest in group
        }
        return cls({**images.hashes, **templated}) if templated else images

    def only(self, stimuli: Iterable[Stimulus]) -> "ImageSet":
        return ImageSet({stimulus.digest: self.hashes[stimulus.digest] for stimulus in stimuli})

    def find(self, stimulus: Stimulus) -> str | None:
        """The digest of the set's image that is this file, or else its closest copy."""
        if stimulus.digest in self.hashes:
            return stimulus.digest
        if not self._index[0]:
            return None
        return next(iter(self._near(perceptual_hash(stimulus))), None)

    @functools.cached_property
    def groups(self) -> list[set[str]]:
        """The digests of each picture's files. A copy of a copy is in the same group."""
        groups, placed = [], set[str]()
        for first in self.hashes:
            group, waiting = set[str](), {first} - placed
            while waiting:
                group.add(digest := waiting.pop())
                waiting |= set(self._near(self.hashes[digest])) - group
            if group:
                groups.append(group)
                placed |= group
        return groups

    @property
    def unhashed(self) -> int:
        """How many of its images are known by their bytes alone."""
        return len(self) - len(self._index[0])

    @functools.cached_property
    def _index(self) -> tuple[list[str], np.ndarray]:
        known = {digest: code for digest, code in self.hashes.items() if code}
        return list(known), _words(known.values())

    def _near(self, code: str) -> list[str]:
        """The closest first."""
        if not code:
            return []
        digests, words = self._index
        distances = np.bitwise_count(words ^ _words([code])).sum(0, np.uint16)
        near = np.flatnonzero(distances <= NEAR)
        return [digests[index] for index in near[distances[near].argsort(kind="stable")]]

    def __contains__(self, stimulus: Stimulus) -> bool:
        return self.find(stimulus) is not None

    def __or__(self, other: "ImageSet") -> "ImageSet":
        known = {digest: code for digest, code in self.hashes.items() if code}
        return ImageSet({**self.hashes, **other.hashes, **known})

    def __len__(self) -> int:
        return len(self.hashes)


def originals(stimuli: Iterable[Stimulus]) -> dict[str, str]:
    """For each file's digest, that of the one file which stands for all copies of its picture."""
    groups = [sorted(group) for group in ImageSet.of(stimuli).groups]
    return {digest: group[0] for group in groups for digest in group}


def twin_groups(stimuli: Iterable[Stimulus]) -> list[list[Stimulus]]:
    """The groups of two or more images that show one picture, each in the order given."""
    distinct = list(dict.fromkeys(stimuli))
    original, groups = originals(distinct), defaultdict(list)
    for stimulus in distinct:
        groups[original[stimulus.digest]].append(stimulus)
    return [group for group in groups.values() if len(group) > 1]
