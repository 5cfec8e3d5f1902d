"""Time and peak memory as the input grows. Each size runs once, in a process of its own."""

import itertools
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from .forward import pud_texts
from .timing import in_new_process, peak_megabytes, seconds


def evaluate_copies(copies: int, ensemble: int | None = None) -> tuple[float, float]:
    from spacy_attn_deps import evaluate
    from spacy_attn_deps.corpus.named import locate_treebank

    with tempfile.TemporaryDirectory() as folder:
        data, output = Path(folder, "data.conllu"), Path(folder, "run")
        data.write_bytes(locate_treebank("en_pud").read_bytes() * copies)
        evaluate("sample", output=output, random=False)
        taken = seconds(lambda: evaluate(data, output=output, random=False, ensemble=ensemble))
        return taken, peak_megabytes()


def parse_long_doc(words: int) -> tuple[float, float]:
    import spacy
    from spacy.tokens import Doc

    from spacy_attn_deps import load_treebank

    nlp = spacy.blank("en")
    nlp.add_pipe("attn_deps")
    nlp("A first sentence.")
    sentences = load_treebank("en_pud").sentences
    marked = [(word, position == 0) for s in sentences for position, word in enumerate(s.words)]
    texts, starts = map(list, zip(*itertools.islice(itertools.cycle(marked), words), strict=True))
    starts[1000:1301] = [True, *[False] * 299, True]
    doc = Doc(nlp.vocab, words=texts, sent_starts=starts)
    return seconds(lambda: nlp(doc)), peak_megabytes()


def parse_long_sentence(words: int) -> tuple[float, float]:
    import spacy
    from spacy.tokens import Doc

    from spacy_attn_deps import load_treebank

    nlp = spacy.blank("en")
    nlp.add_pipe("attn_parser")
    texts = [word for sentence in load_treebank("en_pud").sentences for word in sentence.words]
    doc = Doc(nlp.vocab, words=texts[:words], sent_starts=[True, *[False] * (words - 1)])
    return seconds(lambda: nlp(doc)), peak_megabytes()


def stream_docs(count: int) -> list[float]:
    import spacy

    nlp, peaks = spacy.blank("en"), []
    nlp.add_pipe("attn_deps")
    for number, _ in enumerate(nlp.pipe(itertools.islice(itertools.cycle(pud_texts()), count)), 1):
        if number % (count // 5) == 0:
            peaks.append(peak_megabytes())
    return peaks


def fit_copies(copies: int) -> tuple[float, float]:
    from spacy_attn_deps import fit, load_treebank
    from spacy_attn_deps.parser.arcs import training

    training._SETTINGS["steps"] = (200,) * 4  # further steps take time, and no more memory
    treebank = load_treebank("en_ewt_dev")
    # Each copy starts its sentences with another word, so that none is read from the cache.
    sentences = [
        replace(sentence, words=(str(copy), *sentence.words[1:]))
        for copy in range(copies)
        for sentence in treebank.sentences
    ]
    with tempfile.TemporaryDirectory() as folder:
        taken = seconds(
            lambda: fit(replace(treebank, sentences=sentences), output=Path(folder, "parser"))
        )
    return taken, peak_megabytes()


def _growth(small: list[float], large: list[float]) -> str:
    return (
        f"{small[0]:.1f} s to {large[0]:.1f} s ({large[0] / small[0]:.2f} times); "
        f"peak {small[1]:.0f} MB to {large[1]:.0f} MB ({large[1] / small[1]:.2f} times)"
    )


def tenfold(repeats: int) -> Iterator[str]:
    growth = _growth(*(in_new_process(evaluate_copies, copies) for copies in (1, 10)))
    yield f"evaluate, from PUD to ten times PUD: {growth}"


def ensemble(repeats: int) -> Iterator[str]:
    growth = _growth(*(in_new_process(evaluate_copies, 1, size) for size in (None, 16)))
    yield f"evaluate on PUD, from a plain run to --ensemble 16: {growth}"


def ensemble_tenfold(repeats: int) -> Iterator[str]:
    growth = _growth(*(in_new_process(evaluate_copies, copies, 16) for copies in (1, 10)))
    yield f"evaluate --ensemble 16, from PUD to ten times PUD: {growth}"


def long_sentence(repeats: int) -> Iterator[str]:
    taken, peak = in_new_process(parse_long_sentence, 2000)
    yield f"attn_parser on one sentence of 2,000 words: {taken:.0f} s, peak {peak:.0f} MB"


def long_doc(repeats: int) -> Iterator[str]:
    growth = _growth(*(in_new_process(parse_long_doc, words) for words in (25_000, 100_000)))
    yield f"one Doc with a 300-word sentence, from 25,000 to 100,000 words: {growth}"


def stream(repeats: int) -> Iterator[str]:
    peaks = ", ".join(f"{peak:.0f}" for peak in in_new_process(stream_docs, 10_000))
    yield f"peak MB after each 2,000 of 10,000 Docs: {peaks}"


def large_fit(repeats: int) -> Iterator[str]:
    taken, peak = in_new_process(fit_copies, 10)
    yield f"fit on 20,010 sentences, cut to 200 steps: {taken:.0f} s, peak {peak:.0f} MB"
