"""Fetches a configuration from the Hub. Nothing else in GraphView uses the network."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from ...ir import ModelError
from ..common.extras import require
from .format import CONFIG

_NAME = r"\w[\w.-]*"
_ADDRESS = re.compile(rf"hf://({_NAME}(?:/{_NAME})?)(?:@({_NAME}))?((?:/{_NAME})*)/?")
_LOG_IN = "log in with `hf auth login` or set HF_TOKEN"


def fetch_configuration(address: str) -> Path:
    """Downloads the one file into Hugging Face's cache, or finds it there when offline."""
    hub = require("huggingface_hub", "huggingface")
    if not (found := _ADDRESS.fullmatch(address)):
        raise _malformed(address)
    repository, revision, folder = found.groups()
    name = f"{folder.removesuffix(f'/{CONFIG}')}/{CONFIG}".lstrip("/")
    try:
        return Path(hub.hf_hub_download(repository, name, revision=revision))
    except Exception as error:  # Its HTTP library, and so the class of these, differs by version.
        raise _refusal(hub.errors, error, address, repository) from error


def _malformed(address: str) -> ModelError:
    return ModelError(
        f"{address} is not a model's address. Write hf://org/name, "
        "perhaps followed by @revision, and by /folder for a part of a pipeline."
    )


def _refusal(errors: Any, error: Exception, address: str, repository: str) -> ModelError:
    is_unreached = isinstance(error, errors.LocalEntryNotFoundError)
    cause = (error.__cause__ or error) if is_unreached else error
    status = getattr(getattr(cause, "response", None), "status_code", None)
    if isinstance(cause, errors.HFValidationError):
        return _malformed(address)
    if isinstance(cause, errors.GatedRepoError):
        message = (
            f"{address} is gated. Ask for access at https://huggingface.co/{repository}, "
            f"then {_LOG_IN}."
        )
    elif isinstance(cause, errors.RepositoryNotFoundError):
        message = (
            f"The Hub has no model {repository} that you may see. "
            f"Check the spelling. If it is private, {_LOG_IN}."
        )
    elif isinstance(cause, errors.RevisionNotFoundError):
        message = f"{repository} has no such revision. Check it, or leave out the part from @."
    elif isinstance(error, errors.EntryNotFoundError) and not is_unreached:
        message = (
            f"{address} has no {CONFIG}. For a pipeline, name one of its parts, as in "
            f"hf://{repository}/unet. Otherwise, download a model file and pass its path."
        )
    elif status in (401, 403):
        message = f"The Hub refuses {address} ({status}). Check the name, and {_LOG_IN}."
    elif status:
        message = f"The Hub answered {status} for {address}. Check the name, or try again later."
    elif isinstance(cause, errors.OfflineModeIsEnabled):
        message = (
            f"{address} is not in the cache, and Hugging Face's offline mode is on. "
            f"Unset HF_HUB_OFFLINE, or pass a folder that holds the {CONFIG}."
        )
    elif is_unreached or not isinstance(error, OSError):
        message = (
            f"{address} is not in the cache, and the Hub cannot be reached. "
            f"Check the connection and HF_ENDPOINT, or pass a folder that holds the {CONFIG}."
        )
    else:
        message = f"{address} cannot be fetched: {error}. Check the folder that HF_HOME names."
    return ModelError(message)
