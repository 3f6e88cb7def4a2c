"""Large inputs for the benchmark, made in the working folder from OSIE.

They are made by a child process: one that is forked inherits its parent's peak memory.
"""

import functools
import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from threading import Thread


def folder(photos: Path, count: int) -> Path:
    target = Path("photographs")
    target.mkdir()
    for photo in sorted(photos.iterdir())[:count]:
        shutil.copyfile(photo, target / photo.name)
    return target


@contextmanager
def mirror(osie: Path) -> Iterator[str]:
    """The address of a server on this machine that has OSIE's archive."""
    archive = _in_child(_archive, osie)

    class Handler(SimpleHTTPRequestHandler):
        def translate_path(self, path: str) -> str:
            return str(archive)

        def log_message(self, *_: object) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def _archive(osie: Path) -> Path:
    return Path(shutil.make_archive("osie", "zip", osie.parent, osie.name))


def _in_child(make: Callable[[Path], Path], source: Path) -> Path:
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(make, source).result()


def _large(photo: Path) -> Path:
    from PIL import Image

    Image.open(photo).resize((6000, 4000)).save("large.jpg", quality=92)
    return Path("large.jpg")


def _page(photo: Path) -> Path:
    from PIL import Image

    Image.open(photo).resize((1280, 6400)).save("page.png")
    return Path("page.png")


def _dataset(name: str, images: int, copies: int, osie: Path) -> Path:
    """So many of OSIE's `images`, the test part's first, with `copies` of each viewer."""
    from zoo.data.sources import open_dataset
    from zoo.io.csv_text import to_csv

    parts = Path(__file__).parents[1] / "partitions" / "osie.csv"
    unseen = {line.split(",")[0] for line in parts.read_text().split() if line.endswith(",test")}
    cases = sorted(open_dataset(osie).cases, key=lambda case: case.stimulus.name not in unseen)
    rows = [
        (case.stimulus.name, f"{copy}-{path.subject}", x, y)
        for case in cases[:images]
        for copy in range(copies)
        for path in case.scanpaths
        for x, y in path.points[1:].tolist()
    ]
    target = Path(name)
    target.mkdir()
    (target / "images").symlink_to(osie / "stimuli")
    (target / "fixations.csv").write_text(to_csv(["image", "subject", "x", "y"], rows))
    return target


large, page = (functools.partial(_in_child, make) for make in (_large, _page))
tenfold = functools.partial(_in_child, functools.partial(_dataset, "tenfold", 700, 10))
study = functools.partial(_in_child, functools.partial(_dataset, "study", 15, 1))
