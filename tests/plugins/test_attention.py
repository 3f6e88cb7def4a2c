"""Attention by plain products, which a CPU takes in bfloat16, against torch's kernel."""

import pytest
import torch

from zoo_plugins.layers import attention


@pytest.mark.parametrize(("most", "cached"), [(10**6, 10**6), (10**6, 500), (100, 100)])
@pytest.mark.parametrize("padded", [False, True])
def test_any_cut_into_parts_gives_the_same(most, cached, padded, monkeypatch):
    monkeypatch.setattr(attention, "MOST_SCORES", most)
    monkeypatch.setattr(attention, "CACHED_SCORES", cached)
    torch.manual_seed(0)
    inputs = torch.randn(3, 5, 7, 32).bfloat16()
    valid = torch.arange(7) < torch.arange(3, 8)[:, None] if padded else None
    low, exact = (attention.attend(*x, 4, valid) for x in (inputs, inputs.float()))
    torch.testing.assert_close(low.float(), exact, atol=0.04, rtol=0)
