"""Each part against its contract, its paper's counts, and an independent implementation."""

import pytest
import torch
from torch.nn import functional

import zoo
from helpers import SMALL, TINY_HAT, document, python, refusal
from zoo import testing
from zoo.batch import Targets
from zoo.config.parts import create
from zoo.config.spec import Part
from zoo.model.network import run_stages
from zoo.registry import catalog
from zoo_plugins.backbones import msdeform, yolo
from zoo_plugins.layers import basic as layers
from zoo_plugins.layers import deformable, deformable_cpu
from zoo_plugins.losses.focal import Focal
from zoo_plugins.losses.kl_cc import KlCc
from zoo_plugins.losses.likelihood import Likelihood
from zoo_plugins.sharing import cuts
from zoo_plugins.task_encoders import minilm, text


@pytest.mark.parametrize(("kind", "name"), [(k, n) for k, named in SMALL.items() for n in named])
def test_built_in_parts_keep_their_contracts(kind, name):
    getattr(testing, f"check_{kind}")(name, **SMALL[kind][name])


def test_losses_and_sharing_rules_keep_their_contracts():
    for kind in ("loss", "sharing"):
        for name in catalog().names(kind):
            getattr(testing, f"check_{kind}")(name)


@pytest.mark.parametrize(
    ("flag", "backbone", "task", "fusion"),
    [
        (None, 4_171_456, 49_280, 65_664 + 593_024),
        ("--no-task", 4_171_456, 0, 65_664 + 593_024),
        ("--no-sbert", 4_171_456, 4 * 128, 65_664 + 593_024),
        ("--no-transformer", 4_171_456, 49_280, 65_664 + 128 + 129 * 256),
        ("--no-fpm", 4_171_456, 385 * 512, 3_152_384),
    ],
)
def test_tdsal_has_the_papers_counts(flag, backbone, task, fusion):
    words = ["tdsal", *filter(None, [flag])]
    modules = document("flops", *words)["modules"]
    assert [modules[m]["params"] for m in ("backbone", "task_encoder", "fusion")] == [
        backbone,
        task,
        fusion,
    ]
    assert modules["backbone"]["gmacs"] == pytest.approx(1.86, abs=0.005)
    assert document("build", *words)["branches"]["saliency"]["parts"][-1]["output"] == "1x96x96"


def test_attention_is_counted():
    tokens, width = 145, 128
    by_hand = 144 * 512 * width + tokens * (4 * width**2 + 2 * width * 2048) + 2 * tokens**2 * width
    costs = zoo.flops("tdsal")
    assert costs.modules["fusion"].gmacs == pytest.approx(by_hand / 1e9)
    assert "native_layer_norm" in costs.uncounted


def test_hat_has_the_papers_counts():
    found = document("flops", "hat", "--split", "all")
    assert found["modules"]["pixel_decoder"]["params"] == 6_035_904
    assert found["modules"]["prediction"]["params"] == 739_969
    assert found["modules"]["pixel_encoder"]["gmacs"] == pytest.approx(13.35, abs=0.01)
    assert found["total"]["gmacs"] == pytest.approx(
        sum(m["gmacs"] for m in found["modules"].values())
    )
    table_three = {
        "ls": 31.23,
        "es_5_1": 24.05,
        "es_4_2": 20.26,
        "es_3_3": 16.47,
        "es_2_4": 12.68,
        "es_1_5": 8.89,
    }
    for split, share in table_three.items():
        saved = found["total"]["trainable"] - found["splits"][split]["trainable"]
        assert 100 * saved / 19_328_449 == pytest.approx(share, abs=0.005)


def test_unread_stages_are_dropped():
    assert zoo.flops("tdsal", backbone="resnet-msdeform").modules["pixel_decoder"].gmacs < 16


def test_yolo_equals_the_first_layers_of_an_ultralytics_model():
    with yolo.contained():
        from ultralytics.nn.tasks import DetectionModel

        theirs = DetectionModel("yolov5s.yaml", verbose=False)
    for norm in (m for m in theirs.modules() if isinstance(m, torch.nn.BatchNorm2d)):
        norm.running_var.uniform_(0.01, 0.1), norm.running_mean.normal_(0, 0.1)
    torch.save({"model": theirs}, file := "O'Neill's yolov5s.pt")
    ours = zoo.build("tdsal", flags=["no-sbert"], settings={"backbone.weights": file})
    images = torch.rand(1, 3, 96, 96)
    torch.testing.assert_close(ours.encode(images)["stride32"], theirs.eval().model[:10](images))


def test_building_yolo_leaves_the_process_as_it_was():
    script = """
import os, sys, numpy, torch, zoo
from PIL import Image
def state():
    return (dict(os.environ), torch.get_num_threads(), torch.save, torch.load, Image.open,
            numpy.get_printoptions(), str(torch.ones(50) / 3))
def watch(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname"):
        os._exit(3)
os.environ.pop("OMP_NUM_THREADS", None)
before = state()
sys.addaudithook(watch)
zoo.build("tdsal", pretrained=False)
assert state() == before
print("unchanged")
"""
    assert python("-c", script).stdout == "unchanged\n"


def test_weights_that_cannot_be_had_name_the_ways_out():
    message = refusal("train", "tdsal", "--set", "backbone.weights=absent.pt")
    assert all(way in message for way in ("weights=PATH", "--backbone", "weights=none"))


def test_dinov2_equals_transformers():
    from transformers import Dinov2Model

    ours = create("backbone", Part(part="dinov2", layers=[3, 12]))
    images = torch.rand(1, 3, 84, 112)
    ours.load_pretrained()
    hidden = Dinov2Model.from_pretrained("facebook/dinov2-small")(
        layers.Normalize()(images), output_hidden_states=True
    ).hidden_states
    expected = torch.cat(
        [functional.layer_norm(hidden[n][:, 1:], [384], eps=1e-6) for n in (3, 12)], 2
    )
    found = layers.tokens_of(run_stages(ours.stages, {"image": images}, ["patches"])["patches"])
    torch.testing.assert_close(found, expected, atol=2e-3, rtol=0)


def test_clip_gives_the_whole_models_text_features(small_clip):
    from transformers import AutoTokenizer, CLIPModel

    testing.check_task_encoder("clip", model=str(small_clip))
    encoder = create("task_encoder", Part(part="clip", model=str(small_clip)), 8, ["find a cup"])
    encoder.load_pretrained()
    tokens = AutoTokenizer.from_pretrained(small_clip)(["find a cup"], return_tensors="pt")
    expected = CLIPModel.from_pretrained(small_clip)(
        **tokens, pixel_values=torch.zeros(1, 3, 32, 32)
    ).text_embeds
    torch.testing.assert_close(encoder.vectors, expected)
    assert encoder(["a new prompt " * 40]).shape == (1, 8)


def test_the_focal_loss_on_the_grid_equals_that_on_pixels():
    logits, (x, y) = torch.randn(1, 80, 128) - 3, (203, 77)
    p = logits[0].double().sigmoid().repeat_interleave(4, 0).repeat_interleave(4, 1)
    g = (
        -((torch.arange(512) - x) ** 2 + (torch.arange(320)[:, None] - y) ** 2) / (2 * 16**2)
    ).exp()
    by_pixel = -(1 - p[y, x]) * p[y, x].log() - ((1 - g) ** 4 * p * (1 - p).log()).sum()
    ours = Focal()(logits, Targets(torch.tensor([[x / 512, y / 320]]), (512, 320)))
    assert float(ours) == pytest.approx(float(by_pixel), rel=1e-5)


def test_the_map_loss_is_kl_plus_one_less_the_correlation():
    logits, truth = torch.randn(1, 96, 96), torch.rand(1, 96, 96) ** 4
    p, q = (
        functional.interpolate(x[None], 48, mode="bilinear").flatten()
        for x in (logits.sigmoid(), truth)
    )
    p, q = p / p.sum(), q / q.sum()
    expected = (q * (q / p).log()).sum() + 1 - torch.corrcoef(torch.stack([p, q]))[0, 1]
    assert float(KlCc()(logits, Targets(truth, (384, 384)))) == pytest.approx(
        float(expected), abs=1e-4
    )


def test_a_pattern_that_the_map_loss_cannot_see_stays_out_of_the_density():
    checkers = 5.0 * torch.tensor([1, -1, -1, 1]).repeat(24).expand(1, 96, 96)
    assert KlCc().log_weights(checkers).std() < 1e-5


def test_our_minilm_gives_the_library_s_vectors(tmp_path):
    from sentence_transformers import SentenceTransformer

    SentenceTransformer(text.SBERT, device="cpu").save(str(tmp_path / "copy"))
    prompts = ["count the people", "Où est la sortie? 出口", "a, " * 300]
    ours, theirs = (
        text.Sbert(8, prompts, model=model, width=384) for model in (text.SBERT, "./copy")
    )
    ours.load_pretrained(), theirs.load_pretrained()
    torch.testing.assert_close(ours.vectors, theirs.vectors, rtol=0, atol=1e-5)


def test_a_temperature_flattens_the_density_and_leaves_the_loss():
    logits, targets = torch.randn(3, 4, 6), Targets(torch.rand(3, 2), (24, 16))
    plain, warm = Likelihood(), Likelihood(temperature=2)
    assert warm(logits, targets).equal(plain(logits, targets))
    torch.testing.assert_close(warm.log_weights(logits).exp() ** 2, logits.exp())


@pytest.mark.parametrize("size", [(5, 7), (30, 22), (41, 90)])
def test_pooling_by_products_equals_adaptive_pooling(size):
    maps = torch.rand(2, 30, 44)
    torch.testing.assert_close(
        layers.pooled(maps, size), functional.adaptive_avg_pool2d(maps, size)
    )


@pytest.mark.parametrize("zoom", [1, 2, 3])
def test_enlarging_by_products_equals_bilinear_interpolation(zoom):
    maps = torch.rand(2, 5, 7, requires_grad=True)
    expected = functional.interpolate(maps[None], scale_factor=zoom, mode="bilinear")[0]
    torch.testing.assert_close(layers.enlarged(maps, zoom), expected)


def test_the_cpus_deformable_sampling_equals_the_plain_one_with_its_gradients():
    torch.manual_seed(0)
    shapes = ((2, 3), (4, 5), (7, 9))
    inputs = [torch.randn(2, 89, 32), 3 * torch.randn(2, 2, 89, 96), torch.rand(2, 89, 96)]
    inputs, push = [x.requires_grad_() for x in inputs], torch.randn(2, 89, 32)
    outputs = [form.sample(*inputs, shapes) for form in (deformable_cpu, deformable)]
    fast, plain = ([output, *torch.autograd.grad(output, inputs, push)] for output in outputs)
    torch.testing.assert_close(fast, plain, atol=1e-3, rtol=0)


def test_hats_fine_map_trains_as_it_predicts():
    """With a gradient, its 3×3 convolution takes Winograd's form."""
    fine, inputs = msdeform.Fine(128), [torch.randn(2, 128, 12 * n, 14 * n) for n in (2, 1)]
    with torch.no_grad():
        plain = fine(*inputs)
    outputs = [fine(*(x.requires_grad_() for x in inputs)) for _ in range(2)]
    torch.testing.assert_close(outputs[0], plain, atol=1e-4, rtol=0)
    first, second = (torch.autograd.grad(x.square().sum(), inputs) for x in outputs)
    assert all(map(torch.equal, first, second))


def test_a_text_encoder_knows_paraphrases_and_nothing_else():
    encoder = text.Sbert(8, ["count the people", "how do they feel"])
    encoder.load_pretrained()
    prompts = ["count the people", "how many persons are there", "find the dog", "asdf qwer"]
    assert [encoder.knows(prompt) for prompt in prompts] == [True, True, False, False]


def test_an_early_split_is_one_rule_for_any_depth():
    def private(split, **settings):
        model = zoo.build("hat", pretrained=False, split=split, settings=TINY_HAT | settings)
        return [stage.name for stage in model.branch().private.list if "layer" in stage.name]

    assert private("es_1_3", **{"backbone.layers": 4}) == ["layer2", "layer3", "layer4"]
    assert private("es_7_1", **{"backbone.layers": 8}) == ["layer8"]
    assert private("es_2_1") == private("es_4_2") == ["layer5", "layer6"]
    with pytest.raises(zoo.ZooError, match="Valid splits: none, ls, es_5_1, es_4_2"):
        private("es_7_1")


def test_the_check_fails_a_sharing_rule_that_never_cuts(monkeypatch):
    monkeypatch.setattr(cuts.EarlySplit, "cut", lambda self, stages: None)
    for name in ("es_K_M", "es_2_4"):
        with pytest.raises(AssertionError, match="never cuts"):
            testing.check_sharing(name)


def test_default_hub_weights_are_fetched_at_a_commit(monkeypatch):
    asked = {}

    def download(repository, name, revision=None, **_):
        asked[repository] = revision
        raise OSError("offline")

    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_, **__: None)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    parts = [create("backbone", Part(part=name)) for name in ("dinov2", "timm", "resnet-msdeform")]
    for fetch in (minilm.open_minilm, *(part.load_pretrained for part in parts)):
        with pytest.raises(zoo.ZooError, match="offline"):
            fetch()
    assert [len(commit) for commit in asked.values()] == [40] * 4
