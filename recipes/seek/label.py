"""Writes the model-labelled search targets on OSIE's images, with DETR.

    python recipes/seek/label.py DATA

fit-targets.csv is on training images. A target is a thing that DETR is sure of, that occurs once,
and that does not cover the centre, where a search starts. check-targets.csv is on validation
images, and its targets are kept as they are. In both files each target is paired with a thing that
is not in its image, and has no box. Those are drawn from the other targets' names.
"""

import sys
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from PIL import Image
from targets import HERE, PARTITIONS
from transformers import DetrForObjectDetection

from zoo.data.records import Stimulus
from zoo.data.sources import open_dataset
from zoo_plugins.layers.basic import Normalize
from zoo_plugins.pretrained.sources import COMMITS

DETR = "facebook/detr-resnet-50"
COLUMNS = ["image", "task", "x", "y", "width", "height"]
IMAGES, INPUT = 240, (640, 480)
SURE, POSSIBLE, RULED_OUT = 0.9, 0.5, 0.05  # DETR's probabilities
AREAS = 0.005, 0.15  # Of the image.


@torch.no_grad()
def detect(detr: DetrForObjectDetection, path: Path) -> tuple[pd.DataFrame, np.ndarray]:
    """Probabilities [100, classes], and boxes [100, 4] as fractions: left, top, width, height."""
    pixels = np.array(Image.open(path).convert("RGB").resize(INPUT))
    with torch.autocast("cpu", torch.bfloat16):
        found = detr(Normalize()(torch.from_numpy(pixels).permute(2, 0, 1)[None] / 255))
    centres, sizes = found.pred_boxes[0].float().chunk(2, 1)
    boxes = torch.cat([centres - sizes / 2, sizes], 1)
    chances = pd.DataFrame(found.logits[0].float().softmax(1)[:, :-1].numpy())
    return chances.rename(columns=detr.config.id2label), boxes.numpy()


def is_target(chances: np.ndarray, box: np.ndarray) -> bool:
    """`chances` are all the boxes' for one class, and `box` is the best of them."""
    central = all(box[:2] < 0.5) and all(box[:2] + box[2:] > 0.5)
    alone = chances.max() > SURE and np.sort(chances)[-2] < POSSIBLE
    return alone and not central and AREAS[0] < box[2] * box[3] < AREAS[1]


def with_absent(targets: pd.DataFrame, found: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """`found` has DETR's probabilities for each image, with a column for each class."""
    rng, absent = np.random.default_rng(0), []
    for image in targets.image:
        best = found[image].max()
        free = [n for n in targets.task if best[n] < RULED_OUT and (image, n) not in absent]
        absent.append((image, rng.choice(free)))
    rows = pd.concat([targets, pd.DataFrame(absent, columns=COLUMNS[:2])])
    return rows.sort_values(COLUMNS[:2])


def label_training(detr: DetrForObjectDetection, stimuli: Mapping[str, Stimulus]) -> pd.DataFrame:
    parts, rows, found = pd.read_csv(PARTITIONS / "osie.csv"), [], {}
    for image in parts.query("part == 'train'").image.sample(IMAGES, random_state=0):
        found[image], boxes = detect(detr, stimuli[image].path)
        for name, chances in found[image].items():
            if is_target(chances.to_numpy(), box := boxes[chances.argmax()]):
                rows.append([image, name, *(box.clip(0) * np.tile(stimuli[image].size, 2)).round()])
    return with_absent(pd.DataFrame(rows, columns=COLUMNS), found)


def label_validation(detr: DetrForObjectDetection, stimuli: Mapping[str, Stimulus]) -> pd.DataFrame:
    targets = pd.read_csv(HERE / "check-targets.csv").dropna()
    found = {image: detect(detr, stimuli[image].path)[0] for image in set(targets.image)}
    return with_absent(targets, found)


def main(data: Path) -> None:
    detr = DetrForObjectDetection.from_pretrained(DETR, revision=COMMITS[DETR]).eval()
    stimuli = open_dataset(data / "osie").stimuli
    for name, label in {"fit": label_training, "check": label_validation}.items():
        label(detr, stimuli).to_csv(HERE / f"{name}-targets.csv", index=False, float_format="%d")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
