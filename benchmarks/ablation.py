"""`ablate` on GPT-2: against one sentence at a time with transformers, and for every head."""

from collections.abc import Iterator
from functools import partial

from .timing import race, seconds

_MODEL, _HEADS, _CONTROLS = "openai-community/gpt2", ["4-11", "7-4", "10-5"], 2
_SENTENCES_AT_ONCE = 32


def ablation(repeats: int) -> Iterator[str]:
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    from spacy_attn_deps import ablate
    from spacy_attn_deps.causal.pairs import load_pairs

    model = AutoModelForCausalLM.from_pretrained(_MODEL)
    tokenizer, pairs = AutoTokenizer.from_pretrained(_MODEL), load_pairs("blimp", limit=2).pairs

    @torch.inference_mode()
    def one_at_a_time() -> None:
        for text in (text for pair in pairs for text in (pair.good, pair.bad)):
            ids = torch.tensor([[tokenizer.bos_token_id, *tokenizer(text)["input_ids"]]])
            model(ids).logits[0, :-1].log_softmax(-1).gather(1, ids[0, 1:, None]).sum()

    ours = partial(
        ablate, [pair[:3] for pair in pairs], model=model, tokenizer=tokenizer, heads=_HEADS
    )
    entrants = {n: partial(ours, controls=n) for n in (0, _CONTROLS)}
    times = race({"peer": one_at_a_time, **{str(n): work for n, work in entrants.items()}}, repeats)
    yield f"one sentence at a time, one pass over {len(pairs)} pairs: {times['peer']:.2f} s"
    for controls in entrants:
        taken, passes = times[str(controls)], controls + 2
        ratio = passes * times["peer"] / taken
        yield f"ablate, {passes} passes: {taken:.2f} s, {ratio:.2f} times as fast"
    yield from each_head(repeats)


def each_head(repeats: int) -> Iterator[str]:
    """The whole of `ablate --each` on a loaded model, in passes of two kinds. It runs once."""
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    from spacy_attn_deps import ablate
    from spacy_attn_deps.causal.likelihood import PairScorer
    from spacy_attn_deps.causal.pairs import load_pairs
    from spacy_attn_deps.models.language_model import LanguageModel
    from spacy_attn_deps.models.reference import ModelRef

    model = AutoModelForCausalLM.from_pretrained(_MODEL)
    tokenizer = AutoTokenizer.from_pretrained(_MODEL, pad_token="<|endoftext|>")
    pairs = load_pairs("blimp", only=["subject_verb_agreement"], limit=8).pairs
    texts = sorted((tokenizer.bos_token + text for pair in pairs for text in pair[:2]), key=len)

    @torch.inference_mode()
    def in_batches() -> None:
        for start in range(0, len(texts), _SENTENCES_AT_ONCE):
            part = texts[start : start + _SENTENCES_AT_ONCE]
            batch = tokenizer(part, padding=True, return_tensors="pt")
            model(**batch).logits[:, :-1].log_softmax(-1).gather(2, batch.input_ids[:, 1:, None])

    scorer = PairScorer(LanguageModel(ModelRef(model, tokenizer=tokenizer)), pairs)
    times = race({"transformers in batches": in_batches, "our own": scorer.whole}, repeats)
    given = [pair[:3] for pair in pairs]
    taken = seconds(partial(ablate, given, model=model, tokenizer=tokenizer, each=True))
    yield f"ablate --each, 144 heads on {len(pairs)} pairs: {taken:.1f} s"
    for name, one in times.items():
        yield f"  one plain pass, {name}: {one:.2f} s, so {taken / one:.0f} passes"
