"""Several models at once, folders of maps, functions, and the tables."""

import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import zoo
from helpers import ROOT, cli, document, refusal
from zoo.data.sources import open_dataset
from zoo.density import blur
from zoo.evaluation import baselines, truth
from zoo.registry import catalog

TESTED = ("scene000", "scene006")


def save_maps(data, folder="maps", change=lambda values: values, names=None):
    """Good densities: people's own fixations, blurred."""
    Path(folder).mkdir()
    for case in open_dataset(data).cases:
        values = blur(case.fixations(), case.stimulus.size, case.stimulus.size[::-1], 0.02) + 0.005
        if names is None or Path(case.stimulus.name).stem in names:
            np.save(Path(folder, Path(case.stimulus.name).stem), change(values / values.sum()))
    return f"maps:{folder}"


def test_a_models_saved_densities_give_its_own_scores(map_run, scenes):
    data, tasks = scenes["search"], zoo.load(map_run).spec.branches["saliency"].tasks
    images = [data / "images" / f"{name}.png" for name in TESTED]
    cli("predict", map_run, *images, *(w for task in tasks for w in ("--task", task)), "-o", "out")
    found = document("eval", map_run, "maps:out", "--data", data)
    assert list(found["scores"]) == ["model", "maps:out", "prior", "human", "wrong_task"]
    differences = {metric: gap["mean"] for metric, gap in found["differences"]["maps:out"].items()}
    assert differences == pytest.approx(dict.fromkeys(found["scores"]["model"], 0), abs=1e-4)
    assert {"cc", "sauc", "ll", "ss", "scanmatch"} <= differences.keys()


def test_differences_are_paired_and_the_baselines_are_computed_once(scenes, monkeypatch):
    calls = []
    for module, name in ((baselines, "_viewers"), (truth, "cluster_centres")):
        original = getattr(module, name)
        monkeypatch.setattr(module, name, lambda x, f=original: calls.append(f) or f(x))
    good, flat = save_maps(scenes["freeview"]), save_maps(scenes["freeview"], "flat", np.sqrt)
    named = ["spectral-residual", good, flat]
    result = zoo.evaluate(named, scenes["freeview"], on="all", metrics=["cc", "ss"])
    assert len(calls) == 2 * 12 and list(result.differences()) == [good, flat]
    wide = result.images.pivot(index="image", columns="model", values="cc")
    gaps, found = wide[good] - wide["spectral-residual"], result.differences()[good]["cc"]
    assert found["mean"] == pytest.approx(gaps.mean())
    assert found["high"] - found["low"] == pytest.approx(2 * 2.2 * gaps.sem(), rel=0.15)
    assert "Two rows" in refusal("eval", good, flat, flat, "--data", scenes["freeview"])


@pytest.mark.parametrize("on", ["test", "all"])
def test_a_map_that_is_not_a_density_loses_little_for_its_scale(scenes, on):
    changes = {
        "density": lambda values: values,
        "log": np.log,
        "shifted": lambda values: 3 + values,
        "squared": lambda values: (values / values.max()) ** 2,
        "bytes": lambda values: np.round(255 * values / values.max()).astype(np.uint8),
        "scores": lambda values: np.log(values) + 10,
    }
    named = [save_maps(scenes["freeview"], name, change) for name, change in changes.items()]
    result = zoo.evaluate(named, scenes["freeview"], on=on, metrics=["ll"], baselines=False)
    gaps = {name: own["ll"]["mean"] for name, own in result.differences().items()}
    assert result.summary()["model"]["ll"]["mean"] > 3 and gaps["maps:log"] == pytest.approx(0)
    assert min(gaps.values()) > -0.1
    assert sum("not densities" in note for note in result.notes) == 4


@pytest.mark.parametrize("on", ["test", "all"])
def test_no_image_is_scored_by_a_fit_that_used_it(copy_of, on):
    def first_viewers_ll():
        table = zoo.evaluate("spectral-residual", data, on=on, metrics=["ll"]).fixations
        return table[(table.image == "scene000.png") & (table.subject == "0")].ll.tolist()

    data = copy_of("freeview")
    before, table = first_viewers_ll(), pd.read_csv(data / "fixations.csv")
    table.loc[(table.image == "scene000.png") & (table.subject != 0), ["x", "y"]] = 3
    table.to_csv(data / "fixations.csv", index=False)
    # Under `all` the image still enters the prior of the images that are fitted on.
    assert first_viewers_ll() == pytest.approx(before, abs=0.05 if on == "all" else 1e-9)


def test_maps_of_the_test_part_alone_are_fitted_on_each_other(scenes):
    maps = save_maps(scenes["freeview"], change=lambda values: 9 * values, names=TESTED)
    assert zoo.evaluate(maps, scenes["freeview"], metrics=["cig"]).fixations.cig.mean() > 2


def test_bad_maps_are_refused_or_counted(scenes):
    words = (
        "eval",
        save_maps(scenes["freeview"]),
        "--data",
        scenes["freeview"],
        "--metrics",
        "nss",
    )
    file = Path("maps", "scene000.npy")
    good = np.load(file)
    for values, message in (
        (good.T, "200x320, which is not the shape"),
        (np.where(good > good.mean(), np.nan, good), "not finite"),
        (np.stack([good] * 3), "[height, width] numbers"),
        (np.array([{}]), "not an array of numbers"),
    ):
        np.save(file, values)
        assert message in refusal(*words) and str(file) in refusal(*words)
    for values, note in ((good[::2, ::2], "1 maps of maps:maps"), (0 * good, "constant map for 1")):
        np.save(file, values)
        assert note in " ".join(document(*words)["notes"])
    file.unlink()
    found = document(*words)
    assert (found["images"], found["left_out"]) == (1, 1) and "no map" in " ".join(found["notes"])
    Path("maps", "scene006.npy").unlink()
    assert "NAME.npy" in refusal(*words)
    assert "no folder of maps" in refusal("eval", "maps:nowhere", *words[2:])
    assert "maps:FOLDER" in refusal("eval", "maps", *words[2:])


def test_grey_images_are_maps_and_coloured_ones_are_refused(scenes):
    arrays = save_maps(scenes["freeview"], change=lambda v: np.uint8(255 * v / v.max()))
    Path("grey").mkdir()
    for file in Path("maps").iterdir():
        Image.fromarray(np.load(file)).convert("RGB").save(f"grey/{file.stem}.png")
    result = zoo.evaluate([arrays, "maps:grey"], scenes["freeview"], metrics=["cc", "ll"])
    gaps = [gap["mean"] for gap in result.differences()["maps:grey"].values()]
    assert gaps == pytest.approx([0, 0], abs=1e-3)
    pictures = f"maps:{scenes['freeview'] / 'images'}"
    assert "in colour" in refusal("eval", pictures, "--data", scenes["freeview"])


def test_a_function_is_given_the_task_and_the_true_history(register, scenes):
    asked = []

    def near(image, task, history):
        asked.append((image.size, task, history.tolist()))
        return blur(history[-1:], image.size, (20, 32), 0.2)

    register("function", "near", near)
    register("function", "broken", lambda image, task: np.full((3, 3), np.inf))
    result = zoo.evaluate("near", scenes["freeview"], metrics=["ll", "cc", "scanmatch"])
    points = result.cases[0].scanpaths[0].points
    assert ((320, 200), "free viewing", points[:2].tolist()) in asked
    assert list(result.summary()["model"]) == ["ll", "cc", "scanmatch"]
    assert "broken gave for scene00" in refusal("eval", "broken", "--data", scenes["freeview"])


def test_the_manuals_function_is_spectral_residual(register, scenes):
    [code] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/evaluation.md").read_text(), re.S)
    exec(code, names := {})
    catalog().install("mine", SimpleNamespace(zoo_register=names["zoo_register"]))
    result = zoo.evaluate(["spectral-residual", "my-residual"], scenes["freeview"], metrics=["nss"])
    assert result.differences()["my-residual"]["nss"]["mean"] == 0
    assert result.summary()["model"]["nss"]["mean"] > 1


def test_the_tables_have_each_fixation_with_the_users_columns(map_run, copy_of):
    data = copy_of("search")
    rows = pd.read_csv(data / "fixations.csv")
    rows = rows.assign(group="=g" + (rows.subject % 2).astype(str), model=rows.image.str[5:8])
    rows.to_csv(data / "fixations.csv", index=False)
    named = [str(map_run), "spectral-residual"]
    result = zoo.evaluate(named, data, metrics=["cc", "ll", "cig"], tables="tables")
    texts = dict.fromkeys(["subject", "trial", "model_kept"], str)
    fixations = pd.read_csv("tables/fixations.csv", dtype=texts, keep_default_na=False)
    images = pd.read_csv("tables/images.csv", dtype=texts)
    assert list(fixations) == [
        *("model", "image", "task", "subject", "trial", "fixation", "x", "y", "duration"),
        *("ll", "cig", "group", "model_kept"),
    ]
    assert list(images) == ["model", "image", "task", "fixations", "cc", "ll", "cig", "model_kept"]
    assert set(fixations.group) == {"'=g0", "'=g1"} and set(result.fixations.group) == {
        "=g0",
        "=g1",
    }
    for written, frame in ((fixations, result.fixations), (images, result.images)):
        same = [column for column in frame if column != "group"]
        pd.testing.assert_frame_equal(written[same], frame[same], check_dtype=False)
    rows["fixation"] = rows.groupby(["image", "task", "subject"]).cumcount()
    expected = rows[rows.image.str[:-4].isin(TESTED) & (rows.fixation > 0)].astype({"subject": str})
    keys = ["image", "task", "subject", "fixation", "x", "y", "duration"]
    for name, row in zip(named, ("model", named[1]), strict=True):
        own = fixations[fixations.model == name]
        assert sorted(own[keys].values.tolist()) == sorted(expected[keys].values.tolist())
        assert own.ll.mean() == pytest.approx(result.summary()[row]["ll"]["mean"])


def test_one_image_gives_means_with_no_interval_and_no_fit(copy_of):
    data = copy_of("freeview", "maps*", "partition.csv")
    rows = pd.read_csv(data / "fixations.csv")
    rows[rows.image == "scene000.png"].to_csv(data / "fixations.csv", index=False)
    words = ("eval", "spectral-residual", "--data", data, "--on", "all")
    found = document(*words, "--report", "page.html", "--figure", "figure.svg")
    assert found["scores"]["model"]["cc"]["low"] is None and "ll" not in found["scores"]["model"]
    assert found["scores"]["prior"]["ll"]["mean"] == pytest.approx(0)
    assert "too few to fit" in cli(*words, "--metrics", "ll", "--tables", "tables").stdout
    assert "<svg" in Path("figure.svg").read_text()
