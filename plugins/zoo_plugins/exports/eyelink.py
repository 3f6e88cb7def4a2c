"""EyeLink Data Viewer's reports. The experimenter names the image's column."""

from typing import ClassVar

from zoo.data.exports import Columns, Export, Request
from zoo.data.tables import Table, TableFile
from zoo.errors import ZooError

EYES = ("AVERAGE", "LEFT", "RIGHT")
WITH_GAZE = ("CURRENT_FIX_X", "CURRENT_FIX_Y", "SAMPLE_MESSAGE", "LEFT_IN_BLINK", "RIGHT_IN_BLINK")
OTHER_REPORTS = {
    "CURRENT_SAC_START_X": "a saccade report",
    "CURRENT_SAC_AMPLITUDE": "a saccade report",
    "IA_DWELL_TIME": "an interest area report",
    "CURRENT_MSG_TEXT": "a message report",
    "CURRENT_FIX_DURATION": "a fixation report without positions",
}


class EyeLink(Export):
    signature = (*WITH_GAZE, *OTHER_REPORTS)
    columns: ClassVar[Columns] = {
        "x": ["CURRENT_FIX_X"],
        "y": ["CURRENT_FIX_Y"],
        "duration": ["CURRENT_FIX_DURATION"],
        "onset": ["CURRENT_FIX_START"],
        "end": ["CURRENT_FIX_END"],
        "fixation": ["CURRENT_FIX_INDEX"],
        "time": ["TIMESTAMP"],
        "subject": ["RECORDING_SESSION_LABEL", "DATA_FILE"],
        "trial": ["TRIAL_INDEX", "TRIAL_LABEL"],
        "eye": ["EYE_USED"],
    }
    samples: ClassVar[Columns] = {
        "x": [f"{eye}_GAZE_X" for eye in EYES],
        "y": [f"{eye}_GAZE_Y" for eye in EYES],
    }

    def read(self, file: TableFile, request: Request) -> Table:
        table = request.table(file)
        report = next((kind for name, kind in OTHER_REPORTS.items() if table.find(name)), None)
        if report and not table.find(*WITH_GAZE) and not request.x:
            raise ZooError(
                f"{file.path} is {report}. In Data Viewer, export a fixation report with "
                "CURRENT_FIX_X and CURRENT_FIX_Y."
            )
        return table
