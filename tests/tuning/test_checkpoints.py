"""Checkpoints come in the order of training, or else in the order given."""

import itertools

import pytest

from spacy_attn_deps import AttnDepsWarning, ModelError
from spacy_attn_deps.models.reference import ModelRef
from spacy_attn_deps.tuning.checkpoints import series_in_folder, series_of_revisions

WITH_STEPS = [
    {0: "step0", 512: "step512", 143_000: "step143000"},
    {20_000: "step_20k", 500_000: "step_500k", 1_000_000: "step_1M", 1_500_000: "step_1.5M"},
    {900_000: "seed_0-step_900k", 2_000_000: "seed_0-step_2000k"},
    {500: "step500-tokens2B", 1000: "step1000-tokens4B"},
    {50_000: "step-50K-105b", 1_431_000: "step-1431k-3T"},
    {900: "stage1-step900-tokens4B", 10_000: "stage1-step10000-tokens42B"},
    {999: "global_step999", 1000: "global_step1_000", 20_000: "global_step20,000"},
    {9: "ckpt_009", 10: "10", 200: "checkpoint-200", 1000: "iter_0001000"},
    {500: "epoch=0-step=500", 1000: "epoch=1-step=1000"},
]
IN_STAGES = [
    ["stage1-step928646", "stage2-step1000"],
    ["stage1-step1000", "stage2-step1000", "stage2-step2000", "stage10-step5"],
    ["stage1-step1000", "stage2-step5000"],
    ["stage1-step928646-tokens3896B", "stage2-ingredient3-step1000-tokens5B"],
    ["run_phase1_checkpoint_055500", "run_phase2_checkpoint_001500"],
    ["epoch1-step900", "epoch2-step100"],
]
UNORDERED = [
    ["step2000", "step1000", "main"],
    ["step1000", "stage2-step500"],
    ["step50000-tokens210B", "longctx-step125"],
    ["step9000", "step100-sft"],
    ["stage2-ingredient1-step2000", "stage2-ingredient2-step1000"],
    ["seed0-step1000", "seed1-step1000"],
    ["step2e4", "step1e5"],
    ["step1B", "step500M"],
]


def of_revisions(names):
    series = series_of_revisions(ModelRef("model"), names)
    return {step: ref.revision for step, ref in series.refs.items()}, series


def in_folder(folder, names):
    for name in names:
        (folder / name).mkdir()
        (folder / name / "config.json").write_text("{}")
    series = series_in_folder(folder, ModelRef(""))
    return {step: ref.folders[0].name for step, ref in series.refs.items()}, series


@pytest.mark.parametrize("expected", WITH_STEPS)
def test_names_give_their_steps_in_any_order(expected, tmp_path):
    found = [of_revisions(names) for names in itertools.permutations(expected.values())]
    for steps, series in [*found, in_folder(tmp_path, expected.values())]:
        assert list(steps.items()) == list(expected.items())
        assert not series.numbered and not series.notes


@pytest.mark.parametrize("expected", IN_STAGES)
def test_stages_are_in_order_and_numbered_since_their_steps_share_no_scale(expected, tmp_path):
    found = [of_revisions(names) for names in itertools.permutations(expected)]
    for steps, series in [*found, in_folder(tmp_path, expected)]:
        assert list(steps.items()) == list(enumerate(expected))
        assert series.numbered and f"1 is {expected[1]}" in series.notes[0]


@pytest.mark.parametrize("names", UNORDERED)
def test_revisions_whose_names_tell_no_order_stay_as_given(names):
    for given in itertools.permutations(names):
        steps, series = of_revisions(given)
        assert list(steps.items()) == list(enumerate(given))
        assert series.numbered and "in the order given" in series.notes[0]


def test_two_names_for_one_step_are_refused():
    with pytest.raises(ModelError, match="both step 1000"):
        of_revisions(["step1000", "step1k"])


def test_a_folders_names_need_no_word_for_step(tmp_path):
    steps, _ = in_folder(tmp_path, ["epoch_10", "epoch_9", "final"])
    assert list(steps.items()) == [(9, "epoch_9"), (10, "epoch_10")]


def test_other_models_in_a_trainers_folder_are_no_checkpoints(tmp_path):
    others = ["merged_fp16", "checkpoint-500-merged", "tmp-checkpoint-900"]
    with pytest.warns(AttnDepsWarning, match="left out: merged_fp16"):
        steps, _ = in_folder(tmp_path, ["checkpoint-500", *others])
    assert steps == {500: "checkpoint-500"}


def test_a_folder_of_two_runs_is_refused(tmp_path):
    with pytest.raises(ModelError, match="do not tell their order"):
        in_folder(tmp_path, ["pretrain-step9000", "sft-step100"])
