"""The guide to starting a treebank, on French PUD, whose gold stands in for the corrections."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

_CORRECTED, _PORTION = 20, 150
_TEST = slice(600, 900)  # the last hundred are dev data
_FIGURES = ("Sentences", "Words", "UPOS", "UFeats", "Lemmas", "UAS", "LAS")


def _least_certain(sentences: Sequence[Any], parser: Path) -> list[Any]:
    import spacy_attn_deps as ad
    from spacy_attn_deps.corpus.multiword import written_tokens

    lines = ("".join(t.form + " " * t.space_after for t in written_tokens(s)) for s in sentences)
    draft = ad.parse("\n".join(lines), pipeline=parser, lines=True, least_certain_first=True)
    positions = re.findall(r"^# source_position = (\d+)", draft, re.M)
    return [sentences[int(position) - 1] for position in positions[:_CORRECTED]]


def three_rounds(repeats: int) -> Iterator[str]:
    import spacy_attn_deps as ad

    french = ad.load_treebank("fr_pud")
    gold, test = list(french.sentences[:_CORRECTED]), french.sentences[_TEST]
    with tempfile.TemporaryDirectory() as folder:
        parser = Path(folder, "parser")
        for number in range(3):
            if number:
                gold += _least_certain(french.sentences[number * _PORTION :][:_PORTION], parser)
            trees = replace(french, sentences=gold)
            ad.fit(trees, start="shipped", small=True, output=parser)
            figures = ad.score(replace(french, sentences=test), pipeline=parser, raw=True).figures
            shown = ", ".join(f"{name} {100 * figures[name].f1:.1f}" for name in _FIGURES)
            yield f"{len(gold)} trees: {shown}"
