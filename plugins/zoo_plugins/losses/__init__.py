"""Losses."""

from functools import partial

from zoo import Registry


def register(registry: Registry) -> None:
    add = partial(registry.add, "loss")
    add("kl-cc", f"{__name__}.kl_cc:KlCc", "KL divergence plus 1 - correlation, on maps")
    add("focal", f"{__name__}.focal:Focal", "HAT's focal loss, on scanpaths")
    add("likelihood", f"{__name__}.likelihood:Likelihood", "log-likelihood of the next fixation")
