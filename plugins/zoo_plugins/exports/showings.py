"""For files that tell by messages or events when each image was on the screen."""

import re

import numpy as np

from zoo.data.images import SUFFIXES

FILE_NAME = re.compile(rf"(?i)[^\s\"'=,;]+(?:{'|'.join(map(re.escape, SUFFIXES))})\b")


def image_in(message: str) -> str:
    """The name of an image's file in a message, or ""."""
    words = (word for word in message.split() if "." in word and len(word) < 1000)
    return next((match[0] for word in words if (match := FILE_NAME.search(word))), "")


def latest(marks: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """For each of `moments`, the index of the last of `marks` that is not after it, or -1."""
    order = marks.argsort(kind="stable")
    return np.append(order, -1)[np.searchsorted(marks[order], moments, side="right") - 1]
