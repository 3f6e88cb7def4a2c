"""What each step is made of."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

import zoo
from helpers import TASK, TINY_HAT, TINY_MAPS, own_dataset
from zoo.data.augment import View
from zoo.data.records import Stimulus
from zoo.data.sources import open_dataset
from zoo.runtime.compute import Compute
from zoo.runtime.features import FeatureSource
from zoo.runtime.processes import Processes
from zoo.training.batches import Batches
from zoo.training.step import backward, load_batches


def hat(**settings):
    return zoo.build("hat", settings=TINY_HAT | settings)


def epoch(batches, number=0):
    steps = range(number * batches.per_epoch, (number + 1) * batches.per_epoch)
    return [group for step in steps for group in batches.groups(step)]


def test_an_epoch_holds_each_state_once(scenes):
    cases = open_dataset(scenes["search"]).cases
    found = Counter(
        (group.view.stimulus.name, sample.prompt, sample.history.tobytes(), sample.labels["stop"])
        for group in epoch(Batches(hat(), "search", {"a": cases}, [0]))
        for sample in group.samples
    )
    expected = Counter(
        (
            case.stimulus.name,
            case.task,
            (path.points[:n] / (320, 200)).tobytes(),
            n == len(path.points),
        )
        for case in cases
        for path in case.scanpaths
        for n in range(1, len(path.points) + 1)
    )
    assert found == expected


@pytest.mark.parametrize(
    ("durations", "labels", "outputs"),
    [
        (False, [{"stop": 0}], []),
        (True, [{"stop": 0, "duration": 100}, {"duration": 250}], ["duration"]),
    ],
)
def test_the_end_of_a_trial_that_was_cut_off_is_a_state_only_for_its_duration(
    durations, labels, outputs
):
    table = "image,x,y,duration,ended\na.png,5,5,100,no\na.png,9,9,250,no\n"
    cases = open_dataset(own_dataset(table)).cases
    batches = Batches(hat(durations=durations), "freeview", {"a": cases}, [0])
    samples = sorted(batches.groups(0)[0].samples, key=lambda sample: len(sample.history))
    assert [sample.labels for sample in samples] == labels
    assert list(batches.output_weights) == outputs


def test_datasets_repeat_and_go_untold_as_the_recipe_says(scenes):
    cases = open_dataset(scenes["freeview"]).cases
    model = hat(datasets=["a", "b"], **{"train.states": 500, "train.repeats": {"a": 2, "b": 0.5}})
    batches = Batches(model, "freeview", {"a": cases[:6], "b": cases[6:]}, [0])
    of_a = {case.stimulus for case in cases[:6]}
    epochs = [epoch(batches, number) for number in range(40)]
    for groups in epochs:
        counts = Counter(group.view.stimulus for group in groups)
        assert (
            sorted((image in of_a, n) for image, n in counts.items()) == [(0, 1)] * 3 + [(1, 2)] * 6
        )
    told = Counter((g.view.stimulus in of_a, g.samples[0].dataset) for e in epochs for g in e)
    assert told.keys() == {(True, 0), (True, 1), (False, 0), (False, 2)}
    assert (told[True, 0] + told[False, 0]) / told.total() == pytest.approx(0.3, abs=0.05)
    assert len({group.view.stimulus for groups in epochs for group in groups}) == 12


@pytest.mark.parametrize("encoder", ["sbert", "learned"])
def test_paraphrases_are_drawn_for_an_encoder_that_reads_text(encoder, scenes):
    others = ("where is the red disc", "spot the red ring")
    settings = TINY_MAPS | {"task_encoder": encoder, "tasks": [TASK]}
    model = zoo.build("tdsal", False, settings=settings | {"train.paraphrases": {TASK: others}})
    cases = [case for case in open_dataset(scenes["search"]).cases if case.task == TASK]
    batches = Batches(model, "saliency", {"a": cases}, [0])
    drawn = {s.prompt for n in range(5) for group in epoch(batches, n) for s in group.samples}
    assert drawn == ({TASK, *others} if encoder == "sbert" else {TASK})
    assert drawn == set(model.branch().task_encoder.prompts)


def test_padding_to_fixed_shapes_leaves_the_loss_as_it_is(scenes, monkeypatch):
    model = hat(durations=True, **{"train.states": 5}).eval()
    batches = Batches(model, "freeview", {"a": open_dataset(scenes["freeview"]).cases}, [0])
    source = FeatureSource(model, "freeview", Compute.choose("cpu", "fp32"), cached=False)

    def step():
        return load_batches(source, batches.groups(0), batches.output_weights, Processes())

    plain = step()
    monkeypatch.setattr(Compute, "fixed_shapes", True)
    padded = step()
    assert len(plain[0].states.count) < len(padded[0].states.count) == 16
    assert torch.float64 not in {x.dtype for x in padded[0].labels.weights.values()}
    torch.testing.assert_close(backward(source, padded), backward(source, plain))


@pytest.mark.parametrize(("flip", "angle"), [(True, 0), (False, 10), (True, -10)])
def test_image_map_and_fixations_move_together(flip, angle):
    view = View(Stimulus("a", Path(), (200, 100)), (200, 100), flip, angle)
    spot = np.zeros((100, 200), np.float32)
    spot[28:32, 48:52] = 1
    expected = view.fractions(np.array([[50.0, 30.0]]))[0] * (200, 100)
    for moved in (view.map(spot), np.asarray(view.moved(Image.fromarray(np.uint8(255 * spot))))):
        np.testing.assert_allclose(
            np.argwhere(moved > moved.max() / 2).mean(0)[::-1] + 0.5, expected, atol=1
        )
