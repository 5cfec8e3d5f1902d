from pathlib import Path
from typing import Annotated, Any

import typer

from ..about import DEFAULT_MODEL, MAX_WORDS
from ..errors import check_choice
from . import common
from .common import say, tell_skipped

_RELATIONS_SHOWN = 12


def fit(
    treebank: Annotated[str, typer.Argument(help="The trees to learn from: a path or a name.")],
    output: common.OutputFolder,
    model: common.Model = DEFAULT_MODEL,
    sentences: Annotated[
        int | None, typer.Option(min=1, help="Draw N sentences, of 8 words or more if possible.")
    ] = None,
    seed: common.Seed = 0,
    features: Annotated[str, typer.Option(help="attention, or all to add hidden states.")] = "all",
    start: common.Start = None,
    raw: Annotated[
        str | None, typer.Option(help="Also self-train on this text, or on a treebank's words.")
    ] = None,
    lang: Annotated[
        str | None, typer.Option(help="The tokenizer's language; else the file's UD code, or en.")
    ] = None,
    weights: Annotated[
        Path | None, typer.Option(help="Also write the scorer alone, in half precision.")
    ] = None,
    skip_invalid: common.SkipInvalid = False,
    max_words: common.MaxWords = MAX_WORDS,
    gpu_id: common.GpuId = -1,
) -> None:
    """Learn a labelled parser from a few trees, or from many."""
    check_choice("--features", features, ("attention", "all"))
    from ..formats.treebank import load_text_or_treebank, load_treebank

    limits: dict[str, Any] = {"skip_invalid": skip_invalid, "max_words": max_words}
    data = tell_skipped(load_treebank(treebank, **limits)).require_arcs()
    content = None if raw is None else load_text_or_treebank(raw, **limits)

    from ..experiments.fit import fit as fit_parser
    from ..experiments.fit import guess_language
    from ..experiments.parse import as_treebank, blank_pipeline

    lang, unparsed = lang or guess_language(data.name), None
    if content:
        unparsed = tell_skipped(as_treebank(content, str(raw), blank_pipeline(lang), **limits))
    record = fit_parser(
        data,
        output,
        model,
        sentences=sentences,
        seed=seed,
        features=features,
        start=start,
        raw=unparsed,
        lang=lang,
        weights=weights,
        max_words=max_words,
        gpu_id=gpu_id,
        progress=True,
    )
    say("The heads that the commonest relations rely on (fit.json has all):")
    for relation, entry in list(record["reliance"].items())[:_RELATIONS_SHOWN]:
        heads = ", ".join(f"{head} ({share:.0%})" for head, share in entry["heads"].items())
        say(f"  {relation:<12}{heads}")
    count, language = len(record["sentences"]), record["lang"]
    say(f"Wrote {output}, from {count} sentences, with the tokenizer for {language!r}.")
