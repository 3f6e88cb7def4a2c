"""A preset's variants, trained and compared."""

import shlex
from pathlib import Path

import pytest

import zoo
from helpers import TINY_HAT, TINY_MAPS, document, refusal, sets
from zoo.checkpoints.locate import open_checkpoint
from zoo.config.presets import Choice
from zoo.training import inputs


def test_an_ablation_compares_on_the_same_images_and_resumes(scenes):
    words = [
        "ablate",
        "tdsal",
        *sets({k: v for k, v in TINY_MAPS.items() if k.startswith(("backbone", "input"))}),
    ]
    words += [
        "--data",
        scenes["search"],
        *shlex.split("--seeds 2 --max-steps 2 --variants no-sbert,no-task --metrics cc -o out"),
    ]
    base, other = document(*words)["lines"]
    assert other["differences"]["cc"]["mean"] == pytest.approx(
        other["scores"]["cc"]["mean"] - base["scores"]["cc"]["mean"]
    )
    assert base["trainable"] - other["trainable"] == 3 * 128
    assert base["seed_spread"]["cc"] > 0
    saved = Path("out/no-task/seed-43/best/model.safetensors").stat().st_mtime_ns
    assert document(*words)["lines"] == [base, other]
    assert Path("out/no-task/seed-43/best/model.safetensors").stat().st_mtime_ns == saved
    assert all("no-task" in Path(f"out/ablation.{kind}").read_text() for kind in ("csv", "md"))


def test_an_ablation_of_splits_trains_stage_one_once(scenes, hat_run):
    model = Choice.of("hat", max_steps=4, settings=TINY_HAT)
    zoo.ablate(model, scenes, out="out", seeds=1, variants=["ls", "es_2_4"], metrics=["cig"])
    for split in ("ls", "es_2_4"):
        assert "freeview" not in Path("out", split, "seed-42", "history.csv").read_text()
    ablated, whole = (zoo.load(run).module.state_dict() for run in ("out/es_2_4/seed-42", hat_run))
    assert all(ablated[name].equal(whole[name]) for name in whole)


def test_a_variant_overrides_the_users_part_and_the_data_is_read_once(scenes, monkeypatch):
    reads, read = [], inputs.open_dataset
    monkeypatch.setattr(inputs, "open_dataset", lambda *words: reads.append(words) or read(*words))
    variants = ["full", "no-task", "no-transformer"]
    zoo.ablate(
        "tdsal",
        scenes["search"],
        out="out",
        seeds=1,
        epochs=1,
        variants=variants,
        settings=TINY_MAPS,
    )
    full, blind, plain = (open_checkpoint(f"out/{v}/seed-42").model.branch().spec for v in variants)
    assert (full.task_encoder.part, blind.task_encoder.part) == ("learned", "none")
    assert (plain.fusion.part, plain.fusion.options["width"]) == ("film", 16)
    assert full.train.epochs == 1
    assert len(reads) == 1


def test_equal_variants_are_refused_before_any_trains(scenes):
    message = refusal("ablate", "tdsal", *sets(TINY_MAPS), "--data", scenes["search"], "-o", "out")
    assert "'full' and 'no-sbert' are the same model" in message
    assert not Path("out").exists()
