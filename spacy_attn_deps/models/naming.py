"""Names a model in saved files and captions, without the path of its folder."""

import os


def is_folder_name(name: str) -> bool:
    """Whether this is the path of a folder, which may be gone, rather than a name on the hub."""
    return os.path.isabs(name) or name.startswith((".", "~")) or os.path.isdir(name)


def public_name(name: str) -> str:
    """The model's name for sharing: a hub name as it is, or the last part of a folder's path."""
    return os.path.basename(os.path.abspath(name)) if is_folder_name(name) else name
