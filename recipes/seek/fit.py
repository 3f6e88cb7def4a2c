"""Fitting the numbers of guidance.

Scanpaths are sampled under the first numbers, and weighted by how much likelier other numbers
make them. That gives the rates under those numbers, with gradients.
"""

from collections.abc import Callable, Iterable
from pathlib import Path

import torch
from targets import ABSENT_FIXATIONS, PEOPLE, interiors, labelled
from torch import Tensor
from torch.nn import functional
from walks import Walks, recorded, sampled

from zoo.checkpoints.records import Checkpoint
from zoo.runtime.compute import Compute
from zoo.runtime.features import FeatureSource
from zoo_plugins.layers.guidance import Guidance

PATHS, ABSENT_PATHS = 32, 6
# What each costs, against a bit of likelihood on Interiors: the squared error of a rate, that of
# the length, and the numbers' own squares.
RATE, LENGTH, RIDGE = 3.0, 0.1, 5e-4


def fit_guidance(checkpoint: Checkpoint, data: Path) -> Guidance:
    """Changes the checkpoint's numbers in place. All the images are training images."""
    branch = checkpoint.model.branch()
    source = FeatureSource(checkpoint.model, "search", Compute.choose("cpu"))
    branch.decoder.guidance = guidance = Guidance()
    present, absent = labelled(data, "fit")
    longest = branch.spec.scanpath.max_fixations
    people = recorded(source, interiors(data, "train"), longest)
    there = sampled(source, present, PATHS, max(PEOPLE))
    missing = sampled(source, absent, ABSENT_PATHS, longest)
    fit_presence(guidance, there.logits[::PATHS, 0], missing.logits[::ABSENT_PATHS, 0])
    fit_accept(guidance, there, missing)
    fit_pull(guidance, there, missing, people)
    return guidance


def fit_presence(guidance: Guidance, there: Tensor, missing: Tensor) -> None:
    """A logistic regression on the best candidate's logit, with as many absent as present."""
    logits, truth = torch.cat([there, missing]), torch.cat([there * 0 + 1, missing * 0])
    terms = torch.zeros(2, requires_grad=True)
    minimise(
        [terms],
        lambda: functional.binary_cross_entropy_with_logits(terms[0] + terms[1] * logits, truth),
    )
    guidance.presence = terms.detach()


def fit_accept(guidance: Guidance, there: Walks, missing: Walks) -> None:
    """A viewer takes a fixated candidate for the target as often as it is that."""
    arrived = functional.pad(there.first_hit, (1, -1))
    counted = there.searching | arrived

    def loss() -> Tensor:
        mistaken = missing.under(guidance)[1][:, : round(ABSENT_FIXATIONS)].flatten()
        taken = torch.cat([there.under(guidance)[1][counted], mistaken]).clamp(1e-4, 1 - 1e-4)
        truth = functional.pad(arrived[counted].float(), (0, len(mistaken)))
        return functional.binary_cross_entropy(taken, truth)

    minimise([guidance.accept], loss)


def fit_pull(guidance: Guidance, there: Walks, missing: Walks, people: Walks) -> None:
    """To the published figures, at the least cost to the likelihood of people's searches."""
    numbers = [guidance.notice, guidance.follow, guidance.impatience]

    def figures() -> tuple[Tensor, Tensor, Tensor]:
        rates = (there.chances(guidance) * there.first_hit).mean(0).cumsum(0)
        length = missing.chances(guidance).sum(1).mean()
        bits = (people.unguided / people.under(guidance)[0]).log2()[people.made].mean()
        return rates, length, bits

    def loss() -> Tensor:
        rates, length, bits = figures()
        errors = torch.stack([rates[within - 1] - share for within, share in PEOPLE.items()])
        return (
            bits
            + RATE * errors.square().sum()
            + LENGTH * (length - ABSENT_FIXATIONS) ** 2
            + RIDGE * sum(values.square().sum() for values in numbers)
        )

    minimise(numbers, loss)
    rates, length, bits = (figure.detach().double().numpy().round(3) for figure in figures())
    print(f"Rates {rates}; {length} fixations if absent; Interiors' likelihood loses {bits} bit.")


def minimise(parameters: Iterable[Tensor], loss: Callable[[], Tensor]) -> None:
    optimizer = torch.optim.LBFGS(parameters, max_iter=40, line_search_fn="strong_wolfe")

    def closure() -> Tensor:
        optimizer.zero_grad()
        (value := loss()).backward()
        return value

    optimizer.step(closure)
