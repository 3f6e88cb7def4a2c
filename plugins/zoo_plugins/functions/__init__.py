"""Models that are plain functions, for `zoo eval`."""

from zoo import Registry


def register(registry: Registry) -> None:
    registry.add(
        "function",
        "spectral-residual",
        f"{__name__}.spectral_residual:spectral_residual",
        "Hou and Zhang's classical saliency, from the image's spectrum",
        citation="Hou and Zhang, Saliency Detection: A Spectral Residual Approach, CVPR 2007",
    )
