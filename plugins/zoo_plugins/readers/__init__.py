"""Dataset readers, and the public datasets."""

from functools import partial
from pathlib import Path

from zoo import Registry


def register(registry: Registry) -> None:
    add = partial(registry.add, "reader")
    add(
        "generated",
        f"{__name__}.generated:Generated",
        "built-in scenes with simulated viewers",
        builtin=True,
    )
    add("own", f"{__name__}.own:Own", "images/ with fixations.csv or maps.csv")
    add("albayrak", f"{__name__}.albayrak:Albayrak", "stimuli/ with taskN/fdm/")
    add("osie", f"{__name__}.osie:Osie", "stimuli/ with eye/fixations.mat")
    add("eyecrowd", f"{__name__}.osie:EyeCrowd", "OSIE's layout, with images 001.jpg to 500.jpg")
    add("scene", f"{__name__}.scene:SceneReader", "stimuli/ with tidy/fixations.mat")
    add("visions", f"{__name__}.visions:Visions", "ViSioNS datasets, such as Interiors")
    add("coco", f"{__name__}.coco:Coco", "COCO-Search18 and COCO-FreeView")
    registry.add_file(Path(__file__).with_name("datasets.yaml"))
