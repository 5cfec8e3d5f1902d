"""From a model's tallies to a run: the choice of heads, the scores and the notes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict

from ...corpus.treebank import Treebank
from ...models.pieces import describe_unknown
from ...output.records import make_manifest
from ..accuracy.baselines import score_baselines
from ..accuracy.folds import FOLDS
from ..accuracy.metrics import score_ensemble, score_probe
from ..accuracy.tally import Tallies, join_tallies
from ..manifest import ProtocolEntry
from ..plan import Plan
from ..protocols import HELDOUT, Protocol
from ..record import Outcome, outcomes_of
from .run import Run
from .storage import SCHEMA


def assemble_run(
    model: Mapping[str, object],
    treebank: Treebank,
    dev: Treebank | None,
    trained: Tallies,
    random: Tallies | None,
    plan: Plan,
    settings: Mapping[str, object],
    notes: Sequence[str] = (),
) -> Run:
    """Choose the heads, count their scores and the baselines, and make the run.

    settings: those beside the plan's, such as the device.
    """
    seed, settings = plan.seed, {**plan.settings, "limit": treebank.limit, **settings}

    def judge(tallies: Tallies) -> dict[str, Outcome]:
        on_dev = (join_tallies(tallies.dev), dev.gold) if dev else None
        return outcomes_of(join_tallies(tallies.scored), gold, on_dev)

    def score(outcomes: dict[str, Outcome], tallies: Tallies) -> Mapping[str, object]:
        scores = {name: asdict(outcome.score(seed)) for name, outcome in outcomes.items()}
        for part in scores.values():
            part.pop("ensemble", None)
            part.pop("probe", None)
        if probe := tallies.scored[0].probe:
            scores[HELDOUT.name]["probe"] = asdict(score_probe(gold, probe, seed=seed))
        if ensembled := tallies.scored[0].ensemble:
            found = score_ensemble(outcomes[HELDOUT.name].hits, ensembled, seed=seed)
            scores[HELDOUT.name]["ensemble"] = asdict(found)
        return scores

    gold, unknown = treebank.gold, sum(tally.unknown for tally in trained.scored)
    outcomes, untrained = judge(trained), judge(random) if random else {}
    baselines = asdict(score_baselines(gold, dev.gold if dev else None))
    manifest = make_manifest(model, {"treebank": treebank, "dev": dev}, settings, seed) | {
        "data_hash": treebank.digest,
        "dev_hash": dev.digest if dev else None,
        "protocols": [_describe(outcome.hits.protocol) for outcome in outcomes.values()],
    }
    metrics = {
        "schema": SCHEMA,
        "manifest": manifest,
        "counts": {
            "sentences": len(gold.lengths),
            "words": len(gold.governors),
            "arcs": len(gold.arcs),
        },
        "unscored": {
            "unannotated_words": len(gold.governors) - len(gold.annotated),
            "skipped_sentences": list(treebank.skipped),
            "skipped_dev_sentences": list(dev.skipped) if dev else [],
        },
        "notes": list(
            dict.fromkeys([*notes, *_notes(treebank, dev, str(model["model"]), unknown)])
        ),
        "baselines": {**baselines, "random": score(untrained, random) if random else None},
        **score(outcomes, trained),
    }
    return Run(metrics, outcomes, untrained, treebank, is_own=True)


def _describe(protocol: Protocol) -> ProtocolEntry:
    return ProtocolEntry(
        name=protocol.name,
        pooling=protocol.pooling,
        attenders=list(protocol.attenders),
        gold_root=protocol.gold_root,
        held_out=protocol.held_out,
    )


def _notes(treebank: Treebank, dev: Treebank | None, model: str, unknown: int) -> Iterator[str]:
    """What a reader must know before quoting the figures."""
    gold = treebank.gold
    yield from treebank.notes
    if unannotated := len(gold.governors) - len(gold.annotated):
        yield f"Unannotated words (head _), which are not scored: {unannotated}."
    if unknown:
        yield f"{treebank.name}: {describe_unknown(unknown, model)}"
    if dev:
        yield from dev.notes
    elif len(set(gold.sentence[gold.arcs] % FOLDS)) < 2:
        yield "Too few sentences to cross-validate, so the held-out head is arbitrary. Give --dev."
