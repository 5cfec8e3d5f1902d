"""Data that has a name: where it is pinned, and how it is found or fetched."""

import hashlib
import logging
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import SplitResult, unquote_to_bytes, urlsplit

import platformdirs

from ..about import DATA_DIR
from ..errors import DataError, UnreachableError
from .text import read_bytes

if TYPE_CHECKING:
    import requests

SAMPLE = "sample"
SAMPLE_FILE = DATA_DIR / "sample.conllu"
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
    ud_release: str | None = None


def _pinned_treebanks() -> dict[str, Pinned]:
    lines = (DATA_DIR / "treebanks.tsv").read_text(encoding="utf-8").splitlines()
    return {
        name: Pinned(f"{_UD}/UD_{repository}/r{release}", file, sha256, release)
        for name, repository, release, file, sha256 in map(str.split, lines[1:])
    }


TREEBANKS = _pinned_treebanks()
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


def ud_release(path: Path) -> str | None:
    """The UD release of a file whose content is that of a pinned treebank, whatever its name."""
    digest = _sha256(path) if os.path.isfile(path) else None
    return next((data.ud_release for data in TREEBANKS.values() if data.sha256 == digest), None)


def locate_treebank(source: str | Path) -> Path:
    if source == SAMPLE:
        _check_unambiguous(SAMPLE)
        return SAMPLE_FILE
    return _locate(source, TREEBANKS, [SAMPLE])


def locate_task(source: str | Path) -> Path:
    return _locate(source, TASKS, [])


def locate_pairs(source: str | Path) -> Path:
    return _locate(source, PAIRS, [])


def _locate(source: str | Path, pinned: dict[str, Pinned], bundled: list[str]) -> Path:
    if isinstance(source, str) and source in pinned:
        _check_unambiguous(source)
        return fetch(pinned[source])
    if not os.path.exists(source):
        names = ", ".join([*bundled, *pinned])
        raise DataError(f"{source} does not exist. Give a file, or one of these names: {names}.")
    return Path(source)


def _check_unambiguous(name: str) -> None:
    """A folder of that name may well be a run's output, which holds only predicted trees."""
    trees = (path for path in Path(name).glob("*.conllu") if path.stem != "predictions")
    if os.path.isfile(name) or any(trees):
        raise DataError(
            f"{name} is both named data and a path here. Write ./{name} for your own data, or "
            "rename it to use the named data."
        )


def fetch(data: Pinned) -> Path:
    """The path of named data, which is downloaded if need be.

    Look in assets/ and the cache, then at ATTN_DEPS_DATA or else the pinned address.
    """
    origin = os.environ.get("ATTN_DEPS_DATA", "").strip() or data.base_url
    is_remote = origin.lower().startswith(("http://", "https://"))
    folders = [Path("assets"), *([] if is_remote else [cache_dir(), Path(origin).expanduser()])]
    for path in (folder / data.file for folder in folders):
        if os.path.isfile(path):
            if (found := _sha256(path)) != data.sha256:
                raise _wrong_checksum(data, str(path), f"{found}, not {data.sha256}")
            return path
    if is_remote:
        return _download(data, origin)
    if re.search("[@?]", origin):  # perhaps a mistyped address, with its credentials
        raise _unreachable(data, "ATTN_DEPS_DATA is no HTTP address, and no folder that holds it")
    raise _unreachable(data, f"ATTN_DEPS_DATA is {origin}, which does not hold it")


class _WebPage(Exception):
    """A network's login, which means that the data is out of reach and not that it is wrong."""


def _refuse_web_page(response: "requests.Response", **_: object) -> None:
    if response.status_code == 200 and response.content.lstrip().startswith(b"<"):
        raise _WebPage


def _share(path: str, action: str, _store: object) -> str:
    """Give a download the permissions of its folder.

    pooch keeps a download private, which would lock colleagues out of a shared cache.
    """
    if action != "fetch":
        with suppress(PermissionError):  # some network drives have no modes
            os.chmod(path, Path(path).parent.stat().st_mode & 0o666)
    return path


def _download(data: Pinned, origin: str) -> Path:
    """Download named data into the cache.

    Credentials travel apart from the URL, which pooch logs and our messages show.
    """
    import pooch
    import requests

    if not (address := _split_address(origin)):
        raise _unreachable(
            data, "ATTN_DEPS_DATA is no valid address (percent-encode the marks in a password)"
        )
    user, _, host = address.netloc.rpartition("@")
    base_url = f"{address.scheme}://{host}{address.path.rstrip('/')}"
    downloader = pooch.HTTPDownloader(
        timeout=_TIMEOUT_SECONDS,
        auth=tuple(map(unquote_to_bytes, user.partition(":")[::2])) if user else None,
        params=address.query,
        hooks={"response": _refuse_web_page},
    )
    store = pooch.create(
        cache_dir(), base_url, registry={data.file: data.sha256}, retry_if_failed=_RETRIES
    )

    def hides_query(record: logging.LogRecord) -> bool:
        return not (address.query and "?" in record.getMessage())

    url = f"{base_url}/{data.file}"
    loggers = [logging.getLogger(f"urllib3.{name}") for name in ("connection", "connectionpool")]
    for logger in loggers:
        logger.addFilter(hides_query)
    failure: DataError
    try:
        return Path(store.fetch(data.file, _share, downloader))
    except _WebPage:
        failure = _unreachable(data, f"{url} gave a web page, such as a network's login")
    except requests.RequestException as error:
        status = getattr(error.response, "status_code", None)
        answer = f"HTTP {status}" if status else type(error).__name__
        failure = _unreachable(data, f"{url} gave {answer}")
    except ValueError:
        failure = _wrong_checksum(data, url, f"is not {data.sha256}")
    except OSError:
        failure = UnreachableError(
            f"Cannot keep {data.file} in {cache_dir()}. Set ATTN_DEPS_CACHE to a folder that can "
            "be written and has free space."
        )
    finally:
        for logger in loggers:
            logger.removeFilter(hides_query)
    raise failure  # outside the handlers, so that it chains no error that holds the query


def _split_address(origin: str) -> SplitResult | None:
    try:
        address = urlsplit(origin)
        return address if address.hostname and address.port != 0 else None
    except ValueError:  # as for a password with a slash, whose start is taken for a port
        return None


def _sha256(path: Path) -> str:
    return hashlib.sha256(read_bytes(path)).hexdigest()


def _wrong_checksum(data: Pinned, where: str, how: str) -> DataError:
    return DataError(
        f"{where} has the wrong checksum: SHA-256 {how}. Replace it with "
        f"{data.base_url}/{data.file}, or give a path instead of a name to use other data."
    )


def _unreachable(data: Pinned, cause: str) -> UnreachableError:
    return UnreachableError(
        f"Cannot fetch {data.file}: {cause}. Download {data.base_url}/{data.file} into assets/, "
        "or set ATTN_DEPS_DATA to a folder or base URL that holds it."
    )
