"""Uploading to Hugging Face, never to a place that is more public than was asked for."""

import logging
import re
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from zoo.errors import ZooError, brief

if TYPE_CHECKING:
    from huggingface_hub import HfApi


def repository_name(text: str) -> str:
    name = text.removeprefix("hf:")
    if not re.fullmatch(r"[\w.-]+/[\w.-]+", name):
        raise ZooError(f"'{text}' is not a repository. Write --hub OWNER/NAME, with its owner.")
    return name


def upload(folder: Path, repository: str, private: bool, overwrite: bool) -> None:
    from huggingface_hub import HfApi

    api, created = HfApi(), False
    try:
        # False would override an organisation's default, where None leaves the choice to it.
        api.create_repo(repository, private=private or None, exist_ok=overwrite)
        created = not overwrite
        if private and overwrite:
            _make_private(api, repository)
        api.upload_folder(repo_id=repository, folder_path=folder, commit_message="Publish model")
    except ZooError:
        raise
    except Exception as error:
        if created:
            with suppress(Exception):
                api.delete_repo(repository)
        raise ZooError(
            f"Could not publish to {repository}: {brief(error)} Log in with `hf auth login`; "
            "to replace the model in an existing repository, add --overwrite."
        ) from error


def _make_private(api: "HfApi", repository: str) -> None:
    """Creating a repository that exists leaves it as public as it was."""
    if api.model_info(repository).private:
        return
    api.update_repo_settings(repository, private=True)
    if not api.model_info(repository).private:
        raise ZooError(f"Nothing was uploaded: {repository} is public, and stayed so when asked.")
    logging.getLogger("zoo").warning("%s was public, and is now private.", repository)
