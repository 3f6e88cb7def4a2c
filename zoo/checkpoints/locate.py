"""From a run, a folder, a registered name or `hf:OWNER/NAME` to a checkpoint."""

from importlib.resources import files
from pathlib import Path

from zoo.checkpoints.records import Checkpoint
from zoo.checkpoints.store import CONFIG, WEIGHTS, load, save
from zoo.errors import ZooError, brief, listing
from zoo.io.downloads import downloaded
from zoo.io.files import new_folder, sha256
from zoo.registry import catalog


def open_checkpoint(name: str | Path | Checkpoint) -> Checkpoint:
    if isinstance(name, Checkpoint):
        return name
    text, path = str(name), Path(name).expanduser()
    if text.startswith("hf:"):
        return load(_from_hub(text.removeprefix("hf:")))
    for folder in (path, path / "best"):
        if (folder / CONFIG).is_file():
            return load(folder)
    if text in catalog().names("weights"):
        return _registered(text)
    if (path / "folds.json").is_file():
        raise ZooError(
            f"{path} is a cross-validation, with a model for each fold. `zoo eval {path}` scores "
            f"them together. For one model, name a fold such as {path / 'fold-1'}, or train "
            "without --folds."
        )
    if (path / "run.json").is_file():
        raise ZooError(f"The run {path} has no checkpoint yet. Train it again with --resume.")
    if path.is_file():
        raise ZooError(f"{path} is a file, and a checkpoint is a folder. See `zoo import` for .pt.")
    raise ZooError(
        f"'{text}' is not a run, a checkpoint folder, hf:OWNER/NAME, or trained weights: "
        f"{listing(catalog().names('weights'))}."
    )


def import_file(file: Path, out: Path | None = None) -> Checkpoint:
    """Another project's weights as a checkpoint, which is also written to `out` if one is named."""
    if not file.is_file():
        raise ZooError(f"There is no file {file}.")
    importers = catalog().usable("importer")
    checkpoint = next(filter(None, (importer(file) for importer in importers.values())), None)
    if checkpoint is None:
        raise ZooError(f"{file} is in none of the known formats: {listing(importers)}.")
    if out is not None:
        with new_folder(out) as draft:
            save(checkpoint, draft)
    return checkpoint


def _registered(name: str) -> Checkpoint:
    entry = catalog().get("weights", name).load()
    if "url" in entry:
        with downloaded(entry["url"], entry.get("sha256")) as file:
            return import_file(file)
    folder = Path(str(files(entry["package"]).joinpath(entry["path"])))
    if not (folder / WEIGHTS).is_file() or sha256(folder / WEIGHTS) != entry["sha256"]:
        raise ZooError(f"The weights of '{name}' do not match their hash. Install them again.")
    return load(folder)


def _from_hub(repository: str) -> Path:
    """Both files come from one commit, even if another is pushed between them."""
    import huggingface_hub

    repository, _, revision = repository.partition("@")
    try:
        config = huggingface_hub.hf_hub_download(repository, CONFIG, revision=revision or None)
        snapshot = Path(config).parent
        huggingface_hub.hf_hub_download(repository, WEIGHTS, revision=snapshot.name)
    except Exception as error:
        raise ZooError(f"Could not fetch hf:{repository}: {brief(error)}") from error
    return snapshot
