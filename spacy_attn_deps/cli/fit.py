from pathlib import Path
from typing import Annotated

import typer

from ..about import DEFAULT_MODEL, MAX_WORDS
from ..parser.rules import RULES
from ..verbs.learning import fit as verb
from . import common
from .common import keywords, say

_RELATIONS_SHOWN = 12


def fit(
    ctx: typer.Context,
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
        Path | None, typer.Option(help="Also write the weights alone, in half precision.")
    ] = None,
    small: Annotated[
        bool, typer.Option("--small", help="Save the transformer's name and hash, and no copy.")
    ] = False,
    skip_invalid: common.SkipInvalid = False,
    max_words: common.MaxWords = MAX_WORDS,
    gpu_id: common.GpuId = -1,
    revision: common.Revision = None,
    tokenizer: common.Tokenizer = None,
    trust_remote_code: common.TrustRemoteCode = False,
    encoding: common.Encoding = None,
    overwrite: common.Overwrite = False,
    drafts: common.Drafts = None,
) -> None:
    """Learn words, tags and labelled arcs from a few trees, or from many."""
    record = verb(**keywords(ctx, "raw"), raw=raw and common.named_input(raw), progress=True).meta[
        "fit"
    ]
    say("The heads that the commonest relations rely on (fit.json has all):")
    for relation, entry in list(record["reliance"].items())[:_RELATIONS_SHOWN]:
        heads = ", ".join(f"{head} ({share:.0%})" for head, share in entry["heads"].items())
        say(f"  {relation:<12}{heads}")
    columns = ", ".join(column.upper() for column in record["columns"]) or "none"
    say(f"Columns learned beside HEAD and DEPREL: {columns}.")
    if dropped := [rule for rule in RULES if rule not in record["rules"]]:
        say(f"These trees do not keep UD's rule for {', '.join(dropped)}, so nor will the parser.")
    count, language = len(record["sentences"]), record["lang"]
    say(f"Wrote {output}, from {count} sentences, with the tokenizer for {language!r}.")
