"""Record pysaliency's values for test_metrics.py. pysaliency needs an old NumPy:

pip install "numpy==2.2.6" "pysaliency==0.2.22" "setuptools<80" && python record.py
"""

import json
from pathlib import Path

import numpy as np

SIZE = (61, 47)


def example(seed):
    """A coarse map with ties, people's map, their fixations, and fixations on another image."""
    rng = np.random.RandomState(seed)
    grid = np.round(rng.rand(9, 12) ** 3 * 20) + 1
    rows, columns = (
        ((np.arange(n) + 0.5) * cells / n).astype(int) for n, cells in ((47, 9), (61, 12))
    )
    full = grid[rows][:, columns]
    pixels = rng.choice(full.size, 40, p=full.ravel() / full.sum())
    points = np.stack([pixels % 61, pixels // 61], 1)
    truth = (full * rng.rand(47, 61) * (rng.rand(47, 61) > 0.2)).astype(np.float64)
    return grid, full, truth, points, rng.randint(0, SIZE, (70, 2))


def main():
    from pysaliency import metrics
    from pysaliency.roc import general_roc, general_rocs_per_positive

    values = []
    for seed in range(3):
        _, full, truth, points, others = example(seed)
        (x, y), unfixated = points.T, np.ones(full.shape, bool)
        unfixated[y, x] = False
        values.append(
            {
                "cc": metrics.CC(full, truth),
                "kl": metrics.MIT_KLDiv(full, truth),
                "sim": metrics.SIM(full, truth),
                "nss": metrics.NSS(full, x, y).mean(),
                "cnss": metrics.NSS(full, x, y).mean(),
                "auc_judd": general_roc(full[y, x], full[unfixated], judd=1)[0],
                "auc_borji": general_roc(full[y, x], full.ravel())[0],
                "cauc": general_rocs_per_positive(full[y, x], full.ravel()).mean(),
                "sauc": general_roc(full[y, x], full[others[:, 1], others[:, 0]])[0],
            }
        )
    Path(__file__).with_name("pysaliency.json").write_text(json.dumps(values, indent=1) + "\n")


if __name__ == "__main__":
    main()
