"""Eye trackers' exports."""

from functools import partial

from zoo import Registry


def register(registry: Registry) -> None:
    add = partial(registry.add, "export")
    add("eyelink", f"{__name__}.trackers:EyeLink", "EyeLink Data Viewer's fixation report")
    add("tobii", f"{__name__}.trackers:Tobii", "Tobii Pro Lab's data export")
    add("gazepoint", f"{__name__}.trackers:Gazepoint", "Gazepoint's all-gaze and fixations files")
    add(
        "pupil",
        f"{__name__}.trackers:Pupil",
        "Pupil Cloud, mapped to a surface or a reference image",
    )
