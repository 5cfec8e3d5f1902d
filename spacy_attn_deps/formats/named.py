"""Data that has a name: where it is pinned, and how it is found or fetched."""

import atexit
import hashlib
import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import platformdirs

from ..about import DATA_DIR
from ..errors import AttnDepsError, DataError, UnreachableError, note
from .output import write_file
from .text import read_bytes

SAMPLE = "sample"
_TIMEOUT_SECONDS, _RETRIES = 5, 2
_UD = "https://raw.githubusercontent.com/UniversalDependencies"
_COLA = (
    "https://raw.githubusercontent.com/nyu-mll/CoLA-baselines/"
    "dd095d3646ed05a315280aaa8ed4ec84ba435b3e/acceptability_corpus/cola_public/raw"
)


@dataclass(frozen=True)
class Pinned:
    base_url: str
    file: str
    sha256: str


def _pud(language: str, code: str, sha256: str) -> Pinned:
    return Pinned(f"{_UD}/UD_{language}-PUD/r2.16", f"{code}_pud-ud-test.conllu", sha256)


TREEBANKS = {
    "en_pud": _pud(
        "English", "en", "8c23ea47522ca67cca7d1783e536aaa11e01a4b28465b9c40b7d222bf64863d2"
    ),
    "ar_pud": _pud(
        "Arabic", "ar", "a6d574a46815f6d6e7fa2e92944a2bbde0acaad5013010d92a99f1ef711ce17b"
    ),
    "de_pud": _pud(
        "German", "de", "0a53a894ef8fb28b9f34598d546a5a495ff3db54f01d7198444c22bd3fbaf958"
    ),
    "fi_pud": _pud(
        "Finnish", "fi", "a33821b600b818be9d3b0620d33ca54057605ab68845cdee3d649220dbd62e6e"
    ),
    "fr_pud": _pud(
        "French", "fr", "d305b524a3f14c5f7e397ab0e2e3dca351acf5bb2f4233d721040cf4b28fc03c"
    ),
    "tr_pud": _pud(
        "Turkish", "tr", "0af8fcc0debeca30ba7ebeeb206bf225ea8a64333414297cf7a505a79d657ab1"
    ),
    "zh_pud": _pud(
        "Chinese", "zh", "d3393dd44eb9ae71a6eaa626581c1f760db6148f0d2c6378c2200835e2ede37a"
    ),
    "en_ewt_train": Pinned(
        f"{_UD}/UD_English-EWT/r2.16",
        "en_ewt-ud-train.conllu",
        "3fb78e2b55482c8ee00caa653af436c88c9e5bc9a73ce26e4ae3ddc79d2b7e7b",
    ),
    "en_ewt_dev": Pinned(
        f"{_UD}/UD_English-EWT/r2.16",
        "en_ewt-ud-dev.conllu",
        "531a54ff90d6ab12201c5a50c3e78e6ddac4de69abc4bce5d275d3cd29efe2b6",
    ),
}
TASKS = {
    "cola_train": Pinned(
        _COLA,
        "in_domain_train.tsv",
        "f320a10f92d3bce6b29152fde322a362eac39238e50d8de0c8815457fdf4fc12",
    ),
    "cola_dev": Pinned(
        _COLA,
        "in_domain_dev.tsv",
        "77176f6a03faa5a1c4f23c69971fc1bff565931112fb65af47b2d6e24b7f42f7",
    ),
}
PAIRS = {
    "blimp": Pinned(
        "https://raw.githubusercontent.com/alexwarstadt/blimp/"
        "f5949a22b36a0e3a90b9932d4abe35ca77c5e8c8",
        "BLiMP.zip",
        "172a1a714d72e72a89e8384dd531483f3d0f8a9aee3d33dccaf7992d8cecbb73",
    )
}


def cache_dir() -> Path:
    return Path(os.environ.get("ATTN_DEPS_CACHE") or platformdirs.user_cache_dir("spacy-attn-deps"))


def is_name(source: object) -> bool:
    return isinstance(source, str) and source in (SAMPLE, *TREEBANKS, *TASKS, *PAIRS)


def locate_treebank(source: str | Path) -> Path:
    if source == SAMPLE:
        return DATA_DIR / "sample.conllu"
    return _locate(source, TREEBANKS, [SAMPLE])


def locate_task(source: str | Path) -> Path:
    return _locate(source, TASKS, [])


def locate_pairs(source: str | Path) -> Path:
    return _locate(source, PAIRS, [])


def _locate(source: str | Path, pinned: dict[str, Pinned], bundled: list[str]) -> Path:
    """A name wins over a path of the same spelling, which `./` selects."""
    if isinstance(source, str) and source in pinned:
        return fetch(pinned[source])
    if not os.path.exists(source):
        names = ", ".join([*bundled, *pinned])
        raise DataError(f"{source} does not exist. Give a file, or one of these names: {names}.")
    return Path(source)


def fetch(data: Pinned) -> Path:
    """Look in assets/ and the cache, then at ATTN_DEPS_DATA or else the pinned address."""
    origin = os.environ.get("ATTN_DEPS_DATA") or data.base_url
    is_remote = origin.startswith(("http://", "https://"))
    cached = cache_dir() / data.file
    folders = [Path("assets"), cached.parent, *([] if is_remote else [Path(origin).expanduser()])]
    for path in (folder / data.file for folder in folders):
        if os.path.isfile(path):
            _verify(read_bytes(path), data, str(path))
            return path
    if not is_remote:
        raise _unreachable(data, f"ATTN_DEPS_DATA is {origin}, which does not hold it")
    scratch = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    download = _download(data, f"{origin.rstrip('/')}/{data.file}", scratch)
    try:
        write_file(cached, download.read_bytes())
    except AttnDepsError:
        note(f"{cached.parent} is not writable, so {data.file} is not kept. Set ATTN_DEPS_CACHE.")
        return download
    return cached


class _Final(Exception):
    """A failure that another attempt would repeat. pooch retries every ValueError."""


def _download(data: Pinned, url: str, folder: Path) -> Path:
    import pooch
    import requests

    def attempt(address: str, file: str, store: Any) -> None:
        try:
            pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS)(address, file, store)
        except requests.RequestException as error:
            status = getattr(error.response, "status_code", None)
            if isinstance(error, requests.Timeout) or (status and status < 500 and status != 429):
                raise _Final from error
            raise
        if Path(file).read_bytes().lstrip().startswith(b"<"):
            raise _Final

    store = pooch.create(
        folder, "", registry={data.file: None}, urls={data.file: url}, retry_if_failed=_RETRIES
    )
    try:
        path = Path(store.fetch(data.file, downloader=attempt))
    except (_Final, requests.RequestException) as error:
        cause = error.__cause__ if isinstance(error, _Final) else error
        status = getattr(getattr(cause, "response", None), "status_code", None)
        answer = f"HTTP {status}" if status else type(cause).__name__
        page = "a web page, such as a network's login"
        raise _unreachable(data, f"{url} gave {answer if cause else page}") from error
    _verify(path.read_bytes(), data, url)
    return path


def _verify(content: bytes, data: Pinned, where: str) -> None:
    found = hashlib.sha256(content).hexdigest()
    if found != data.sha256:
        raise DataError(
            f"{where} has the wrong checksum: SHA-256 {found}, not {data.sha256}. Replace it with "
            f"{data.base_url}/{data.file}, or give a path instead of a name to use other data."
        )


def _unreachable(data: Pinned, cause: str) -> UnreachableError:
    return UnreachableError(
        f"Cannot fetch {data.file}: {cause}. Download {data.base_url}/{data.file} into assets/, "
        "or set ATTN_DEPS_DATA to a folder or base URL that holds it."
    )
