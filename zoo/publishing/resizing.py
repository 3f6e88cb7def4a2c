"""An exported graph's first step: any image to the model's input size.

torch cannot trace a size that is the root of another, so this step is written in ONNX itself.
"""

import copy
import math
from typing import Any

from zoo.model.network import MAX_ASPECT, Model
from zoo.prediction.module import DensityModule

FIXED = "size = Constant<value_ints = [{height}, {width}]>()"
KEEPING_ASPECT = """
    sides = Shape<start = 2>(image)
    real = Cast<to = 11>(sides)
    order = Constant<value_ints = [1, 0]>()
    others = Gather(real, order)
    ratios = Div(real, others)
    least = Constant<value = double {{{least}}}>()
    most = Constant<value = double {{{most}}}>()
    aspects = Clip(ratios, least, most)
    area = Constant<value = double {{{cells}}}>()
    squares = Mul(aspects, area)
    exact = Sqrt(squares)
    rounded = Round(exact)
    whole = Cast<to = 7>(rounded)
    one = Constant<value_int = 1>()
    cells = Max(whole, one)
    unit = Constant<value_int = {unit}>()
    size = Mul(cells, unit)
"""
RESIZE = """
resize (float[batch, 3, height, width] image) => (float[batch, 3, rows, columns] resized) {{
    {size}
    front = Shape<end = 2>(image)
    shape = Concat<axis = 0>(front, size)
    resized = Resize<mode = "linear", antialias = 1, exclude_outside = 1>(image, "", "", shape)
}}
"""


def without_resizing(density: DensityModule) -> DensityModule:
    """A copy for images that have the input size already."""
    twin = copy.deepcopy(density)
    vars(twin.model)["input_size"] = lambda size: size
    return twin


def add_resizing(graph: Any, model: Model) -> None:
    """Give an ONNX graph whose input is called `resized` the input `image`, of any size."""
    import onnx.parser

    (width, height), unit = model.spec.input.size, model.size_unit
    size = (KEEPING_ASPECT if model.spec.input.keep_aspect else FIXED).format(
        width=width,
        height=height,
        unit=unit,
        cells=math.prod(model.spec.input.size) / unit**2,
        least=1 / MAX_ASPECT,
        most=MAX_ASPECT,
    )
    front = onnx.parser.parse_graph(RESIZE.format(size=size))
    inner = {name for node in front.node for name in node.output} - {"resized"}
    for node in front.node:
        for names in (node.input, node.output):
            names[:] = [f"resizing.{name}" if name in inner else name for name in names]
    for node in reversed(front.node):
        graph.node.insert(0, node)
    graph.input[0].CopyFrom(front.input[0])
