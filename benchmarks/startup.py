"""What the plugin adds to every `spacy.blank`, and what the command takes for one sentence."""

import tempfile
from collections.abc import Iterator
from importlib.metadata import EntryPoints
from pathlib import Path
from statistics import median

from .timing import cost_of_python, in_new_process, seconds

_IMPORTS = "import spacy; from transformers import AutoModel, AutoTokenizer, XLMRobertaModel"
_FRENCH = "L'été dernier, ma grand-mère est allée au marché avec ses voisins."


def first_blank(installed: bool) -> float:
    import catalogue
    import spacy

    points = catalogue.AVAILABLE_ENTRY_POINTS
    everything = [point for group in points.groups for point in points.select(group=group)]
    kept = [p for p in everything if installed or not p.value.startswith("spacy_attn_deps")]
    catalogue.AVAILABLE_ENTRY_POINTS = EntryPoints(kept)
    taken = seconds(lambda: spacy.blank("en"))
    if spacy.Language.has_factory("attn_deps") != installed:
        raise RuntimeError("Could not hide the plugin's entry points.")
    return taken


def blank_pipeline(repeats: int) -> Iterator[str]:
    rounds = [[in_new_process(first_blank, on) for on in (True, False)] for _ in range(3 * repeats)]
    present, absent = map(median, zip(*rounds, strict=True))
    yield f"{present:.3f} s with the plugin, {absent:.3f} s without: ratio {present / absent:.3f}"


def one_sentence(repeats: int) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        text = Path(folder, "sentence.txt")
        text.write_text(_FRENCH, encoding="utf-8")
        parse = ["-m", "spacy_attn_deps", "parse", str(text), "--parser"]
        commands = {"with --lang": [*parse, "--lang", "fr"], "without --lang": parse}
        cost_of_python(*parse)  # which downloads the model and compiles the kernels
        entrants = [["-c", _IMPORTS], *commands.values()]
        rounds = [[cost_of_python(*arguments) for arguments in entrants] for _ in range(repeats)]
    imports, *others = zip(*rounds, strict=True)
    bare = median(cost.seconds for cost in imports)
    yield f"importing spaCy and transformers: {bare:.2f} s"
    for name, costs in zip(commands, others, strict=True):
        taken, resident, private = map(median, zip(*costs, strict=True))
        yield (
            f"one French sentence, {name}: {taken:.2f} s, {taken / bare:.2f} times the imports; "
            f"peak {resident:.0f} MB, or {private:.0f} MB without mapped files"
        )
