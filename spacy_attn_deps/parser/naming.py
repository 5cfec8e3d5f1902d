"""What a saved file calls a transformer: people share parsers, but not their folders' paths."""

import os


def is_folder_name(name: str) -> bool:
    """Whether it names a folder, perhaps one that has gone, and so no model of the hub."""
    return os.path.isabs(name) or name.startswith((".", "~")) or os.path.isdir(name)


def public_name(name: str) -> str:
    """A hub name as it is, and a folder by its last part."""
    return os.path.basename(os.path.abspath(name)) if is_folder_name(name) else name
