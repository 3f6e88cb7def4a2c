"""BIDS: one eye's samples under no header, with sidecars, and events files beside them."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from zoo.data.exports import Columns, Export, Request, Units
from zoo.data.numbers import USUAL_INTERVAL, likely_unit, stated_unit
from zoo.data.screen import parse_size
from zoo.data.tables import Table, TableFile, read_table
from zoo.errors import ZooError
from zoo_plugins.exports.bids_files import beside, entities, headerless, sidecar
from zoo_plugins.exports.showings import image_in, latest

NAME = re.compile(r".*_physio(events)?\.tsv(\.gz)?")
CLOCK = "run time [ms]"


class Bids(Export):
    columns: ClassVar[Columns] = {
        "time": [CLOCK],
        "image": ["stim_file"],
        "subject": ["sub"],
        "trial": ["run and event"],
        "eye": ["RecordedEye"],
        "fixation": ["physioevents fixation"],
    }
    samples: ClassVar[Columns] = {"x": ["x_coordinate"], "y": ["y_coordinate"]}

    def matches(self, file: TableFile) -> bool:
        return bool(NAME.fullmatch(file.path.name))

    def read(self, file: TableFile, request: Request) -> Table:
        path, facts = file.path, sidecar(file.path)
        if "_physioevents." in path.name:
            raise ZooError(f"{path} has events, and no positions. Convert the _physio file.")
        table = headerless(file, facts, "gaze samples", [*request.columns, "timestamp"])
        if not table.find("x_coordinate") and not request.x:
            table.header("x_coordinate", "It is no recording of gaze. ")
        times = _run_times(table, facts)
        run = re.sub(r"_recording-[^_]+|_physio.*", "", path.name)
        labels = {"sub": f"sub-{entities(path)['sub']}"} if "sub" in entities(path) else {}
        labels |= {"RecordedEye": str(facts.get("RecordedEye", "")), "run and event": run}
        table = table.with_columns(labels | {CLOCK: times.round(3).astype(str)})
        table = _with_trials(_with_fixations(table, facts), times, request)
        return replace(table, notes=_frame_notes(path, facts))

    def units(self, table: Table, x: str) -> Units:
        system, unit = table.note("system"), table.note("unit")
        if system != "gaze-on-screen" or not re.match("(?i)pix|px", unit):
            raise ZooError(
                f"{table.path} holds '{system}' in '{unit}', by its sidecar. Only gaze-on-screen "
                "in pixels can be placed on an image."
            )
        origin = table.note("origin")
        known = origin if origin in ("top-left", "bottom-left") else None
        return Units("screen", origin=known, screen=parse_size(table.note("screen")))


def _number(path: Path, facts: dict[str, Any], key: str, default: float) -> float:
    try:
        return float(facts.get(key, default))
    except (TypeError, ValueError) as error:
        raise ZooError(f"The sidecar of {path} must give {key} as a number.") from error


def _stated(facts: dict[str, Any], section: str, key: str) -> Any:
    return facts[section].get(key) if isinstance(facts.get(section), dict) else None


def _stamp_unit(stamps: np.ndarray, facts: dict[str, Any]) -> float:
    stated = stated_unit(f" {_stated(facts, 'timestamp', 'Units')}")
    return stated or likely_unit(np.diff(stamps), USUAL_INTERVAL)


def _run_times(table: Table, facts: dict[str, Any]) -> np.ndarray:
    """Milliseconds on the clock of the run's events."""
    start = 1000 * _number(table.path, facts, "StartTime", 0)
    stamps = table.any_numbers("timestamp")
    if np.isfinite(stamps).any():
        return start + (stamps - np.nanmin(stamps)) * _stamp_unit(stamps, facts)
    if not (rate := _number(table.path, facts, "SamplingFrequency", 0)) > 0:
        raise ZooError(f"{table.path} has no timestamps, and its sidecar no SamplingFrequency.")
    return start + np.arange(len(stamps)) * 1000 / rate


def _with_fixations(table: Table, facts: dict[str, Any]) -> Table:
    """The tracker's own fixations, where they are timed by the samples' timestamps."""
    path = beside(table.path, "physioevents")
    told = sidecar(path) if path else {}
    if not path or told.get("OnsetSource", told.get("ForeignIndexColumn")) != "timestamp":
        return table
    events = headerless(TableFile(path), told, "events", ["onset", "duration", "trial_type"])
    events = events.where(events.text("trial_type", "").str.lower() == "fixation")
    if events.frame.empty:
        return table
    stamps, onsets = table.numbers("timestamp"), events.numbers("onset")
    lengths = events.numbers("duration") * 1000 / _stamp_unit(stamps, facts)
    index = _within(stamps, onsets, lengths)
    return table.with_columns({"physioevents fixation": np.where(index < 0, "", index.astype(str))})


def _within(moments: np.ndarray, onsets: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The event that each moment is in, or -1."""
    index = latest(onsets, moments)
    return np.where(moments < (onsets + lengths)[index], index, -1)


def _with_trials(table: Table, times: np.ndarray, request: Request) -> Table:
    """Each event that names an image is a trial, and lends its columns to its samples."""
    if (path := beside(table.path, "events")) is None:
        return table
    events = read_table(path, ["onset", "duration", "stim_file"], others=True)
    headers = [h for h in events.frame.columns.unique() if h not in ("onset", "duration")]
    naming = [h for h in headers if any(map(image_in, set(events.text(h))))]
    if not (column := events.find(request.image) if request.image else next(iter(naming), None)):
        return table
    events = events.where(~events.text(column).isin(["", "n/a"]))
    onsets = 1000 * events.numbers("onset")
    index = _within(times, onsets, 1000 * events.numbers("duration")) if len(onsets) else None
    if index is None or (index < 0).all():
        raise ZooError(
            f"No image of {path} was shown while {table.path.name} was recorded, from "
            f"{np.nanmin(times) / 1000:g} to {np.nanmax(times) / 1000:g} s by its StartTime."
        )
    lent = {
        h: np.append(events.text(h).to_numpy(), "")[index] for h in headers if not table.find(h)
    }
    trials = table.text("run and event") + " " + pd.Series(index, table.frame.index).astype(str)
    return table.with_columns(lent | {"run and event": trials}).where(index >= 0)


def _frame_notes(path: Path, facts: dict[str, Any]) -> dict[str, str]:
    """The screen is described with the events. Drafts of the standard had it with the samples."""
    shown = sidecar(path, "events").get("StimulusPresentation")
    told = facts | (shown if isinstance(shown, dict) else {})

    def words(value: object, joint: str) -> str:
        return joint.join(map(str, value)) if isinstance(value, list) else str(value)

    unit = _stated(facts, "x_coordinate", "Units") or told.get("SampleCoordinateUnits", "pixel")
    origin = told.get("ScreenOrigin") or told.get("EnvironmentCoordinates") or "top-left"
    return {
        "system": str(told.get("SampleCoordinateSystem") or "gaze-on-screen"),
        "unit": str(unit),
        "origin": words(origin, "-"),
        "screen": words(told.get("ScreenResolution"), "x"),
    }
