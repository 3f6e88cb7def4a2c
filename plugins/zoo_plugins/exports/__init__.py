"""Eye trackers' exports. The first that matches a file reads it, so the narrower come first."""

from zoo import Registry

EXPORTS = {
    "eyelink-asc": ("eyelink_asc:EyeLinkAsc", "EyeLink recordings from edf2asc"),
    "bids": ("bids:Bids", "BIDS eye-tracking recordings, with their sidecars"),
    "fixatons": ("fixatons:FixaTons", "FixaTons' SCANPATHS folders"),
    "smi-events": ("smi_events:SmiEvents", "SMI BeGaze's and IDF Event Detector's event files"),
    "smi": ("smi:Smi", "SMI BeGaze's event statistics and raw data"),
    "imotions": ("imotions:IMotions", "iMotions' sensor data and fixation tables"),
    "eyelink": ("eyelink:EyeLink", "EyeLink Data Viewer's fixation and sample reports"),
    "tobii-glasses": ("tobii_glasses:TobiiGlasses", "Tobii Pro Lab, mapped to snapshots"),
    "tobii-metrics": ("tobii_metrics:TobiiMetrics", "Tobii Pro Lab's event-based metrics"),
    "tobii-studio": ("tobii_studio:TobiiStudio", "Tobii Studio's exports"),
    "tobii": ("tobii:Tobii", "Tobii Pro Lab's data export"),
    "gazepoint": ("gazepoint:Gazepoint", "Gazepoint's all-gaze and fixations files"),
    "pupil-core": ("pupil_core:PupilCore", "Pupil Player, mapped to a surface"),
    "pupil": ("pupil_cloud:PupilCloud", "Pupil Cloud, mapped to a surface or a reference image"),
}


def register(registry: Registry) -> None:
    for name, (target, summary) in EXPORTS.items():
        registry.add("export", name, f"{__name__}.{target}", summary)
