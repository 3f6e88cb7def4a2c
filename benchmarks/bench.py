"""Time the product beside the yardstick, in one run: python benchmarks/bench.py DATA

DATA holds osie/, albayrak/ and interiors/. Every case runs in a process of its own, through the
command line or the Python API, with the defaults. The feature cache starts empty.
"""

import argparse
import os
import tempfile
from pathlib import Path

from cases import files, predicting, studying, warm
from targets import targets

GROUPS = {group.__name__: group for group in (targets, warm, predicting, studying, files)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--only", nargs="+", choices=list(GROUPS), default=list(GROUPS))
    options = parser.parse_args()
    data = options.data.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ["ZOO_CACHE"] = str(Path(scratch, "cache"))
        for name in options.only:
            for line in GROUPS[name](data, options.device):
                print(line, flush=True)


if __name__ == "__main__":
    main()
