"""Verbs that show every head's tree for the user's own sentences."""

import os
import socket
import threading
import time
import unicodedata
import webbrowser
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..about import DEFAULT_MODEL, MAX_WORDS
from ..errors import AttnDepsError, DataError, note, user_errors
from ..formats.output import OutputFile, check_format
from ..formats.sources import Data, Reader, Text
from ..formats.treebank import Treebank, collect
from ..formats.vetting import vet
from ..models.reference import Model, ModelRef
from .arguments import Output, path_or_none, several

if TYPE_CHECKING:
    from spacy.language import Language

    from ..experiments.explore import Explorer

EXPLORED_WORDS = 150
PORT = 8765
_HOST = "127.0.0.1"


@user_errors()
def explore(
    text: Data,
    *,
    model: Model | None = None,
    revision: str | None = None,
    tokenizer: Any = None,
    trust_remote_code: bool = False,
    output: Output = None,
    gold: Data | None = None,
    pipeline: "Language | str | os.PathLike[str] | None" = None,
    parser: bool = False,
    ensemble: bool | list[dict[str, Any]] = True,
    layers: Sequence[int] | None = None,
    lang: str | None = None,
    lines: bool = False,
    limit: int | None = None,
    skip_invalid: bool = False,
    max_words: int = EXPLORED_WORDS,
    encoding: str | None = None,
    gpu_id: int = -1,
    drafts: str | None = None,
    overwrite: bool = False,
) -> str:
    """Return one offline HTML page with every head's tree for each sentence.

    A notebook shows the page when it is a cell's last value, or is given to `display`. A page holds
    at most 20 MB of attention. Other arguments are as for `parse`.

    Args:
        text: Text, a text file, Docs or a treebank. Any trees that they have are the gold.
        model: The model whose heads are shown. By default it is the pipeline's, or BERT-base.
        output: The file to write the page to.
        gold: The text's gold trees, as a treebank or Docs. Their words are the ones that are read.
        pipeline: A pipeline or its folder, whose parser's tree is shown and compared with.
        parser: Do so with the shipped English parser.
        ensemble: Also show the shipped ensemble, or for another model one that is chosen on the
            bundled sample. A list gives the members, as `run.config()["ensemble"]` does.
        layers: Show only the heads of these layers.
        limit: Show only the first so many sentences.
    """
    ref = _model_of(model, revision, tokenizer, trust_remote_code, pipeline, parser)
    reader, path = (
        Reader(skip_invalid, max(max_words, MAX_WORDS), encoding, drafts),
        path_or_none(output),
    )
    if isinstance(text, str) and not text.strip():
        raise AttnDepsError("There is nothing to explore. Give some text.")
    content = reader.words(text, by_line=lines)
    files = list(content.files)
    if gold is not None:
        content = _same_text(content, reader.gold(gold))
    if path:
        check_format(path, "the explorer is an HTML page")
        saved = [Path(pipeline)] if isinstance(pipeline, str | os.PathLike) else []
        OutputFile(path, overwrite).check([*files, *content.files, *ref.folders, *saved])
    from ..views.explore import explorer_page

    explorer = _open(ref, model, pipeline, parser, ensemble, layers, lang, gpu_id)
    found = _first(explorer.sentences(content, reader), limit, Reader(skip_invalid, max_words))
    drawn = explorer.read(vet(found) if len(found.gold.arcs) else found)
    for message in drawn["notes"]:
        note(message)
    page = explorer_page(explorer.subject, drawn)
    return type(page)(OutputFile(path, overwrite).write_page(page)) if path else page


@user_errors()
def serve(
    *,
    model: Model | None = None,
    revision: str | None = None,
    tokenizer: Any = None,
    trust_remote_code: bool = False,
    pipeline: "Language | str | os.PathLike[str] | None" = None,
    parser: bool = False,
    ensemble: bool | list[dict[str, Any]] = True,
    layers: Sequence[int] | None = None,
    lang: str | None = None,
    port: int = PORT,
    open: bool = True,
    gpu_id: int = -1,
    log: Callable[[str], None] = print,
) -> None:
    """Serve the explorer with a text box on 127.0.0.1, until it is interrupted.

    Other arguments are as for `explore`.

    Args:
        port: The port to listen on, or 0 for any free one.
        open: Open the page in a browser.
        log: Is called with the line that gives the address.
    """
    ref = _model_of(model, revision, tokenizer, trust_remote_code, pipeline, parser)
    with _listen(port) as listener:
        from ..experiments.server import build_app, running

        explorer = _open(ref, model, pipeline, parser, ensemble, layers, lang, gpu_id)
        app = build_app(explorer, EXPLORED_WORDS)
        address = f"http://{_HOST}:{listener.getsockname()[1]}/"
        with running(app, listener) as thread, suppress(KeyboardInterrupt):
            log(f"The explorer is at {address} (press Ctrl-C to stop it).")
            if open:  # a browser in the terminal would not return
                threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
            while thread.is_alive():
                time.sleep(0.2)  # an interrupt in `join` would mark the thread as finished


def _model_of(
    model: Model | None,
    revision: str | None,
    tokenizer: Any,
    trusts: bool,
    pipeline: Any,
    parser: bool,
) -> ModelRef:
    if pipeline is not None and parser:
        raise AttnDepsError("Give --pipeline or --parser, not both.")
    if pipeline is not None and model is None and (revision or tokenizer):
        raise AttnDepsError("A pipeline has its own model. Drop --revision and --tokenizer.")
    return ModelRef(DEFAULT_MODEL if model is None else model, revision, tokenizer, trusts)


def _open(
    ref: ModelRef,
    model: Model | None,
    pipeline: Any,
    parser: bool,
    ensemble: Any,
    layers: Any,
    lang: str | None,
    gpu_id: int,
) -> "Explorer":
    if not isinstance(ensemble, bool | list):
        raise AttnDepsError(f"ensemble is {ensemble!r}. Give True, False or a list of members.")
    from ..experiments.explore import Explorer

    return Explorer.open(
        ref,
        has_model=model is not None,
        pipeline=pipeline,
        parser=parser,
        lang=lang,
        gpu_id=gpu_id,
        layers=None if layers is None else several(layers),
        ensemble=ensemble,
    )


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((_HOST, port))
    except (OSError, OverflowError) as error:
        cause = (
            os.strerror(code).lower() if (code := getattr(error, "errno", 0)) else "no such port"
        )
        raise AttnDepsError(
            f"Cannot listen on port {port}: {cause}. Give another with --port, or --port 0 for "
            "any free one."
        ) from error


def _same_text(content: Treebank | Text, gold: Treebank) -> Treebank:
    def letters(parts: Sequence[str]) -> str:
        return unicodedata.normalize("NFC", "".join("".join(parts).split()))

    def written(treebank: Treebank) -> str:
        return letters([form for sentence in treebank.sentences for form in _tokens(sentence.rows)])

    if written(gold) != (letters(content.lines) if isinstance(content, Text) else written(content)):
        raise DataError("gold has other words than the text. Give it alone, in place of the text.")
    return gold


def _tokens(rows: Sequence[str]) -> list[str]:
    """As the text spells them: a multiword token stands for its words."""
    forms, covered = [], 0
    for number, form, *_ in (row.split("\t") for row in rows):
        if "." not in number and (last := int(number.rpartition("-")[2])) > covered:
            forms.append(form)
            covered = last
    return forms


def _first(treebank: Treebank, limit: int | None, reader: Reader) -> Treebank:
    """Only the sentences that are shown must be short enough."""
    kept = collect(
        treebank.name,
        treebank.sentences,
        limit=limit,
        skip_invalid=reader.skip_invalid,
        max_words=reader.max_words,
    )
    return replace(treebank, sentences=kept.sentences, skipped=[*treebank.skipped, *kept.skipped])
