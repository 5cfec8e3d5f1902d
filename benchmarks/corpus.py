"""The peak memory of `parse` as a corpus grows. The model is tiny, so that it hides nothing."""

import random
import string
import tempfile
from collections.abc import Iterator
from pathlib import Path

from .timing import in_new_process, peak_megabytes

SIZES = (20_000, 200_000)


def write_corpus(path: Path, sentences: int) -> None:
    """One paragraph, in which each sentence has a name that no other has."""
    draw = random.Random(0)
    verbs, things = ("saw", "sold", "left", "found"), ("the dog", "a house", "it", "some bread")
    with path.open("w", encoding="utf-8") as file:
        for _ in range(sentences):
            name = "".join(draw.choices(string.ascii_lowercase, k=7)).title()
            file.write(f"{name} {draw.choice(verbs)} {draw.choice(things)} yesterday.\n")


def save_model(folder: str) -> None:
    from tests.tiny_models import save_tiny_model

    save_tiny_model(folder)


def parse_corpus(model: str, sentences: int) -> float:
    from spacy_attn_deps.cli import app

    with tempfile.TemporaryDirectory() as folder:
        text, trees = Path(folder, "corpus.txt"), Path(folder, "corpus.conllu")
        write_corpus(text, sentences)
        app(["parse", str(text), "--model", model, "-o", str(trees)], standalone_mode=False)
        peak = peak_megabytes()
        with trees.open(encoding="utf-8") as lines:
            if (found := sum(line == "\n" for line in lines)) != sentences:
                raise RuntimeError(f"There are {found} trees for {sentences} sentences.")
    return peak


def tenfold(repeats: int) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as model:
        in_new_process(save_model, model)
        in_new_process(parse_corpus, model, 10)  # compiling the kernels has a peak of its own
        small, large = (in_new_process(parse_corpus, model, size) for size in SIZES)
    yield (
        f"parse, from {SIZES[0]:,} to {SIZES[1]:,} sentences: peak {small:.0f} MB to "
        f"{large:.0f} MB ({large / small:.2f} times)"
    )
