"""Finds a model's files: in a folder, on the Hugging Face hub, or in its cache."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from huggingface_hub import (
    constants,
    get_hf_file_metadata,
    hf_hub_download,
    hf_hub_url,
    snapshot_download,
    try_to_load_from_cache,
)
from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError, HFValidationError
from huggingface_hub.file_download import repo_folder_name

from ...errors import ModelError
from ..reference import ADAPTER_CONFIG

_OPTIONS = ("revision", "cache_dir", "local_files_only", "token", "subfolder")
_CONFIGS = ("config.json", ADAPTER_CONFIG, "tokenizer_config.json")
_SECONDS_WITH_A_COPY = 5


def locate(name: str, options: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    """What to give `from_pretrained`: the name, or the cached copy if the hub does not serve it.

    Left alone, the hub's client retries each file for minutes before it tries the cache.
    """
    found = {key: options[key] for key in _OPTIONS if options.get(key) is not None}
    if os.path.exists(name):
        if found.get("revision") not in (None, "main"):
            raise ModelError(f"{name} is a folder, which has no revisions. Leave out the revision.")
        return name, found
    if os.path.isabs(name) or name.startswith(".") or name.count("/") > 1:
        raise ModelError(f"The model folder {name} does not exist. Check the path.")
    cached = cached_folder(name, found)
    failure = "HF_HUB_OFFLINE" if found.get("local_files_only") else _ask(name, found, bool(cached))
    if failure and cached:
        return str(cached), {k: v for k, v in found.items() if k == "subfolder"}
    if failure:
        raise ModelError(
            f"Cannot reach the model hub for {name!r} ({failure}), and it is not in the cache. "
            "Check the name and the connection (HF_ENDPOINT, HF_HUB_OFFLINE), or give a local "
            "folder."
        )
    return name, found


def cached_revision(name: str, options: Mapping[str, Any]) -> str | None:
    """The commit that a model of the hub was just loaded from."""
    folder = cached_folder(name, options)
    return folder.name if folder else None


def cached_snapshots(name: str) -> list[Path]:
    """The folder of each cached commit of a model of the hub."""
    if not name or os.path.exists(name):
        return []
    try:
        repository = repo_folder_name(repo_id=name, repo_type="model")
    except HFValidationError:
        return []
    return sorted(Path(constants.HF_HUB_CACHE, repository, "snapshots").glob("*"))


def weight_files(folder: Path) -> list[Path]:
    """The files of a whole model's weights, in the format that transformers prefers."""
    return sorted(folder.glob("model*.safetensors")) or sorted(folder.glob("pytorch_model*.bin"))


def _ask(name: str, options: Mapping[str, Any], has_copy: bool) -> str | None:
    """Why the hub cannot serve the model now. Loading will say what is wrong with a name."""
    try:
        get_hf_file_metadata(
            hf_hub_url(name, _CONFIGS[0], revision=options.get("revision")),
            token=options.get("token"),
            timeout=_SECONDS_WITH_A_COPY if has_copy else constants.HF_HUB_ETAG_TIMEOUT,
        )
    except HFValidationError:
        return None
    except HfHubHTTPError as error:
        status = error.response.status_code
        is_down = status == 429 or status >= 500 or (has_copy and status != 404)
        return f"HTTP {status}" if is_down else None
    except Exception as error:  # those of the hub's HTTP library, which changes between releases
        return type(error).__name__
    return None


def cached_folder(name: str, options: Mapping[str, Any]) -> Path | None:
    """The cached copy of a model of the hub, at the revision in `options`."""
    if os.path.exists(name):
        return None
    where = {key: options.get(key) for key in ("cache_dir", "revision")}
    try:
        paths = [try_to_load_from_cache(name, file, **where) for file in _CONFIGS]
    except (HFValidationError, OSError):
        return None
    return next((Path(path).parent for path in paths if isinstance(path, str)), None)


def adapter_folder(place: str, where: Mapping[str, Any]) -> str | None:
    """The local folder of the adapter at a place that `locate` gave, if there is one."""
    if not os.path.exists(place):
        try:
            hf_hub_download(place, ADAPTER_CONFIG, **where)
        except (EntryNotFoundError, OSError):
            return None
        whole = {key: value for key, value in where.items() if key != "subfolder"}
        place = str(snapshot_download(place, **whole))
    folder = os.path.join(place, where.get("subfolder", ""))
    return folder if os.path.exists(os.path.join(folder, ADAPTER_CONFIG)) else None
