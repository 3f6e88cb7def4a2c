"""Every other call and command, on small and large inputs."""

import shlex
from collections.abc import Iterator
from pathlib import Path

import inputs
from running import HERE, Ran, calls, duration, each_sample, on, python, searcher, zoo

HEADER = "\n| Work | Time | Peak memory |\n|---|---|---|"
CALLS = {
    ("glance", "map"): {
        "first": "`predict`, a new 800×600 image",
        "prompt": "`predict`, a further prompt on it",
        "branch": "`predict`, a further branch on it",
    },
    ("glance", "viewing"): {
        "regions": "`regions`, a new image",
        "simulate": "`simulate`, 100 viewers of it",
        "heatmap": "`heatmap` of it",
        "module": "`as_module`, forward and backward",
    },
    ("glance", "list"): {"each": "`predict`, a list of 16, each"},
    ("seek", "search"): {"first": "`predict`, a new image", "prompt": "`predict`, a new word"},
}


def row(work: str, ran: Ran, seconds: float | None = None) -> str:
    return f"| {work} | {duration(seconds or ran.seconds)} | {ran.gigabytes:.1f} GB |"


def command(work: str, words: str, *more: object) -> str:
    return row(work, zoo(*shlex.split(words), *more, "--json"))


def warm(data: Path, device: str) -> Iterator[str]:
    """Python calls on a loaded model, and the page's jobs."""
    yield HEADER
    for (model, kind), works in CALLS.items():
        ran = calls(kind, model, data / "osie" / "stimuli", device)
        yield from (row(f"{model}: {work}", ran, ran.output[key]) for key, work in works.items())
    for job, seconds in python(HERE / "serving.py").output.items():
        yield f"| The page: {job} | {duration(seconds)} | |"


def predicting(data: Path, device: str) -> Iterator[str]:
    photos, where = data / "osie" / "stimuli", ("--device", device)
    one = min(photos.iterdir())
    Path("regions.csv").write_text("name,x,y,width,height\nleft,0,0,300,600\ntop,0,0,800,200\n")
    large, page, many = inputs.large(one), inputs.page(one), inputs.folder(photos, 200)
    yield HEADER
    single = zoo("predict", "glance", one, *where)
    yield row("`zoo predict glance`, one photograph", single)
    folder = zoo("predict", "glance", many, *where)
    yield row("The same, 200 photographs", folder)
    yield row("So each further photograph", folder, (folder.seconds - single.seconds) / 199)
    for work, words, image in (
        ("The same, 24 megapixels", "predict glance", large),
        ("The same, a page of 8 screens", "predict glance --viewport 1280x800", page),
        ("The same, 3 s of viewing as a PDF", "predict glance --seconds 3 --format pdf", one),
        ("`zoo predict seek`, one photograph", "predict seek --task dog", one),
        ("`zoo regions glance`, one photograph", "regions glance --regions regions.csv", one),
        ("The same, 24 megapixels", "regions glance --regions regions.csv", large),
    ):
        yield command(work, words, image, *where)


def studying(data: Path, device: str) -> Iterator[str]:
    where, osie = ("--device", device), on(data, "osie", "freeview")
    study = inputs.study(data / "osie")
    yield HEADER
    yield command("`zoo eval glance`, OSIE's 100 test images", "eval glance", *osie, *where)
    words = "eval glance spectral-residual --tables tables --figure figure.pdf"
    yield command("The same beside a function, with tables and a figure", words, *osie, *where)
    words = f"train glance --init glance --data freeview={study} --folds 3 -o folds"
    yield command("`zoo train --init glance --folds 3`, 15 images", words, *where)
    yield command("`zoo eval glance` and those folds", f"eval glance folds --data {study}", *where)
    short = ("--max-steps", 8, "--set", "train.validation_images=1", "--json", *where)
    ran = zoo("train", "hat", *osie, "--set", "input.size=640x480", *short)
    yield row("HAT training at 640×480, a state", ran, each_sample(ran))
    words = "ablate tdsal --set backbone.weights=none --seeds 1 --max-steps 2 --data generated"
    yield command("`zoo ablate tdsal`, five variants of two steps", words, *where)


def files(data: Path, device: str) -> Iterator[str]:
    photos, tenfold = data / "osie" / "stimuli", inputs.tenfold(data / "osie")
    searcher()
    yield HEADER
    yield command("`zoo data check`, a million fixations", "data check", tenfold)
    words = f"data convert {tenfold}/fixations.csv -o converted --images"
    yield command("`zoo data convert`, the same table", words, photos)
    with inputs.mirror(data / "osie") as address:
        yield command("`zoo data get osie`, from this machine", "data get osie --mirror", address)
    yield command("`zoo import`", "import hat_search.pt -o imported")
    yield command("`zoo publish` of HAT", "publish searcher -o published")
    yield command("`zoo export glance`", "export glance -o maps.onnx")
    yield command("The same, for scanpaths", "export glance --branch freeview -o free.onnx")
    for words in ("plugins", "build tdsal", "flops hat --split all", "demo"):
        yield command(f"`zoo {words}`", words)
