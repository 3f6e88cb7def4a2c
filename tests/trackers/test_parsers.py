"""Whatever is done to an .asc or a BeGaze file, it gives a dataset or a `ZooError`."""

import re
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from zoo import ZooError
from zoo.data.convert import Detection, Setup, convert
from zoo.data.sources import open_dataset

CASES = Path(__file__).with_name("cases")
ASC = (CASES / "eyelink-asc" / "v1.asc").read_text().replace("harbour", "a") + (
    "MSG\t2000 TRIALID 2\nSTART\t2001 \tLEFT\tRIGHT\nMSG\t2002 -3 !V IMGLOAD CENTER b 9 9 50 40\n"
    + "".join(f"{t}\t5.0\t6.0\t900\t7.0\t8.0\t900\t.....\n" for t in range(2000, 2200, 40))
    + "EFIX L 2010\t2200\t190\t5\t6\t9\nMSG\t2300 !V CLEAR 0 0 0\nMSG\t2301 !V TRIAL_VAR pic b\n"
)
EVENTS = (CASES / "smi-events" / "v1.txt").read_text() + "UserEvent,1,1,900000,# Message: a.png\n"
RAW = (
    "## Subject:\tv1\n## Calibration Area:\t1000\t800\n"
    "Time\tType\tTrial\tL POR X [px]\tL POR Y [px]\tL Event Info\n1\tMSG\t1\t# Message: a.png\n"
    + "".join(f"{t}000\tSMP\t1\t500.0\t400.0\tFixation\n" for t in range(20, 220, 20))
)
ODD = [
    "",
    ".",
    "-",
    "0",
    "-1",
    "nan",
    "inf",
    "1e308",
    "9" * 30,
    "1,5",
    '"',
    "\n",
    "\t",
    ",",
    "é",
    "²",
]


@st.composite
def damaged(draw, text):
    """Words replaced, lines lost, doubled or moved, and the end cut off."""
    words = re.split(r"([\s,])", text)
    for _ in range(draw(st.integers(0, 4))):
        words[draw(st.integers(0, len(words) - 1))] = draw(st.sampled_from(ODD + words))
    lines = "".join(words).splitlines(keepends=True)
    for _ in range(draw(st.integers(0, 3))):
        line = lines.pop(draw(st.integers(0, len(lines) - 1)))
        for _ in range(draw(st.integers(0, 2))):
            lines.insert(draw(st.integers(0, len(lines))), line)
    whole = "".join(lines)
    return whole[: draw(st.sampled_from([None, None, draw(st.integers(0, len(whole)))]))]


@pytest.mark.usefixtures("convert")
@pytest.mark.parametrize("text", [ASC, EVENTS, RAW], ids=["asc", "events", "raw"])
@settings(
    max_examples=40,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
@given(data=st.data(), detect=st.sampled_from([None, Detection()]))
def test_a_damaged_file_gives_a_dataset_or_a_clear_error(text, data, detect):
    shutil.rmtree("out", ignore_errors=True)
    Path("v1.txt").write_bytes(data.draw(damaged(text)).encode())
    setup = Setup(Path("images"), "1000x800", "fit", skip_missing=True, detect=detect)
    try:
        result = convert([Path("v1.txt")], setup, Path("out"))
    except ZooError as error:
        assert len(str(error)) > 10 and not Path("out").exists()
    else:
        cases = open_dataset("out").cases
        assert (
            sum(len(path.points) for case in cases for path in case.scanpaths) == result.fixations
        )
