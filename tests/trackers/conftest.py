from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

from helpers import document, refusal


class Converter:
    """Converts files that a test writes, with images of 1000x800: `a.png` and `b.png`."""

    def __init__(self):
        Path("images").mkdir()
        for name in "ab":
            Image.new("1", (1000, 800)).save(f"images/{name}.png")

    def words(self, files, options):
        files = {"v1.txt": files} if isinstance(files, str) else files
        for name, content in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            if content is not None:
                Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
        return ["data", "convert", *files, "--images", "images", "-o", "out", *options]

    def __call__(self, files, *options, show="image x y duration"):
        """The rows written. `result` is the command's document."""
        self.result = document(*self.words(files, options))
        self.frame = pd.read_csv("out/fixations.csv", dtype={"subject": str})
        return [tuple(row) for row in self.frame[show.split()].to_numpy(object).tolist()]

    def refusal(self, files, *options):
        return refusal(*self.words(files, options))


@pytest.fixture
def convert(empty_folder):
    return Converter()
