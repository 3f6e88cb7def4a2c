"""Densities, scanpaths, and coordinates."""

import csv
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import zoo
from helpers import TASK, document
from zoo.batch import cells
from zoo.config.decoding import Decoding
from zoo.data.screen import PLACEMENTS, Screen
from zoo.density import Density
from zoo.prediction.sampling import decode


def paths_on(weights, ending=None, n=1, seed=None, start=(256, 160), size=(512, 320), **rules):
    def step(histories):
        stops = (
            None if ending is None else np.array([ending(len(history)) for history in histories])
        )
        return np.broadcast_to(weights, (len(histories), *weights.shape)), stops

    return decode(step, [np.array(start)] * n, size, 4 * weights.shape[1], Decoding(**rules), seed)


def test_the_mask_includes_its_radius():
    weights = np.zeros((80, 128))
    weights[40, 68] = 1  # Its first pixel is 16 to the right of the start.
    assert paths_on(weights, max_fixations=1, mask_radius=16)[0][1].tolist() == [273, 160]
    assert paths_on(weights, max_fixations=1, mask_radius=15.9)[0][1].tolist() == [272, 160]


def test_samples_follow_the_density_outside_the_mask():
    weights = np.zeros((80, 128))
    weights[40, 64], weights[5, 5], weights[70, 100] = 1000, 3, 1
    firsts = np.array(
        [path[1] for path in paths_on(weights, n=1000, seed=[0], max_fixations=1, mask_radius=16)]
    )
    assert set(firsts[:, 0] // 4) == {5, 100}
    assert (firsts[:, 0] < 30).mean() == pytest.approx(0.75, abs=0.04)


def test_a_stop_ends_the_path_and_adds_nothing():
    flat = np.ones((80, 128))
    assert len(paths_on(flat, lambda count: 0.51 if count == 3 else 0.5)[0]) == 3
    assert len(paths_on(flat, lambda _: 0, max_fixations=6)[0]) == 7
    lengths = [len(path) for path in paths_on(flat, lambda _: 0.4, n=500, seed=[0], stop="sample")]
    assert np.mean(lengths) == pytest.approx(1 / 0.4, abs=0.25)


sides = st.integers(1, 4000)


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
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
    row, column = cells(torch.tensor(found / size, dtype=torch.float32), 80, 128)
    weights = np.full((80, 128), 1e-9)
    weights[row, column] = 1
    corner = paths_on(weights, start=(0, 0), size=size, max_fixations=1)[0][1]
    cell = np.divide(size, (128, 80))
    assert (corner - 1 <= point).all() and (point <= corner + cell + 1).all()
    density = Density(weights, size)
    pixel = np.minimum(corner + cell / 2, np.subtract(size, 1))
    assert density.at(pixel[None])[0] == pytest.approx(density.grid.max()) or min(cell) < 2


def test_images_come_as_paths_pictures_or_arrays(hat_run, photo):
    model, image = zoo.load(hat_run), Image.open(photo)
    forms = (photo, str(photo), image, np.array(image), np.array(image) / 255)
    first, *rest = (model.predict(form, TASK.upper()) for form in forms)
    assert first.density.shape == (200, 320)
    assert first.density.sum() == pytest.approx(1, abs=1e-5)
    assert 0 < first.stop < 1
    assert all(np.array_equal(first.logits, other.logits) for other in rest)


def test_an_array_changed_in_place_is_a_new_image(hat_run, photo):
    model, array = zoo.load(hat_run), np.array(Image.open(photo))
    before = model.predict(array, TASK).logits
    array[:100] = 0
    assert not np.array_equal(before, model.predict(array, TASK).logits)


def test_a_long_history_is_cut_to_its_latest_fixations(hat_run, photo):
    model, history = zoo.load(hat_run), [(30 * n, 20 * n) for n in range(9)]
    np.testing.assert_array_equal(
        *(model.predict(photo, TASK, history=h).logits for h in (history, history[-6:]))
    )
    with pytest.raises(zoo.ZooError, match="320x200"):
        model.predict(photo, TASK, history=[(320, 10)])


def test_a_model_that_cannot_stop_gives_the_median_length(map_run, photo):
    model = zoo.load(map_run)
    paths = model.scanpaths(photo, TASK, n=3, seed=1, start=(5, 6))
    assert model.predict(photo, TASK).stop is None
    assert {len(path) for path in paths} == {
        1 + model.checkpoint.branches["saliency"].median_length
    }
    assert paths[0][0].tolist() == [5, 6]
    assert np.array_equal(paths[0], model.scanpaths(photo, TASK, seed=1, start=(5, 6))[0])
    assert not np.array_equal(paths[0], paths[1])
    assert len(model.scanpaths(photo, TASK, max_fixations=11)[0]) == 12


def test_the_command_writes_what_the_api_returns(hat_run, photo):
    [files] = document("predict", hat_run, photo, "--task", TASK, "--samples", 3)["predictions"]
    model = zoo.load(hat_run)
    np.testing.assert_array_equal(np.load(files["density"]), model.predict(photo, TASK).density)
    rows = list(csv.DictReader(Path(files["scanpaths"]).read_text().splitlines()))
    expected = np.concatenate(model.scanpaths(photo, TASK, n=3))
    np.testing.assert_allclose(
        [(float(row["x"]), float(row["y"])) for row in rows], expected, atol=0.01
    )
    assert (
        Image.open(files["overlay"]).size
        == Image.open(files["scanpath_picture"]).size
        == (320, 200)
    )
