"""Densities and scanpaths through the Python API."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

import zoo
from helpers import TASK, picture
from zoo.registry import catalog
from zoo.runtime.compute import Compute


def test_images_come_in_any_form(timed, image):
    array = np.array(Image.open(image))
    tensor = torch.from_numpy(array).permute(2, 0, 1)
    forms = [image, str(image), image.read_bytes(), Image.open(image), array, array / 255]
    forms += [array.astype(np.uint16), array.astype(np.uint16) * 257, array.astype(np.float32)]
    forms += [tensor, (tensor[None] / 255).requires_grad_(), torch.from_numpy(array)]
    first, *rest = (timed.predict(form, "Free  Viewing") for form in forms)
    assert first.density.shape == (160, 240)
    assert first.density.sum() == pytest.approx(1, abs=1e-5)
    assert all(np.array_equal(first.logits, other.logits) for other in rest)


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (None, "not NoneType"),
        (b"text", "not an image"),
        (torch.zeros(2, 3, 40, 40), "as a list"),
        (np.linspace(-2, 2, 1600).reshape(40, 40), "normalisation"),
        (np.full((40, 40), np.nan), "must lie between"),
    ],
)
def test_what_is_no_image_is_refused(timed, image, message):
    with pytest.raises(zoo.ZooError, match=message):
        timed.predict(image)


def test_an_array_changed_in_place_is_a_new_image(timed, image):
    array = np.array(Image.open(image))
    before = timed.predict(array).logits
    array[:100] = 0
    assert not np.array_equal(before, timed.predict(array).logits)


def test_a_list_in_batches_gives_what_each_image_gives_alone(timed, monkeypatch):
    sizes = [(90, 60), (180, 120), (90, 60), (60, 90), (90, 60)]
    images = [picture(f"{n}.png", size, n) for n, size in enumerate(sizes)]
    alone = [timed.predict(each, branch="search") for each in images]
    monkeypatch.setattr(Compute, "images_at_once", 3)
    for one, other in zip(alone, timed.predict(images, branch="search"), strict=True):
        np.testing.assert_allclose(one.density, other.density, rtol=1e-3)
        assert one.stop == pytest.approx(other.stop)
    assert timed.predict([]) == []


def test_further_tasks_and_branches_do_not_encode_again(timed_folder, image):
    model, calls = zoo.load(timed_folder), []
    model.module.shared.list[0].register_forward_hook(lambda *_: calls.append(1))
    model.predict(image, "count the people")
    model.predict(image.read_bytes(), "judge the emotion")
    model.simulate(image, n=2)
    assert len(calls) == 1


def test_threads_get_their_own_answers(timed):
    images = [picture(f"{n}.png", seed=n) for n in range(8)]
    expected = [timed.heatmap(each, n=3) for each in images]
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda each: timed.heatmap(each, n=3), images * 2))
    np.testing.assert_array_equal(found, expected * 2)


def test_the_module_stays_plain_and_changes_to_it_count(timed_folder, image):
    model = zoo.load(timed_folder)
    before = model.predict(image).logits
    state = pickle.loads(pickle.dumps(copy.deepcopy(model.module))).state_dict()
    model.module.load_state_dict({name: 0.9 * values for name, values in state.items()})
    assert not np.allclose(model.predict(image).logits, before)
    model.module.load_state_dict(state)
    np.testing.assert_array_equal(model.predict(image).logits, before)


@pytest.mark.parametrize("branch", ["saliency", "freeview"])
def test_as_module_agrees_with_predict_and_has_gradients(timed, branch):
    arrays = [np.array(Image.open(picture("a.png", (150, 110), seed))) for seed in (0, 1)]
    batch = (torch.from_numpy(np.array(arrays)).permute(0, 3, 1, 2) / 255).requires_grad_()
    module = timed.as_module(branch=branch).train()
    logs = module(batch)
    for array, found in zip(arrays, logs.detach().exp(), strict=True):
        grid = timed.predict(array, branch=branch).coarse.grid
        np.testing.assert_allclose(found, grid / grid.sum(), rtol=0.05)
    logs[0, 3, 3].backward()
    assert batch.grad[0].abs().sum() > 0 == batch.grad[1].abs().sum()
    assert not any(weights.requires_grad for weights in module.parameters())


def test_a_long_history_is_cut_to_its_latest_fixations(hat_run, photo):
    model, history = zoo.load(hat_run), [(30 * n, 20 * n) for n in range(9)]
    whole, latest = (model.predict(photo, TASK, history=h) for h in (history, history[-6:]))
    np.testing.assert_array_equal(whole.logits, latest.logits)
    assert 0 < whole.stop < 1
    with pytest.raises(zoo.ZooError, match="320x200"):
        model.predict(photo, TASK, history=[(320, 10)])


def test_a_model_that_cannot_stop_gives_the_median_length(timed, image):
    paths = timed.scanpaths(image, n=3, seed=1, start=(5, 6))
    assert timed.predict(image).stop is None
    assert [len(path) for path in paths] == [8, 8, 8]
    assert paths[0][0].tolist() == [5, 6]
    assert np.array_equal(paths[0], timed.scanpaths(image, seed=1, start=(5, 6))[0])
    assert not np.array_equal(paths[0], paths[1])
    assert len(timed.scanpaths(image, max_fixations=11)[0]) == 12


def test_paths_are_as_long_as_those_of_the_training_data(timed, image):
    def counts(**options):
        return [len(path) - 1 for path in timed.scanpaths(image, n=40, **options)]

    assert set(counts(branch="freeview", dataset="short")) == {4, 6}
    assert set(counts(branch="freeview", dataset="long")) == {30}
    assert set(counts(branch="freeview", dataset="long", max_fixations=5)) == {5}
    assert np.mean(counts(branch="freeview")) == pytest.approx(10, abs=1.5)  # Three seconds.
    assert np.mean(counts(branch="search")) == pytest.approx(4, abs=2)  # Its stop is 1 in 5.


def test_a_stop_that_was_trained_balanced_is_sampled_at_its_true_rate(hat_run, photo):
    model = zoo.load(hat_run)
    last = model.module.branch("search").decoder.stop[-1]
    with torch.no_grad():  # Even odds are all that a balanced loss makes of an uninformed guess.
        last.weight.zero_(), last.bias.zero_()
    paths = model.scanpaths(photo, TASK, n=200, max_fixations=40, mask_radius=0)
    median = model.checkpoint.branches["search"].median_length
    assert np.mean([len(path) - 1 for path in paths]) == pytest.approx(median, rel=0.25)


def test_typical_paths_keep_to_the_peaks(timed, image):
    density = timed.predict(image).coarse

    def mean_log(**options):
        points = np.concatenate([path[1:] for path in timed.scanpaths(image, n=50, **options)])
        return np.log(density.at(points)).mean()

    assert mean_log(mode="typical") > mean_log() + 0.1
    assert mean_log() == mean_log(temperature=1, stop="sample")
    with pytest.raises(zoo.ZooError, match="faithful"):
        timed.scanpaths(image, mode="wild")


def test_the_peak_of_a_map_follows_the_start_or_goes(timed, image):
    usual, moved, none = (timed.predict(image, start=s).density for s in (None, (40, 30), "none"))
    assert usual[80, 120] > 1.5 * none[80, 120]
    assert moved[30, 40] > 1.5 * none[30, 40]
    assert moved[80, 120] < none[80, 120]


def test_with_no_start_viewers_begin_anywhere(timed, image):
    starts = np.array([p[0] for p in timed.scanpaths(image, None, "search", 100, start="none")])
    np.testing.assert_allclose(starts.std(0), np.divide((240, 160), 12**0.5), rtol=0.15)
    each = [timed.predict(image, branch="search", start=start).density for start in starts[:50]]
    anywhere = timed.predict(image, branch="search", start="none").density
    centre = timed.predict(image, branch="search").density
    assert np.abs(anywhere - np.mean(each, 0)).sum() < np.abs(anywhere - centre).sum() / 2


def test_a_far_prompt_is_refused_with_what_to_do(image, monkeypatch):
    model = zoo.load("glance")
    monkeypatch.setitem(catalog().get("weights", "hat-tp").target, "answers", "To find a cup")
    for task in ("find the dog", "asdf qwer"):
        with pytest.raises(zoo.ZooError, match=r"count the people.*`hat-tp`.*--any-task"):
            model.predict(image, task)
    with pytest.raises(zoo.ZooError, match="--branch saliency"):
        model.simulate(image, task="count the people")
    assert model.predict(image, "find the dog", any_task=True).task == "find the dog"
    assert model.predict(image, "how many persons are here").density.shape == (160, 240)


def test_a_dataset_setting_changes_the_density(timed, image):
    usual, neutral, short = (
        timed.predict(image, branch="freeview", dataset=name) for name in (None, "neutral", "short")
    )
    np.testing.assert_array_equal(usual.density, neutral.density)
    assert not np.allclose(usual.density, short.density, rtol=0.01)
    with pytest.raises(zoo.ZooError, match="neutral, short, long"):
        timed.predict(image, branch="freeview", dataset="other")


def test_a_tall_page_is_refused_or_seen_screen_by_screen(timed):
    page = Image.open(picture(Path("page.png"), (120, 400)))
    for call in (timed.predict, timed.scanpaths, timed.simulate, timed.heatmap):
        with pytest.raises(zoo.ZooError, match="--viewport"):
            call(page)
    density = timed.predict(page, viewport="240x180").density  # Screens are 90 high at this scale.
    first, last = (timed.predict(page.crop((0, y, 120, y + 90))).density for y in (0, 310))
    scale = density[:90].sum()
    assert density.sum() == pytest.approx(1, abs=1e-4)
    np.testing.assert_allclose(density[:360].reshape(4, -1).sum(1), scale, rtol=0.01)
    np.testing.assert_allclose(density[:90], scale * first, rtol=0.01)
    np.testing.assert_allclose(density[360:], scale * last[50:], rtol=0.01)
    assert timed.predict(page, viewport="whole").density.shape == (400, 120)
    for viewport, message in (("tall", "WIDTHxHEIGHT"), ((1000, 1), "screens")):
        with pytest.raises(zoo.ZooError, match=message):
            timed.predict(page, viewport=viewport)
