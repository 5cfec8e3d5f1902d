"""The one way to fit a parser, which `fit` and `curve` share."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext

from ..formats.sentence import Sentence
from ..models.encoder import Encoder
from .network import Scorer
from .self_training import second_recipe, self_train
from .store import FeatureStore
from .training import choose_recipe, train_scorer
from .transfer import check_start

Stage = Callable[[str, int], AbstractContextManager[Callable[[int], None]]]


def fit_scorer(
    encoder: Encoder,
    store: FeatureStore,
    training: Sequence[Sentence],
    *,
    start: Scorer | None = None,
    raw: Sequence[Sentence] = (),
    seed: int = 0,
    stage: Stage = lambda title, steps: nullcontext(lambda done: None),
) -> Scorer:
    """raw: sentences to self-train on. stage: shows the progress of a titled number of steps."""
    if start:
        check_start(start, store.spec)
    with stage("Reading", len(training) + len(raw)) as advance:
        store.add(encoder, training, advance)
        store.add(encoder, raw, advance)
    with stage("Fitting", choose_recipe(training, start).steps) as advance:
        device = encoder.module.device
        scorer = train_scorer(
            store, training, start=start, seed=seed, device=device, advance=advance
        )
    if not raw:
        return scorer
    with stage("Self-training", second_recipe(scorer.recipe, len(raw)).steps) as advance:
        return self_train(scorer, store, training, raw, start=start, seed=seed, advance=advance)
