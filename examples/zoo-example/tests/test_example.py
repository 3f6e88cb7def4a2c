from PIL import Image

import zoo
from zoo.testing import check_backbone, check_fusion, check_model


def test_parts_keep_their_contracts() -> None:
    check_backbone("patches")
    check_fusion("gate")
    check_model(zoo.build("tiny", settings={"tasks": ["one", "another"]}))


def test_the_flag_swaps_the_fusion() -> None:
    assert zoo.build("tiny", flags=["no-gate"]).spec.branches["saliency"].fusion.part == "film"


def test_sidecar_data_trains_and_is_scored(tmp_path) -> None:
    for shade in range(8):
        Image.new("L", (64, 48), 20 * shade).save(tmp_path / f"{shade}.png")
        (tmp_path / f"{shade}.gaze").write_text("32 24 10 10 12 11\n32 24 11 9\n")
    run = zoo.train("tiny", tmp_path, out=tmp_path / "run", max_steps=2).run
    scores = zoo.evaluate(run, tmp_path, metrics=["peak_distance"]).summary()
    assert scores["prior"]["peak_distance"]["mean"] < 0.05
