"""A head's profile is what plain transformers' attention gives."""

import numpy as np
import pytest
import torch
import transformers as hf

import spacy_attn_deps as ad

from ...helpers import chain_of, gold_matrices

TEXTS = ["a is in it", "a is on the to of"]  # each word is one piece


def profile_of(run):
    return run.table("heads").query(
        "protocol == 'heldout' and method == 'max' and relation == 'all'"
    )


@pytest.mark.parametrize("family, special", [("bert", ["[CLS]", "[SEP]"]), ("gpt2", ["<s>"])])
@pytest.mark.usefixtures("no_figures")
def test_entropy_distance_and_special_weights(tiny, tmp_path, family, special):
    (tmp_path / "trees.conllu").write_text("".join(map(chain_of, TEXTS)))
    ad.evaluate(
        tmp_path / "trees.conllu", model=tiny(family), random=False, output=tmp_path / "run"
    )
    model = hf.AutoModel.from_pretrained(tiny(family), attn_implementation="eager")
    tokenizer, entropy, on_special, on_others, far = (
        hf.AutoTokenizer.from_pretrained(tiny(family)),
        [],
        [],
        0,
        0,
    )
    for text in TEXTS:
        ids, size = [0] * (family == "gpt2") + tokenizer(text)["input_ids"], len(text.split())
        assert len(ids) == size + len(special)
        with torch.no_grad():
            rows = torch.cat(model(torch.tensor([ids]), output_attentions=True).attentions).flatten(
                0, 1
            )[:, 1 : size + 1]
        entropy.append(torch.special.entr(rows).sum(-1))
        on_special.append(rows[..., [0, -1][: len(special)]])
        distances, words = (
            (torch.arange(size)[:, None] - torch.arange(size)).abs(),
            rows[..., 1 : size + 1],
        )
        on_others, far = (
            on_others + (words * (distances > 0)).sum((1, 2)),
            far + (words * distances).sum((1, 2)),
        )
    table = profile_of(ad.read_run(tmp_path / "run"))
    assert list(table.entropy) == pytest.approx(torch.cat(entropy, 1).mean(1).tolist(), abs=1e-4)
    assert list(table.mean_distance) == pytest.approx((far / on_others).tolist(), abs=1e-4)
    weights = table[[f"weight_on_{token}" for token in special]].to_numpy()
    assert weights == pytest.approx(torch.cat(on_special, 1).mean(1).numpy(), abs=1e-5)


@pytest.mark.usefixtures("no_figures")
def test_shards_add_up_to_the_same_profile(tiny):
    options = {"model": tiny(), "limit": 9, "random": False}
    (swept,) = ad.sweep("sample", shard_size=4, **options).runs.values()
    whole = profile_of(ad.evaluate("sample", **options))
    assert list(profile_of(swept).entropy) == pytest.approx(list(whole.entropy), abs=1e-5)


def test_the_best_relation_and_the_directed_accuracy(sample):
    def only(relation, sentence, matrix):
        return matrix * (np.array(sentence.relations) == relation)[:, None]

    pairs = zip(sample.sentences, gold_matrices(sample), strict=True)
    stacks = [np.stack([only("obj", s, m), only("det", s, m).T]) for s, m in pairs]
    run = ad.score_matrices(sample, stacks, causal=False)
    assert list(profile_of(run).best_relation) == ["obj", "det"]
    assert profile_of(run).entropy.isna().all()
    rows = run.table("heads").query("method == 'max' and relation == best_relation")
    assert rows.directed.min() > 0.95
    assert dict(zip(rows.relation, rows.directed_attender, strict=True)) == {
        "obj": "dependent",
        "det": "governor",
    }
