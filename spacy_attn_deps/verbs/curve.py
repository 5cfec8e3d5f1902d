"""`curve`: the parser at several training sizes, beside its controls."""

import os
from collections.abc import Sequence
from contextlib import nullcontext
from itertools import chain, product
from typing import TYPE_CHECKING, Annotated, Unpack, cast

from ..about import DEFAULT_MODEL
from ..corpus.drafts import marked
from ..corpus.reader import Data, Reader, tell_notes
from ..errors import check_choice, note
from ..models.reference import Model, ModelRef
from ..output.folders import check_folder, put_files, staged_folder
from ..output.ledger import CURVE
from ..output.records import make_manifest, record_text, shareable
from ..parser.training.selection import languages_of
from ..progress import Progress
from .options import Count, Limit, LogLines, ModelAndGold, Output, Place, path_or_none, several
from .signature import Flag, take, verb

if TYPE_CHECKING:
    from ..parser.curve.report import Fit

_SYSTEMS = ("all", "attention", "hidden", "random", "spacy")
_SCHEMA = 1


@verb
def curve(
    treebank: Annotated[Data | list[Data], Flag(option=True, several=True)],
    *,
    sentences: Annotated[int | Sequence[int], Flag(least=0, several=True)] = 20,
    model: Model = DEFAULT_MODEL,
    output: Output = None,
    test: Data | None = None,
    system: Annotated[str | Sequence[str], Flag(several=True)] = "all",
    start: Place | None = None,
    raw: Data | None = None,
    lang: str | None = None,
    seeds: Count = 3,
    limit: Limit = None,
    log: LogLines = None,
    **options: Unpack[ModelAndGold],
) -> list["Fit"]:
    """Measure `attn_parser` at several training sizes, beside its controls.

    The result has a row of scores for each fit. A sentence that a fit has learned is never scored.

    Args:
        treebank: One treebank to learn from, or several.
        sentences: One training size or several. 0 is the whole treebank.
        model: The transformer, which stays frozen.
        output: A folder for `curve.json`, the table, the figure and the predictions.
        test: Score on this treebank, and not on the sentences that were not drawn.
        system: Any of `all`, `attention`, `hidden`, `random` and `spacy`.
        start: Also measure a start from this parser: the output of `fit`, or `shipped`.
        raw: Also measure self-training on this treebank's words.
        lang: The treebanks' language, which chooses the start's part. By default a UD file's name
            tells it, and otherwise it is English.
        seeds: How many draws of each size.
        limit: Use only the first so many sentences of each treebank to learn from.
        log: Is called with a line after each fit.
    """
    systems, sizes = several(system or "all"), several(sentences)
    for name in systems:
        check_choice("--system", name, _SYSTEMS)
    reader, ref = take(Reader, options), take(ModelRef, options, source=model)
    treebanks = [reader.gold(data, limit, learning=True) for data in several(treebank)]
    codes = [languages_of([data], several(lang or []))[0] for data in treebanks]
    scored = None if test is None else reader.gold(test)
    unparsed = None if raw is None else reader.treebank(raw, trees=False)
    sources, folder = [*treebanks, *filter(None, [scored, unparsed])], path_or_none(output)
    origin = os.fspath(start) if start else None
    systems += ["start"] * bool(origin) + ["raw"] * bool(unparsed)
    tell_notes(unparsed)

    from ..models.resolve import describe_model, open_encoder
    from ..parser.arcs.transfer import check_start
    from ..parser.curve.report import curve_files
    from ..parser.curve.systems import draw_splits, learned_by, make_system, score_parses
    from ..parser.neural.features import FeatureSpec
    from ..parser.shipped import read_start, start_files

    if folder:
        inputs = [file for source in sources for file in source.files]
        check_folder(folder, CURVE, [*inputs, *ref.folders, *start_files(origin)])
    encoder = open_encoder(ref) if origin else None  # it tells which weights are shipped
    initial = read_start(origin, encoder) if origin and encoder else None
    known = learned_by(origin, initial, sources) if origin and initial else frozenset()
    splits = [list(draw_splits(data, scored, sizes, seeds, known, unparsed)) for data in treebanks]
    notes = [message for source in sources for message in source.notes]
    if overlap := max(split.overlap for split in chain.from_iterable(splits)):
        notes.append(f"Sentences that a fit has learned are not scored: up to {overlap} of them.")
    note(*notes)
    encoder = encoder or open_encoder(ref)
    if initial:
        check_start(initial.scorer, FeatureSpec.of(encoder, "all"), encoder)

    rows: list[Fit] = []
    with staged_folder(folder, CURVE) if folder else nullcontext() as staging:
        for (number, data), name in product(enumerate(treebanks), systems):
            parse = make_system(name, encoder, initial, codes[number] or "en")
            for split in splits[number]:
                parses, size = parse(split), len(split.train)
                file = f"predictions/{number + 1}-{name}-{size}-seed{split.seed}.conllu"
                row = {"treebank": data.name, "system": name, "sentences": size, "seed": split.seed}
                row |= {"scored": len(parses), "overlap": split.overlap}
                row |= score_parses(split.scored, parses, has_confidence=name != "spacy")
                rows.append(cast("Fit", {**row, "file": staging and file}))
                if staging:
                    pairs = zip(split.scored.sentences, parses, strict=True)
                    trees = (marked(s.to_conllu(p.governors, p.relations)) for s, p in pairs)
                    put_files(staging, {file: "".join(trees)})
                line = "{treebank}, {system}, {sentences}: {uas:.1%} / {las:.1%}".format(**row)
                Progress(log=log).tell(line)
        if folder and staging:
            named = {f"treebank_{n}": data for n, data in enumerate(treebanks, 1)}
            settings = {"sentences": sizes, "system": systems, "seeds": seeds, "start": origin}
            settings["lang"] = lang
            record = {
                "schema": _SCHEMA,
                "manifest": make_manifest(
                    describe_model(encoder), {**named, "test": scored, "raw": unparsed}, settings
                ),
                "model": ref.name,
                **ref.record,
                "test": scored and scored.name,
                "start": origin,
                "raw": unparsed and unparsed.name,
                "notes": list(dict.fromkeys(notes)),
                "fits": rows,
            }
            put_files(staging, curve_files(shareable(rows, folder)))
            put_files(staging, {str(CURVE.record): record_text(record, folder)})
    return rows
