"""Figures for a paper: panels with titles and a colour bar, as PDF, SVG or PNG."""

import io
import textwrap
import threading
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib import patheffects
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap, PowerNorm
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Rectangle

from zoo.errors import printable, unknown
from zoo.io.files import write_bytes
from zoo.render.drawing import HEAT, HEAT_POWER, heat_overlay, shrunk
from zoo.render.marks import Outline, Track, tracks
from zoo.render.panels import Panel
from zoo.render.png import SOFTWARE

# With no dates, the same figure is the same file.
METADATA = {"png": {"Software": SOFTWARE}, "pdf": {"CreationDate": None}, "svg": {"Date": None}}
STYLE: dict[Any, Any] = {
    "font.size": 9,
    "pdf.fonttype": 42,
    "svg.hashsalt": SOFTWARE,
    "text.parse_math": False,
}
ALONE_INCHES, PANEL_INCHES, DPI = 6.0, 3.0, 250
LETTERS_AN_INCH = 14
_drawing = threading.Lock()  # Matplotlib's settings and fonts are the whole process's.


def save_panels(path: Path, rows: Sequence[Sequence[Panel]]) -> None:
    """The suffix of `path` names the format."""
    write_bytes(path, figure_bytes(rows, path.suffix.lower().lstrip(".")), durable=False)


def figure_bytes(rows: Sequence[Sequence[Panel]], kind: str) -> bytes:
    if kind not in METADATA:
        raise unknown("format", kind, METADATA)
    content = io.BytesIO()
    with _drawing, matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = _figure(rows)
        figure.savefig(content, format=kind, dpi=DPI, metadata=METADATA[kind], bbox_inches="tight")
    return content.getvalue()


def _figure(rows: Sequence[Sequence[Panel]]) -> Figure:
    columns, panels = max(map(len, rows)), [panel for row in rows for panel in row]
    inches = ALONE_INCHES if len(panels) == 1 else PANEL_INCHES
    aspects = [min(4, max(p.photo.height / p.photo.width for p in row)) for row in rows]
    size = columns * inches + 0.9, inches * sum(aspects) + 0.35 * len(rows)
    figure = Figure(size, layout="compressed")
    grid = figure.subplots(len(rows), columns, squeeze=False, height_ratios=aspects)
    for axes in grid.flat:
        axes.set_axis_off()
    for row, line in zip(rows, grid, strict=True):
        for panel, axes in zip(row, line, strict=False):
            _draw(axes, panel, inches)
    if densities := [panel.density for panel in panels if panel.density is not None]:
        _colour_bar(figure, list(grid.flat), densities, min(1.0, 3.5 / size[1]))
    return figure


def _draw(axes: Axes, panel: Panel, inches: float) -> None:
    width, height = panel.photo.size
    shrink = min(1.0, DPI * inches / width)
    photo = shrunk(panel.photo, round(shrink * max(width, height)))
    photo = photo if panel.density is None else heat_overlay(photo, panel.density)
    axes.imshow(photo, extent=(0, width, height, 0), interpolation="none")
    axes.set_autoscale_on(False)
    axes.set_title(textwrap.fill(printable(panel.title), round(LETTERS_AN_INCH * inches)), size=9)
    for track in tracks(panel.paths, panel.durations, panel.photo.size, panel.screens):
        _draw_track(axes, track, 72 * inches / width)
    for outline in panel.outlines:
        _draw_outline(axes, outline)


def _draw_track(axes: Axes, track: Track, points: float) -> None:
    """`points` is a pixel's size on paper."""
    edge = [patheffects.withStroke(linewidth=2 * points * track.line, foreground="black")]
    style: dict[str, Any] = {
        "color": track.colour,
        "linewidth": points * track.line,
        "path_effects": edge,
    }
    axes.add_collection(LineCollection(list(track.saccades), **style))
    for centre, radius in zip(track.centres.tolist(), track.radii, strict=True):
        axes.add_patch(Circle(centre, radius, fill=False)).set(**style)
    for number, (x, y) in track.numbers.items():
        text = axes.text(x, y, str(number), size=points * track.letters, ha="center", va="center")
        text.set(color=track.colour, weight="bold", path_effects=edge)


def _draw_outline(axes: Axes, outline: Outline) -> None:
    for x, y, width, height in outline.boxes:
        axes.add_patch(Rectangle((x, y), width, height, fill=False, color="white", linewidth=1))
    if outline.mask is not None:
        axes.contour(outline.mask, [0.5], colors="white", linewidths=1)
    x, y = np.maximum(outline.corner, 0)
    plate = {"facecolor": "white", "linewidth": 0, "pad": 1}
    axes.text(x, y, outline.label, size=7, va="bottom" if y > 20 else "top", bbox=plate)


def _colour_bar(
    figure: Figure, axes: list[Axes], densities: Sequence[np.ndarray], length: float
) -> None:
    """Each panel's colours run to its own peak, so only a lone one has an absolute scale."""
    peak, label = 1.0, "Density, as a share of the panel's peak"
    if len(densities) == 1:
        peak, label = densities[0].max() / densities[0].mean(), "Density, in multiples of uniform"
    alpha = HEAT[:, 3:] / 255
    over_grey = ListedColormap(HEAT[:, :3] / 255 * alpha + 0.5 * (1 - alpha))
    scale = ScalarMappable(PowerNorm(HEAT_POWER, 0, peak), over_grey)
    figure.colorbar(scale, ax=axes, label=label, shrink=length, aspect=30, pad=0.015)
