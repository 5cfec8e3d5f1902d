"""Questions about the Hugging Face hub and its cache."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from huggingface_hub import get_hf_file_metadata, hf_hub_url, try_to_load_from_cache
from huggingface_hub.constants import HF_HUB_ETAG_TIMEOUT
from huggingface_hub.errors import HfHubHTTPError, HFValidationError

_OPTIONS = ("revision", "cache_dir", "local_files_only", "token", "subfolder", "trust_remote_code")


def hub_options(name: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that say where files come from: only the cache, if the hub does not answer.

    Left alone, the hub's client retries each file for half a minute before it tries the cache.
    """
    found = {key: options[key] for key in _OPTIONS if key in options}
    if os.path.exists(name) or found.get("local_files_only"):
        return found
    try:
        get_hf_file_metadata(hf_hub_url(name, "config.json"), timeout=HF_HUB_ETAG_TIMEOUT)
    except (HfHubHTTPError, HFValidationError):
        pass  # loading will say what is wrong with the name
    except Exception:  # the errors of the hub's HTTP library, which changes between releases
        found["local_files_only"] = True
    return found


def cached_revision(name: str, options: Mapping[str, Any]) -> str | None:
    """The commit that a model of the hub was just loaded from."""
    if os.path.exists(name):
        return None
    path = try_to_load_from_cache(
        name, "config.json", cache_dir=options.get("cache_dir"), revision=options.get("revision")
    )
    return Path(path).parent.name if isinstance(path, str) else None
