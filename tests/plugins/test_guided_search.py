"""The parts of seek: against their contracts, transformers' OWL-ViT, and made-up detections."""

import numpy as np
import pytest
import torch

import zoo
from helpers import ROOT, python, small
from zoo import testing
from zoo.batch import PRESENT, States
from zoo.data.images import model_input
from zoo.io.weights import hub_file
from zoo.model.network import run_stages
from zoo.runtime.features import to_tensor
from zoo_plugins.backbones.owlvit import NAME, OwlVit
from zoo_plugins.fusions.match import candidates_for
from zoo_plugins.layers.basic import tokens_of
from zoo_plugins.layers.candidates import CANDIDATES, DETECTIONS, Candidates
from zoo_plugins.layers.guidance import Guidance
from zoo_plugins.pretrained.sources import pinned
from zoo_plugins.task_encoders.owlvit_text import embed
from zoo_plugins.task_encoders.phrases import target_of

TINY = {"weights": "none", "width": 64, "layers": [1, 2]}
TINY_SEEK = {f"backbone.{k}": v for k, v in TINY.items()} | {"input.size": [96, 64]}
TWO_TASKS = {"tasks": ["cup", "dog"]}
CENTRE, FIRST, SECOND, ELSEWHERE = (0.5, 0.5), (0.2, 0.3), (0.8, 0.7), (0.6, 0.1)


def test_the_parts_keep_their_contracts():
    testing.check_backbone("owlvit", **TINY)
    testing.check_task_encoder("owlvit")
    testing.check_fusion("match")
    testing.check_decoder("guided")


@pytest.mark.parametrize(
    ("changes", "detects"),
    [
        ({}, True),
        ({"fusion.memory": 0, "durations": False}, True),
        ({"task_encoder": "learned"}, True),
        ({"fusion": "trail"}, False),
        ({"fusion": "film", "durations": False}, False),
        ({"decoder": "dot"}, False),
    ],
)
def test_the_parts_combine_with_others(changes, detects):
    model = zoo.build("seek", pretrained=False, settings=TINY_SEEK | TWO_TASKS | changes)
    testing.check_model(model)
    states = States.of([0], ["cup"], [np.array([CENTRE])], 14)
    output = model(torch.rand(1, 3, 64, 96), {"search": states})["search"]
    assert (PRESENT in output.further) == detects


def test_another_backbone_claims_no_presence():
    model = zoo.build("seek", pretrained=False, settings=small(backbone="dinov2") | TWO_TASKS)
    states = States.of([0], ["cup"], [np.array([CENTRE])], 14)
    assert PRESENT not in model(torch.rand(1, 3, 56, 84), {"search": states})["search"].further


def test_every_part_gets_a_gradient():
    torch.manual_seed(0)
    settings = TINY_SEEK | TWO_TASKS | {"backbone.frozen": False}
    model = zoo.build("seek", pretrained=False, settings=settings)
    histories = list(np.random.default_rng(0).random((64, 3, 2)))
    histories += [history[:count] for count, history in zip((1, 2), histories, strict=False)]
    states = States.of([0] * 66, ["cup", "dog"] * 33, histories, 14)
    output = model(torch.rand(1, 3, 64, 96), {"search": states})["search"]
    outputs = output.logits, output.stop, output.further["duration"]
    sum((x * torch.randn_like(x)).sum() for x in outputs).backward()
    assert [n for n, p in model.named_parameters() if p.grad is None or not p.grad.any()] == []


def test_flops_need_no_weights_and_no_network(tmp_path):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path)}
    assert "backbone" in python("-m", "zoo_cli", "flops", "seek", **offline).stdout


@torch.no_grad()
def test_the_towers_give_what_transformers_gives():
    from transformers import AutoTokenizer, OwlViTForObjectDetection

    texts = ["a photo of a helmet", "the Navy's café sign, no. 42", "flag " * 30]
    for name in ("config.json", "tokenizer_config.json", "vocab.json", "merges.txt"):
        hub_file(pinned(NAME), name)
    folder = hub_file(pinned(NAME)).parent
    tokens = AutoTokenizer.from_pretrained(folder)(
        texts, padding="max_length", truncation=True, max_length=16, return_tensors="pt"
    )
    backbone = OwlVit()
    backbone.load_pretrained()
    photo = model_input(ROOT / "cli" / "zoo_cli" / "astronaut.jpg", (768, 768), False)
    image = to_tensor([np.asarray(photo)], torch.device("cpu"))
    theirs = OwlViTForObjectDetection.from_pretrained(folder)(
        pixel_values=backbone.embed.normalize(image), **tokens
    )

    vectors = torch.stack([embed(NAME, text) for text in texts])
    torch.testing.assert_close(vectors, theirs.text_embeds[0], atol=1e-5, rtol=0)
    detections = run_stages(backbone.stages, {"image": image}, [DETECTIONS])[DETECTIONS]
    ours = candidates_for(tokens_of(detections).expand(len(texts), -1, -1), vectors)
    logits, cells = theirs.logits[0].T.topk(CANDIDATES)
    torch.testing.assert_close(ours.logits, logits, atol=2e-3, rtol=0)
    torch.testing.assert_close(ours.boxes, theirs.pred_boxes[0][cells], atol=1e-3, rtol=0)


PROMPTS = {
    "dog": [
        *("dog", "Dog", "a dog", "The DOGS!", "look for a dog", "Where's my dog?", "spot the dog"),
        *("Can you find any dogs in this picture, please?", "is there a dog here", "fetch the dog"),
        *("I’m looking for a dog", "tell me where the dog is", "find all of the dogs", "find dog"),
        *("Your task is to locate the dog.", "search the scene for a dog", "find me a dog"),
    ],
    "red cup": ["find the red cup", "red cups", 'point to the "red cup"'],
    "exit": ["where is the exit?", "Where are the exits"],
    "dog on the beach": ["dogs on the beach"],
    "man holding a cup": ["find the man holding a cup", "man holding a cup"],
    "search button": ["click on the search button", "search button"],
    "can opener": ["can opener"],
    "watch": ["watch", "find a watch", "watches"],
    "present": ["find the present"],
    "person": ["count the people"],
    "knife": ["knives"],
    "tie": ["ties"],
    "puppy": ["puppies"],
    "bus": ["bus", "buses"],
    "glasses": ["where are my glasses?"],
    "wine glass": ["wine glass", "wine glasses"],
    None: ["search", "free viewing", "find", "?"],
}


@pytest.mark.parametrize("target", PROMPTS)
def test_a_sentence_stands_for_its_noun_phrase(target):
    assert {prompt: target_of(prompt) for prompt in PROMPTS[target]} == dict.fromkeys(
        PROMPTS[target], target
    )


def pull(history, logits=(1.0, -1.0), first=FIRST):
    boxes = torch.tensor([[[*first, 0.2, 0.2], [*SECOND, 0.2, 0.2]]])
    states = States.of([0], ["cup"], [np.array(history)], 14)
    with torch.no_grad():
        return Guidance()(Candidates(torch.tensor([logits]), boxes), states)


def test_guidance_grows_with_the_detectors_confidence():
    totals = [float(pull([CENTRE], (logit, -20.0)).shares.sum()) for logit in (-8.0, -2.0, 2.0)]
    assert totals[0] < 0.001 < totals[1] < totals[2] < 1


def test_a_fixated_candidate_drops_out_for_good():
    before, after = pull([CENTRE]).shares[0], pull([CENTRE, FIRST, ELSEWHERE]).shares[0]
    assert before[0] > before[1]
    assert after[0] == 0
    assert after[1] > before[1]


def test_the_search_ends_on_the_target_and_not_on_a_doubtful_candidate():
    assert pull([CENTRE, FIRST]).found > 0.95
    assert pull([CENTRE, FIRST], (-6.0, -7.0)).found < 0.01
    assert pull([CENTRE, ELSEWHERE]).found == 0


def test_a_target_under_the_start_has_yet_to_be_looked_at():
    at_start = pull([CENTRE], first=CENTRE)
    assert at_start.found == 0
    assert at_start.shares[0, 0] > 0.3


@pytest.mark.parametrize("first", [FIRST, (0.0, 0.99)])
def test_the_mixture_is_a_density_with_the_shares_that_it_states(first):
    drawn = pull([CENTRE], (1.0, -20.0), first)
    density = drawn.mixed(torch.zeros(1, 96, 96)).exp()[0]
    assert density.sum() == pytest.approx(1, abs=2e-3)
    assert (density - density.min()).sum() == pytest.approx(float(drawn.shares.sum()), abs=2e-3)
    assert np.allclose(np.divide(divmod(int(density.argmax()), 96), 96), first[::-1], atol=0.02)


def test_a_prompt_that_names_nothing_matches_nothing():
    detections = torch.ones(1, 20, 4 + 5)
    assert candidates_for(detections, torch.zeros(1, 4)).logits.max() < -10
