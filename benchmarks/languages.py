"""How well the shipped multilingual parser does in each language. Nothing is timed."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

_HOLD_OUT = 10  # as the project command default-parser has it
_FIGURES = ("Sentences", "Words", "UPOS", "UFeats", "Lemmas", "UAS", "LAS")


def held_out(repeats: int) -> Iterator[str]:
    """From the raw text of the sentences that were held out of each treebank that it learned."""
    import spacy_attn_deps as ad
    from spacy_attn_deps.corpus.named import TREEBANKS

    for name in TREEBANKS:
        if not name.endswith("_pud") and not name.startswith("en_"):
            whole = ad.load_treebank(name)
            tenth = replace(whole, sentences=whole.sentences[_HOLD_OUT - 1 :: _HOLD_OUT])
            yield _scored(tenth, raw=True)


def on_pud(repeats: int) -> Iterator[str]:
    import spacy_attn_deps as ad

    for lang in ("ar", "zh", "fi", "fr", "de", "tr"):
        for raw in (False, True):
            yield _scored(ad.load_treebank(f"{lang}_pud"), raw=raw)


def _scored(treebank: Any, *, raw: bool) -> str:
    import spacy_attn_deps as ad
    from spacy_attn_deps.output.ledger import PREDICTIONS

    with tempfile.TemporaryDirectory() as folder:
        score = ad.score(treebank, parser=True, raw=raw, output=folder)
        validator = Path(sys.executable).with_name("udvalidate")
        found = subprocess.run(
            [validator, "--lang", "ud", "--level", "2", Path(folder, PREDICTIONS)],
            capture_output=True,
        )
    figures = {name: score.figures[name].f1 for name in _FIGURES}
    figures |= {f"{upos} lemmas": lemmas.accuracy for upos, lemmas in score.lemmas.items()}
    shown = ", ".join(f"{name} {100 * share:.1f}" for name, share in figures.items())
    verdict = "INVALID" if found.returncode else "valid"
    return f"{treebank.name}, {'raw' if raw else 'gold words'}: {shown}, {verdict} at level 2"
