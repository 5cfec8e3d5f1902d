import pytest
import torch
import transformers as hf

import spacy_attn_deps as ad
from spacy_attn_deps.tuning.callback import _trainer

from ..causal.test_ablate import PAIRS
from .test_trace import uuas_of


class Logger(hf.TrainerCallback):
    """Stands where TensorBoard's callback does: before any that is added later."""

    def __init__(self):
        self.seen = []

    def on_log(self, args, state, control, logs, **given):
        self.seen.append((state.global_step, dict(logs)))


def train(folder, output, *callbacks, **settings):
    model, tokenizer, logger = (
        hf.AutoModelForCausalLM.from_pretrained(folder),
        hf.AutoTokenizer.from_pretrained(folder),
        Logger(),
    )
    examples = [
        {"input_ids": ids, "labels": ids} for ids in torch.arange(5, 53).view(8, 6).tolist()
    ]
    sizes = {"per_device_train_batch_size": 4, "num_train_epochs": 2, "logging_steps": 1}
    arguments = hf.TrainingArguments(
        output, learning_rate=0.01, use_cpu=True, report_to=[], **sizes, **settings
    )
    trainer = hf.Trainer(
        model,
        arguments,
        train_dataset=examples,
        eval_dataset=examples,
        processing_class=tokenizer,
        data_collator=hf.default_data_collator,
        callbacks=[logger],
    )
    for callback in callbacks:
        trainer.add_callback(callback)
    trainer.train()
    return trainer, logger.seen


@pytest.mark.parametrize("every, steps", [(None, [0, 2, 4]), (3, [0, 3, 4])])
def test_the_callback_logs_and_changes_no_bit_of_the_training(tiny, tmp_path, every, steps):
    plain, losses = train(tiny("gpt2"), tmp_path)
    watched, logs = train(
        tiny("gpt2"), tmp_path, ad.SyntaxCallback("sample", limit=10, every=every, pairs=PAIRS)
    )
    assert all(map(torch.equal, plain.model.parameters(), watched.model.parameters()))
    assert [log for log in logs if "loss" in log[1]] == [log for log in losses if "loss" in log[1]]
    scores = {step: log["eval_syntax_uuas"] for step, log in logs if "eval_syntax_pairs" in log}
    assert list(scores) == steps and [scores[0], scores[4]] == [
        uuas_of(tiny("gpt2")),
        uuas_of(watched.model),
    ]


def test_the_callbacks_score_can_choose_the_best_model(tiny, tmp_path):
    settings = {
        "eval_strategy": "epoch",
        "save_strategy": "epoch",
        "metric_for_best_model": "syntax_uuas",
    }
    trainer, logs = train(tiny("gpt2"), tmp_path, ad.SyntaxCallback("sample", limit=10), **settings)
    assert trainer.state.best_metric == max(
        log.get("eval_syntax_uuas", 0) for step, log in logs if step
    )


def test_transformers_still_leaves_a_callback_to_find_its_trainer_on_the_stack(tiny, tmp_path):
    """If a callback is given something new, see whether that can log in place of the Trainer."""
    found, keywords = set(), set()

    class Witness(hf.TrainerCallback):
        def see(self, args, state, control, **given):
            found.add(_trainer())
            keywords.update(given)

        on_train_begin = on_step_end = on_epoch_end = on_evaluate = see

    trainer, _ = train(tiny("gpt2"), tmp_path, Witness(), eval_strategy="epoch")
    assert found == {trainer}
    assert keywords == {
        *("model", "processing_class", "optimizer", "lr_scheduler"),
        *("train_dataloader", "eval_dataloader", "metrics"),
    }
    with pytest.raises(ad.AttnDepsError, match="runs inside a Trainer"):
        _trainer()
