"""Tobii Pro Lab's event-based metrics: a row for each event, in fractions of the media."""

from typing import ClassVar

from zoo.data.exports import Columns, Export, Request, Units
from zoo.data.tables import Table, TableFile
from zoo.errors import ZooError

TOTALS = ("Total_duration_of_fixations", "Total_duration_of_whole_fixations", "Number_of_fixations")


class TobiiMetrics(Export):
    columns: ClassVar[Columns] = {
        "x": ["FixationPointX"],
        "y": ["FixationPointY"],
        "duration": ["Duration"],
        "onset": ["Start"],
        "end": ["Stop"],
        "event": ["Event_type"],
        "image": ["Media", "Stimulus"],
        "subject": ["Participant", "Recording"],
        "trial": ["Recording, TOI and interval"],
        "interval": ["Recording", "TOI", "Interval"],
    }

    def matches(self, file: TableFile) -> bool:
        events = self.has(file, "Event_type") and self.has(file, "FixationPointX")
        return events or (self.has(file, "TOI") and self.has(file, *TOTALS))

    def read(self, file: TableFile, request: Request) -> Table:
        table = request.table(file)
        if not table.find("FixationPointX"):
            raise ZooError(
                f"{file.path} holds Pro Lab's totals for intervals or areas of interest, and no "
                "positions. Export the event-based metrics, or make a data export."
            )
        recording, toi, interval = (table.text(name, "") for name in self.columns["interval"])
        return table.with_columns(
            {self.columns["trial"][0]: recording + "/" + toi + "/" + interval}
        )

    def units(self, table: Table, x: str) -> Units:
        return Units("image", fractions=True)
