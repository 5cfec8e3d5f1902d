"""Decides whether `parse` may replace an output, for a single file and a folder's files alike.

It may if the output is untouched and only its input's text has changed. Anything else is the
user's decision, which `--overwrite` gives.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ...corpus.document import Document, ReadOptions, Title
from ...corpus.drafts import holds_kept_annotation, is_as_written
from ...corpus.inputs import STDIN
from ...corpus.languages import language_name
from ...corpus.named import is_name
from ...corpus.sentence import Sentence
from ...corpus.sources import file_source
from ...corpus.validation import hashes_of, text_hash
from ...errors import DataError
from ...output.ownership import Ownership
from ...output.provenance import ParseRecord, Provenance
from ...output.records import seen_from
from ...wording import listing


@dataclass(frozen=True)
class Decision:
    """What is to become of an output.

    action: it is `current`, or may be replaced as `stale`. Without --overwrite, `other work` stops
        the whole command, and a `protected` file only itself.
    reason: completes a sentence that starts with the file's name.
    """

    action: Literal["current", "stale", "other work", "protected"]
    reason: str = ""


@dataclass(frozen=True)
class EarlierOutput:
    """What stands under an output's name before the command runs."""

    path: Path
    ownership: Ownership
    made: Provenance | None

    @classmethod
    def at(cls, record: ParseRecord, name: str) -> "EarlierOutput":
        return cls(record.folder / name, *record.look_up(name))

    @property
    def has_user_edits(self) -> bool:
        """Whether someone has typed in it. Drafts that no record knows are told by their marks."""
        if self.ownership == "foreign":
            return not _holds_only_drafts(self.path)
        return self.ownership == "edited"

    def has_stamp(self, stamp: str | None) -> bool:
        return stamp is not None and self.made is not None and self.made.stamp == stamp

    def other_options(self, options: Mapping[str, bool]) -> Decision | None:
        """Whether it was made with other switches, which can be told without a model."""
        found = _option_differences(self.made, options) if self.made else []
        return Decision("other work", listing(found)) if found else None

    def judge(
        self,
        new: Provenance,
        documents: Iterable[Document],
        reproduces: Callable[[Iterator[Sentence]], bool],
    ) -> Decision:
        """Compare the output with what this command makes.

        reproduces: tells whether the command gives these sentences, for a file without provenance.
        """
        if self.ownership == "absent":
            return Decision("stale")
        if self.made is None:
            return self._judge_by_content(reproduces)
        if found := _differences(self.made, new):
            return Decision("other work", listing(found))
        if self.made.text == new.text:
            return Decision("current")
        if self.ownership == "edited":
            return Decision("protected", "has been edited, and its input has changed since")
        if self.made.options.get("--keep-annotation") and _loses_annotation(self.path, documents):
            return Decision(
                "protected", "holds your annotation of sentences that its input has lost"
            )
        return Decision("stale")

    def _judge_by_content(self, reproduces: Callable[[Iterator[Sentence]], bool]) -> Decision:
        if self.ownership == "edited":
            return Decision("current")
        if self.has_user_edits:
            return Decision("protected", "is not an untouched output of this command")
        with suppress(DataError):
            if reproduces(_stored_sentences(self.path)):
                return Decision("current")
        reason = "is not what this command gives, and nothing records how it was made"
        return Decision("protected" if self.ownership == "foreign" else "other work", reason)


def source_name(folder: Path, place: str | Path) -> str:
    """What a record in this folder calls an input. It holds no absolute path."""
    return str(place) if is_name(place) or place == STDIN else seen_from(folder, place)


def _option_differences(old: Provenance, options: Mapping[str, bool]) -> list[str]:
    return [
        f"was parsed {'without' if is_on else 'with'} {flag}"
        for flag, is_on in options.items()
        if old.options.get(flag, False) != is_on
    ]


def _differences(old: Provenance, new: Provenance) -> list[str]:
    """What makes an output other work than this command's. A changed text alone does not."""
    found = _option_differences(old, new.options)
    is_new_text = old.text != new.text
    if is_new_text and not set(old.sources) & set(new.sources):
        found.append(f"was parsed from {_some(old.sources)}, and not from {_some(new.sources)}")
    is_by_text = is_new_text and old.is_automatic and new.is_automatic
    if old.models.keys() != new.models.keys() and not is_by_text:
        found.append(f"was parsed as {_languages(old)}, and not as {_languages(new)}")
        return found
    for lang, model in old.models.items():
        if (other := new.models.get(lang)) is None:
            continue
        if model.name != other.name and model.weights != other.weights:
            found.append(f"was parsed by {model.name}, and not by {other.name}")
        elif model.weights != other.weights and not found:
            found.append(f"was parsed by {model.name} with other weights or settings than now")
        if model.precision != other.precision:
            found.append(f"was parsed with --precision {model.precision}, not {other.precision}")
    return list(dict.fromkeys(found))


def _stored_sentences(path: Path) -> Iterator[Sentence]:
    """The sentences of an earlier output. It raises a DataError if the file is no CoNLL-U."""
    source = file_source(str(path), path, None)
    for item in Document(source, ReadOptions(), "gold", Title("", "")).items():
        if isinstance(item, DataError):
            raise item
        if item:
            yield item


def _holds_only_drafts(path: Path) -> bool:
    try:
        return all(map(is_as_written, _stored_sentences(path))) and not _ends_in_comment(path)
    except DataError:
        return False


def _loses_annotation(path: Path, documents: Iterable[Document]) -> bool:
    """Whether an output holds a person's annotation for a sentence that its input has lost."""
    items = (item for document in documents for item in document.items())
    given = hashes_of(item for item in items if isinstance(item, Sentence))
    kept = filter(holds_kept_annotation, _stored_sentences(path))
    return any(text_hash(sentence) not in given for sentence in kept)


def _ends_in_comment(path: Path) -> bool:
    """The reader passes over a comment after the last sentence."""
    with path.open("rb") as file:
        last = b"#"
        for line in file:
            last = line.strip() or last
    return last.startswith(b"#")


def _languages(made: Provenance) -> str:
    return listing([f"{language_name(code)} ({code})" for code in made.models])


def _some(sources: Sequence[str]) -> str:
    return sources[0] + " and others" * (len(sources) > 1)
