"""From a module to an ONNX model, which is run and compared before it is trusted."""

import logging
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from zoo.errors import ZooError, brief

OPSET, TOLERANCE = 18, 1e-3


def require_onnx() -> None:
    try:
        import onnxruntime  # noqa: F401
        import onnxscript  # noqa: F401
    except ImportError as error:
        raise ZooError("Exporting needs more: pip install onnx onnxruntime onnxscript") from error


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter's remarks are for its own developers."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)


def traced(
    module: nn.Module,
    inputs: Mapping[str, Tensor],
    free: Sequence[Mapping[int, object]],
    outputs: Sequence[str],
) -> Any:
    """An ONNX model. `inputs` has an example of each, and `free` their axes of any size."""
    from onnx_ir.passes.common import ClearMetadataAndDocStringPass

    first, *rest = free
    try:
        with _quiet(), torch.no_grad():
            program = torch.onnx.export(
                module.eval(),
                tuple(inputs.values()),
                input_names=list(inputs),
                output_names=outputs,
                opset_version=OPSET,
                dynamic_shapes=(first, tuple(rest)) if rest else (first,),
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = brief(error.__cause__ or error)
        raise ZooError(f"A part of this model does what ONNX cannot express: {cause}") from error
    assert program is not None
    ClearMetadataAndDocStringPass()(program.model)  # Its stack traces name this machine's paths.
    return program.model_proto


def _run(content: bytes, inputs: Sequence[Tensor]) -> dict[str, np.ndarray]:
    import onnxruntime

    try:
        session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
        feed = {port.name: x.numpy() for port, x in zip(session.get_inputs(), inputs, strict=True)}
        names = [port.name for port in session.get_outputs()]
        return dict(zip(names, session.run(names, feed), strict=True))
    except Exception as error:  # onnxruntime's errors share no other base.
        raise ZooError(f"onnxruntime cannot run the exported graph: {brief(error)}") from error


@torch.no_grad()
def difference(content: bytes, module: nn.Module, inputs: Sequence[Tensor]) -> float:
    """The largest difference between the file's outputs and the module's, if it is small.

    Past the first output, it is relative to the largest value where that exceeds 1.
    """
    expected, gaps = module(*inputs), [0.0]
    expected = [expected] if isinstance(expected, Tensor) else expected
    for ours, (name, theirs) in zip(expected, _run(content, inputs).items(), strict=True):
        scale = 1.0 if ours is expected[0] else max(1.0, float(ours.abs().max()))
        gap = np.abs(ours.numpy() - theirs).max() / scale if ours.shape == theirs.shape else np.inf
        if not gap <= TOLERANCE:
            raise ZooError(
                f"The exported '{name}' differs from the model's by {gap:.2g}, so nothing was "
                "written. A part may branch on its input's size or values."
            )
        gaps.append(float(gap))
    return max(gaps)
