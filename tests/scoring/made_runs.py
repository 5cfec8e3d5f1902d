"""Runs of made-up heads, whose skill at each arc is planted and so is known."""

import numpy as np

import spacy_attn_deps as ad
from spacy_attn_deps.core.gold import Gold
from spacy_attn_deps.core.heads import Grid
from spacy_attn_deps.corpus.treebank import Treebank
from spacy_attn_deps.scoring.accuracy.tally import Tallies, Tally
from spacy_attn_deps.scoring.plan import Plan
from spacy_attn_deps.scoring.protocols import HELDOUT
from spacy_attn_deps.scoring.runs.assembly import assemble_run

_FOUND = 0b101  # by MAX, and by the tree in which the dependent attends


def marked_run(treebank: Treebank, skill: np.ndarray, seed: int, name: str = "model") -> ad.Run:
    """skill: (words, heads), each head's chance of finding each word's arc.

    It has marks but no links, so it loses its scores if it is saved.
    """
    generator, gold = np.random.default_rng(seed), treebank.gold
    luck = generator.normal(0, 0.1, (len(gold.lengths), skill.shape[1]))[gold.sentence]
    marks = ((generator.random(skill.shape) < skill + luck) * _FOUND).astype(np.uint8)
    return _run_of(treebank, marks, name)


def one_head(run: ad.Run, head: int) -> ad.Run:
    """The run that this head would give alone, without decoding it again."""
    return _run_of(run.treebank, run.outcomes[HELDOUT.name].hits.marks[:, [head]], "alone")


def _run_of(treebank: Treebank, marks: np.ndarray, name: str) -> ad.Run:
    heads = marks.shape[1]
    links = np.full((len(marks), len(HELDOUT.decodings), heads), -1, np.int8)
    tally = Tally(Grid(1, heads), {HELDOUT: marks}, {HELDOUT: links})
    shape = {"type": "made", "layers": 1, "heads": heads, "width": None, "causal": False}
    model = {"model": name, "revision": None, "model_hash": None, "architecture": shape}
    return assemble_run(model, treebank, None, Tallies([tally]), None, Plan(random=False), {})


def level(gold: Gold, *skills: float) -> np.ndarray:
    """(words, heads): each head is as good at every arc."""
    return np.tile(np.array(skills, float), (len(gold.governors), 1))


def near_and_far(gold: Gold) -> np.ndarray:
    """One head for neighbours and one for the other arcs. In all, they are equal."""
    near = np.abs(gold.offsets) == 1
    share = near[gold.arcs].mean()
    tilt = np.where(near, 0.25, -0.25 * share / (1 - share))
    return np.stack([0.5 + tilt, 0.5 - tilt], axis=1)


def part(treebank: Treebank, name: str, sentences: slice) -> Treebank:
    return Treebank(name, treebank.sentences[sentences])
