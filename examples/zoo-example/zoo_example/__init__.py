"""An example plugin: a backbone, a fusion, a metric, a reader and a preset."""

from pathlib import Path

import zoo


@zoo.hookimpl
def zoo_register(registry: zoo.Registry) -> None:
    registry.add("backbone", "patches", "zoo_example.parts:Patches", "8x8 patches", licence="MIT")
    registry.add("fusion", "gate", "zoo_example.parts:Gate", "the task opens and shuts channels")
    registry.add(
        "metric",
        "peak_distance",
        "zoo_example.metric:peak_distance",
        "from the model's peak to people's",
        on="map",
        lower_is_better=True,
    )
    registry.add("reader", "sidecar", "zoo_example.reader:Sidecar", "NAME.png beside NAME.gaze")
    registry.add_file(Path(__file__).with_name("registry.yaml"))
