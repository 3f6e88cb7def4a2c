"""`--detect`, against the fixations that pymovements found in the same samples (record_idt.py)."""

from pathlib import Path

import numpy as np
import pytest

STORED = np.load(Path(__file__).with_name("idt.npz"))
OPTIONS = ("--image", "a.png", "--screen", "1920x1080", "--placement", "stretch", "--detect")


@pytest.mark.parametrize("interval", [2, 4, 20])
def test_the_fixations_are_those_of_pymovements(interval, convert):
    """It counts the first sample that is out of bounds into the fixation, which we leave out."""
    gaze, theirs = STORED[f"gaze_{interval}"], STORED[f"found_{interval}"]
    text = "".join(f"{n * interval / 1000},{x},{y}\n" for n, (x, y) in enumerate(gaze))
    options = (*OPTIONS, "--dispersion", 60.5)
    ours = np.array(convert("time,x,y\n" + text, *options, show="onset duration x"))
    assert len(ours) == len(theirs)
    np.testing.assert_allclose(ours[:, 0], theirs[:, 0], atol=interval + 0.01)
    np.testing.assert_allclose(ours[:, 0] + ours[:, 1], theirs[:, 1], atol=interval + 0.01)
    centres = [np.nanmean(gaze[first:last, 0]) for first, last in theirs // interval]
    np.testing.assert_allclose(ours[:, 2] * 1.92, centres, atol=2)


def still(times, x=500):
    return "".join(f"{t},{x},400\n" for t in times)


def test_a_short_loss_is_bridged_and_a_blink_is_not(convert):
    text = "t,x,y\n" + still([*range(0, 100, 10), *range(150, 200, 10), *range(400, 520, 10)])
    assert convert(text, *OPTIONS, show="onset duration") == [(0, 200), (400, 120)]


def test_the_settings_are_said_and_can_be_changed(convert):
    text = "n,x,y\n" + still(range(5)) + still(range(5), 600)
    assert "--rate" in convert.refusal(text, *OPTIONS)
    assert "within 60 pixels for 100 ms" in convert.refusal(text, *OPTIONS, "--rate", 100)
    rows = convert(text, *OPTIONS, "--rate", 100, "--dispersion", 100, show="duration")
    assert rows == [(100,)]


def test_fixations_are_not_taken_for_samples(convert):
    assert "leave out --detect" in convert.refusal("t,x,y\n" + still([0, 250, 500]), *OPTIONS)
