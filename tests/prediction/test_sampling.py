"""The sampler's rules, on densities that are known."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from zoo.batch import cells
from zoo.data.records import Case, Scanpath
from zoo.data.screen import PLACEMENTS, Screen
from zoo.data.timing import Timing, lengths, onsets
from zoo.density import Density
from zoo.prediction import sampler
from zoo.prediction.rules import Rules
from zoo.prediction.scenes import Answers, Question

FLAT = np.ones((80, 128))
TIMING = Timing(seconds=3, latencies=(250,), gaps=(50,), consistency=0)


@dataclass
class Known:
    """One density for each image, a stop by the count, and durations around 200 ms."""

    weights: Any
    sizes: Any
    ending: Any = lambda count: 0.0
    spread: float = 1e-4
    input_size = (512, 320)

    def ask(self, questions):
        logs = torch.tensor(np.array([self.weights[q.image] for q in questions])).float().log()
        stops = torch.tensor([self.ending(len(q.history)) for q in questions]).float().logit()
        duration = torch.tensor([0, math.log(200), math.log(self.spread)]).expand(len(logs), 1, 3)
        return Answers(logs, logs, {"stop": stops, "duration": duration})


def sampled(weights, rules, n=1, start=(256, 160), size=(512, 320), **scene):
    starts = [Question("task", np.array([start]))] * n
    return sampler.sample(
        Known([weights], [size], **scene), starts, [[0, i] for i in range(n)], rules
    )


def paths_on(*arguments, **options):
    return [viewing.points for viewing in sampled(*arguments, **options).viewings]


def peaks(*spots):
    weights = np.full((80, 128), 1e-12)
    for row, column, weight in spots:
        weights[row, column] = weight
    return weights


def test_the_mask_includes_its_radius():
    weights = peaks((40, 68, 1))  # Its first pixel is 16 to the right of the start.
    for radius, expected in ((16, [273, 160]), (15.9, [272, 160])):
        assert paths_on(weights, Rules(1, True, mask_radius=radius))[0][1].tolist() == expected


def test_samples_follow_the_density_outside_the_mask():
    weights = peaks((40, 64, 1000), (5, 5, 3), (70, 100, 1))
    firsts = np.array([path[1] for path in paths_on(weights, Rules(1, mask_radius=16), 1000)])
    assert set(firsts[:, 0] // 4) == {5, 100}
    assert (firsts[:, 0] < 30).mean() == pytest.approx(0.75, abs=0.04)
    assert len(set(map(tuple, firsts))) == 2 * 16


def test_a_greedy_path_leaves_its_peak():
    [path] = paths_on(peaks((5, 5, 3), (70, 100, 2), (5, 100, 1)), Rules(3, greedy=True))
    assert path[1:].tolist() == [[20, 20], [400, 280], [400, 20]]


@pytest.mark.parametrize("temperature", [1e-3, 1e-300])
def test_a_cold_sample_takes_the_best_that_is_open(temperature):
    weights = peaks((40, 64, 1000), (5, 5, 3), (70, 100, 1))
    [path] = paths_on(weights, Rules(2, temperature=temperature, mask_radius=60))
    assert (path[1:] // 4).tolist() == [[5, 5], [100, 70]]


@pytest.mark.parametrize("greedy", [False, True])
def test_a_path_ends_when_all_is_masked(greedy):
    result = sampled(FLAT, Rules(5, greedy, mask_radius=1e9))
    assert len(result.viewings[0].points) == 1
    assert result.heatmap("task").sum() == pytest.approx(1)


def test_a_stop_ends_the_path_and_adds_nothing():
    threshold, drawn = Rules(6, stop="threshold"), Rules(20, stop="sample")
    assert len(paths_on(FLAT, threshold, ending=lambda n: 0.51 if n == 3 else 0.49)[0]) == 3
    assert len(paths_on(FLAT, threshold)[0]) == 7
    counts = [len(path) for path in paths_on(FLAT, drawn, 500, ending=lambda _: 0.4)]
    assert np.mean(counts) == pytest.approx(1 / 0.4, abs=0.25)


def test_lengths_are_drawn_as_the_data_has_them():
    counts = [len(path) - 1 for path in paths_on(FLAT, Rules(9, lengths={2: 3, 5: 1}), 400)]
    assert set(counts) == {2, 5}
    assert counts.count(2) == pytest.approx(300, abs=30)


def test_time_passes_in_fixations_and_between_them():
    [viewing] = sampled(FLAT, Rules(100, timings=(TIMING,), seconds=1.1)).viewings
    np.testing.assert_allclose(viewing.onsets, [0, 250, 500, 750, 1000], atol=0.5)
    np.testing.assert_allclose(viewing.durations, 200, atol=0.5)


def test_a_pace_makes_one_viewers_durations_alike_and_keeps_their_spread():
    rules = Rules(2, timings=(TIMING.model_copy(update={"consistency": 0.5}),))
    logs = np.log([v.durations[1:] for v in sampled(FLAT, rules, 600, spread=0.4).viewings])
    assert np.corrcoef(logs.T)[0, 1] == pytest.approx(0.5, abs=0.1)
    assert logs.std() == pytest.approx(0.4, abs=0.03)


def test_a_path_does_not_depend_on_what_is_sampled_beside_it(monkeypatch):
    rng = np.random.default_rng(0)
    scene = Known(rng.random((2, 80, 128)), [(512, 320), (100, 900)], lambda _: 0.1, 0.4)
    rules = Rules(20, mask_radius=9, stop="sample", timings=(TIMING,), seconds=2)
    starts = [Question("task", np.array([[50, 60]]), i % 2) for i in range(9)]
    seeds = [[3, i] for i in range(9)]
    together = sampler.sample(scene, starts, seeds, rules)
    monkeypatch.setattr(sampler, "PATHS_AT_ONCE", 2)
    apart = sampler.sample(scene, starts[1::2], seeds[1::2], rules)
    for first, second in zip(together.viewings[1::2], apart.viewings, strict=True):
        np.testing.assert_array_equal(first.points, second.points)
        np.testing.assert_allclose(first.times(), second.times(), rtol=1e-5)
    torch.testing.assert_close(together.heatmap("task", 1), apart.heatmap("task", 1))


def test_the_heatmap_of_a_fixed_density_is_that_density():
    weights = np.random.default_rng(0).random((80, 128))
    heatmap = sampled(weights, Rules(4), 5).heatmap("task")
    np.testing.assert_allclose(heatmap, weights / weights.sum(), rtol=1e-4)


def recorded(durations, starts=None):
    times = None if starts is None else np.array([np.nan, *starts])
    points = np.zeros((len(durations) + 1, 2))
    return Scanpath("s", points, durations=np.array([np.nan, *durations]), onsets=times)


def test_timing_makes_as_many_fixations_as_the_data_has():
    cases = [Case(None, "task", (recorded([200] * 6), recorded([200] * 10)))]
    timing = Timing.of(cases, 3)
    assert lengths(cases) == {6: 1, 10: 1}
    viewings = sampled(FLAT, Rules(100, timings=(timing,), seconds=3), 200).viewings
    counts = [len(viewing.points) - 1 for viewing in viewings]
    assert (min(counts), max(counts)) == (6, 10)
    assert Timing.of([Case(None, "task", (Scanpath("s", np.zeros((3, 2))),))], 3) is None


def test_recorded_onsets_give_the_latency_the_gap_and_the_viewing_time():
    path = recorded([100, 300, 1200], [320, 450, 780])
    timing = Timing.of([Case(None, "task", (path,))], None)
    assert (timing.seconds, set(timing.latencies), set(timing.gaps)) == (2, {320}, {30})
    assert onsets(path, None).tolist() == [0, 320, 450, 780]
    assert onsets(replace(path, onsets=path.onsets + 9e6), None).tolist() == [0, 270, 400, 730]
    assert onsets(recorded([100, 300]), None).tolist() == [0, 250, 400]


sides = st.integers(1, 4000)


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(
    st.tuples(sides, sides),
    st.tuples(sides, sides),
    st.sampled_from(PLACEMENTS),
    st.tuples(*[st.floats(0, 0.999)] * 2),
)
def test_coordinates_come_back_within_a_pixel(size, screen, placement, fractions):
    """From the screen to the image, to a model's grid, and back to the image."""
    point, ratio = np.multiply(fractions, size), np.divide(screen, size)
    shown = np.multiply(size, {"fit": ratio.min(), "center": 1, "stretch": ratio}[placement])
    on_screen = (screen - shown) / 2 + shown * fractions
    [found] = Screen(screen, placement).to_image(on_screen[None], np.array([size]))
    np.testing.assert_allclose(found, point, atol=1e-6)
    weights = peaks((*cells(torch.tensor(found / size, dtype=torch.float32), 80, 128), 1))
    far = np.multiply(size, (np.add(fractions, 0.5) % 1))
    corner = paths_on(weights, Rules(1, greedy=True), start=far, size=size)[0][1]
    cell = np.divide(size, (128, 80))
    assert (corner - 1 <= point).all() and (point <= corner + cell + 1).all()
    density = Density(weights, size)
    pixel = np.minimum(corner + cell / 2, np.subtract(size, 1))
    assert density.at(pixel[None])[0] == pytest.approx(density.grid.max()) or min(cell) < 2
