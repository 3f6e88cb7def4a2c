"""The manual's study, run as it is written on a made-up recording."""

import json
import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

from helpers import ROOT, cli
from zoo_plugins.readers.generated import SIZE, write_scenes

IMAGES = 6
SHORTER = ["--max-steps", 2, "--folds", 2]


def block(language):
    page = (ROOT / "docs" / "study.md").read_text()
    return re.search(rf"```{language}\n(.*?)```", page, re.DOTALL)[1]


def record():
    """Simulated viewers, as EyeLink reports them."""
    write_scenes(Path("scenes"), free=True, scenes=IMAGES)
    Path("scenes", "images").rename("stimuli")
    rows = pd.read_csv("scenes/fixations.csv")
    report = {
        "RECORDING_SESSION_LABEL": "p" + rows.subject.astype(str),
        "TRIAL_INDEX": rows.image.factorize()[0] + 1,
        "CURRENT_FIX_DURATION": rows.duration,
        "CURRENT_FIX_X": rows.x + (1920 - SIZE[0]) / 2,
        "CURRENT_FIX_Y": rows.y + (1080 - SIZE[1]) / 2,
        "picture": rows.image,
        "group": rows.subject.mod(2).map({0: "young", 1: "old"}),
    }
    pd.DataFrame(report).to_csv("report.xls", sep="\t", index=False, encoding="utf-16")
    return len(rows) - IMAGES * rows.subject.nunique()


def test_a_study_takes_at_most_five_commands():
    scored_fixations = record()
    commands = [shlex.split(line)[1:] for line in block("bash").splitlines()]
    assert len(commands) <= 5
    for words in commands:
        output = cli(*words, *(SHORTER if words[0] == "train" else []), "--json").stdout
    result = json.loads(output)
    assert result["images"] == IMAGES
    assert [each["branch"] for each in result["scored"]] == ["freeview", "freeview", None]
    assert list(result["differences"]) == ["tuned", "spectral-residual"]
    exec(block("python"), names := {})
    fixations = names["fixations"]
    assert names["by_group"].shape == (3, 2) and len(fixations) == 3 * scored_fixations
    means = fixations.groupby("model").cig.mean()
    for name, gaps in result["differences"].items():
        assert gaps["cig"]["mean"] == pytest.approx(means[name] - means["glance"])
    gap = result["differences"]["spectral-residual"]["cig"]
    assert gap["low"] < gap["mean"] < gap["high"]
    assert Path("figure.pdf").read_bytes().startswith(b"%PDF")
