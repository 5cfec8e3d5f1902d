"""What the plugin adds to every `spacy.blank`."""

from collections.abc import Iterator
from importlib.metadata import EntryPoints
from statistics import median

from .timing import in_new_process, seconds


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
