"""The base of both components, which streams Docs and saves a component as a folder."""

import json
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Generic, Self

import srsly
from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import minibatch, raise_error

from ..errors import DataError, cause_of, check_version
from ..models.concurrency import lock_of
from ..models.encoder import Encoder
from ..models.naming import public_name
from ..output.folders import staged_folder
from ..output.journal import recover
from ..output.ledger import COMPONENT
from ..output.records import to_json
from .own_model import SavedModel
from .patches import patch_loading
from .sentences import DocResults, Result
from .sharing import save_shareably
from .source import AttentionSource

FORMAT_VERSION = 3
_STATE = "state.json"


class AttentionComponent(Generic[Result]):
    """Streams Docs through a component, and saves it. Subclasses give the methods that raise.

    It is mixed into one of spaCy's Pipe classes. Result: what is predicted for a sentence.
    """

    source: AttentionSource
    save_transformer = True

    def _attach(self, source: AttentionSource) -> None:
        self.source, source.host.component = source, self
        patch_loading(source.host.nlp)
        save_shareably(source.host.nlp)

    @property
    def name(self) -> str:
        return self.source.host.name

    @name.setter
    def name(self, name: str) -> None:
        """Take the name that spaCy gives whenever the component's pipeline changes."""
        self.source.join(name)
        self._join(self.source.host.joined)

    def _join(self, nlp: Language) -> None:
        """Prepare a pipeline that the component is in. This runs again whenever that changes."""
        save_shareably(nlp)

    def predict(self, docs: Iterable[Doc]) -> list[DocResults[Result]]:
        raise NotImplementedError

    def set_annotations(self, docs: Iterable[Doc], predictions: list[DocResults[Result]]) -> None:
        raise NotImplementedError

    def _save_state(self, folder: Path, exclude: Sequence[str]) -> dict[str, object]:
        raise NotImplementedError

    def _load_state(self, folder: Path, state: dict[str, Any], exclude: Sequence[str]) -> None:
        raise NotImplementedError

    def __call__(self, doc: Doc) -> Doc:
        self._annotate([doc])
        return doc

    def _annotate(self, docs: list[Doc]) -> None:
        with lock_of(self.source):  # threads take turns; torch already uses every core
            self.set_annotations(docs, self.predict(docs))

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 128) -> Iterator[Doc]:
        for docs in minibatch(stream, batch_size):
            yield from self._annotate_batch(docs)

    def _annotate_batch(self, docs: list[Doc]) -> list[Doc]:
        try:
            self._annotate(docs)
            return docs
        except Exception as error:
            handle = self.get_error_handler()  # type: ignore[attr-defined]
            if len(docs) == 1 or handle is raise_error:
                handle(self.source.host.name, self, docs, error)
                return []
        # A handler that lets the stream go on should lose only the Doc that is at fault.
        return [done for doc in docs for done in self._annotate_batch([doc])]

    def settings_to_share(self, spell: Callable[[str], str]) -> dict[str, Any]:
        """The model's settings for a saved config. A model that is saved too needs no path."""
        is_inside = self.save_transformer and self.source.upstream_pipe() is None
        return self.source.own.settings_to_share(public_name if is_inside else spell)

    def to_disk(self, path: str | Path, *, exclude: Sequence[str] = ()) -> None:
        """Save the component as a folder.

        exclude: "transformer" leaves that out, to be loaded by name; "model", all weights.
        """
        with staged_folder(Path(path), COMPONENT) as folder:
            self._write(folder, exclude)

    def _write(self, folder: Path, exclude: Sequence[str]) -> None:
        state = {
            "version": FORMAT_VERSION,
            **self._save_state(folder, exclude),
            **self._save_model(folder, exclude),
        }
        (folder / _STATE).write_text(to_json(state), encoding="utf-8")

    def _save_model(self, folder: Path, exclude: Sequence[str]) -> dict[str, object]:
        """Save the own transformer, if that is the source. An upstream pipe saves its own."""
        if self.source.is_ready() and isinstance(self.source.current(), Encoder):
            return self.source.own.save(folder, weights=_has_transformer(exclude)).to_json()
        return {"transformer": None}

    def from_disk(self, path: str | Path, *, exclude: Sequence[str] = ()) -> Self:
        folder, nlp = Path(path), self.source.host.nlp
        if recover(folder.parent):  # spaCy has already read these, perhaps from the broken-off save
            nlp.from_disk(folder.parent, exclude=nlp.component_names)
        recover(folder)
        try:
            state = json.loads((folder / _STATE).read_bytes())
            check_version(f"The component in {folder}", state["version"], FORMAT_VERSION)
            saved, weights = SavedModel.from_json(state), _has_transformer(exclude)
            self.source.own.restore(folder, saved, state["version"], weights=weights)
            self._load_state(folder, state, exclude)
        except (OSError, json.JSONDecodeError, UnicodeError, KeyError, TypeError) as error:
            raise DataError(
                f"{folder} is not a whole saved component: {cause_of(error)} Copy or save it again."
            ) from error
        return self

    def to_bytes(self, *, exclude: Sequence[str] = ()) -> bytes:
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            self._write(folder, exclude)
            files = sorted(path for path in folder.rglob("*") if path.is_file())
            return srsly.msgpack_dumps(
                {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}
            )

    def from_bytes(self, bytes_data: bytes, *, exclude: Sequence[str] = ()) -> Self:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
            folder = Path(temporary).resolve()
            for name, content in dict(srsly.msgpack_loads(bytes_data)).items():
                path = (folder / name).resolve()
                if not path.is_relative_to(folder):
                    raise DataError(f"These bytes are not a saved component: they hold {name!r}.")
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
            return self.from_disk(folder, exclude=exclude)


def _has_transformer(exclude: Sequence[str]) -> bool:
    return "transformer" not in exclude and "model" not in exclude
