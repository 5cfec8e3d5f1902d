"""Scores a model's heads while transformers' Trainer trains it."""

import sys
from types import FrameType
from typing import Any

from transformers import Trainer, TrainerCallback, TrainerControl, TrainerState, TrainingArguments

from ..causal.pairs import Pairs, load_pairs
from ..corpus.inputs import Data
from ..corpus.reader import Reader
from ..errors import AttnDepsError
from ..models.reference import ModelRef, Tokenizer
from ..scoring.plan import Plan
from ..scoring.runs.evaluation import evaluate_model
from .pair_scores import pair_accuracy
from .roles import followed_relations

_PREFIX = "eval_syntax_"


class SyntaxCallback(TrainerCallback):
    """Logs held-out scores during a `Trainer` run, and leaves the training as it would be.

    It scores before the first step, after the last, and at each evaluation or, if the Trainer
    makes none, after each epoch. It logs `eval_syntax_uuas`, `eval_syntax_uas`, one such key for
    each main relation, and `eval_syntax_pairs`. Each can be the `metric_for_best_model`.

    Args:
        treebank: As for `evaluate`.
        limit: Score only the first so many sentences.
        every: Also score after every so many steps, and not after each epoch.
        tokenizer: Needed only if the Trainer has none, and the model was not loaded by name.
        pairs: Minimal pairs, as for `ablate`, if the model has a language-model head.
        pairs_limit: Use only the first so many pairs of each paradigm.
        good: The column of the good sentences, in a file of pairs of no known suite.
        bad: The column of the bad sentences.
        drafts: As for `evaluate`.
    """

    def __init__(
        self,
        treebank: Data,
        *,
        limit: int | None = None,
        every: int | None = None,
        tokenizer: Tokenizer | None = None,
        pairs: Pairs | None = None,
        pairs_limit: int | None = None,
        good: str | None = None,
        bad: str | None = None,
        drafts: str | None = None,
    ) -> None:
        if every is not None and every < 1:
            raise AttnDepsError(f"every is {every}. Give 1 or more, or leave it out.")
        self.treebank, self.every, self.tokenizer = (
            Reader(drafts=drafts).gold(treebank, limit),
            every,
            tokenizer,
        )
        self.pairs = (
            None if pairs is None else load_pairs(pairs, good=good, bad=bad, limit=pairs_limit)
        )
        self._latest: tuple[int, dict[str, float]] | None = None

    def on_train_begin(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **given: Any
    ) -> None:
        self._latest = None
        self._score(state, control, given)

    def on_step_end(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **given: Any
    ) -> None:
        # The last step, and not the end of training, by when the best model may have been loaded.
        is_last = control.should_training_stop
        if is_last or (self.every and state.global_step % self.every == 0):
            self._score(state, control, given)

    def on_epoch_end(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **given: Any
    ) -> None:
        if not self.every and args.eval_strategy == "no":
            self._score(state, control, given)

    def on_evaluate(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **given: Any
    ) -> None:
        given["metrics"].update(self._score(state, control, given))

    def on_train_end(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **given: Any
    ) -> None:
        self._latest = None

    def _score(
        self, state: TrainerState, control: TrainerControl, given: dict[str, Any]
    ) -> dict[str, float]:
        if self._latest and self._latest[0] == state.global_step and _trainer().is_in_train:
            return self._latest[1]
        tokenizer = given["processing_class"] if self.tokenizer is None else self.tokenizer
        ref = ModelRef(given["model"], tokenizer=tokenizer)
        run = evaluate_model(ref, self.treebank, None, Plan(random=False, protocols=()))
        scores = {"uuas": run.heldout.mst.uuas, "uas": run.heldout.mst.uas}
        scores |= {
            relation: run.heldout.max[relation].accuracy for relation in followed_relations(run)
        }
        if self.pairs:
            scores["pairs"] = pair_accuracy(ref, self.pairs).accuracy
        self._latest = state.global_step, {_PREFIX + key: value for key, value in scores.items()}
        due = control.should_log  # logging clears it, and the Trainer would skip its own log
        _trainer().log(dict(self._latest[1]))
        control.should_log = due
        return self._latest[1]


def _trainer() -> Trainer:
    """Find the Trainer that is calling the callback, by walking the call stack.

    Only `Trainer.log` reaches TensorBoard and the other loggers, and transformers gives a callback
    neither its Trainer nor another way to log. A test fails once a callback is given more.
    """
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and not isinstance(frame.f_locals.get("self"), Trainer):
        frame = frame.f_back
    if frame is None:
        raise AttnDepsError("SyntaxCallback runs inside a Trainer. Use trainer.add_callback.")
    return frame.f_locals["self"]
