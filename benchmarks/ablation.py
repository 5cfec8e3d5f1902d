"""`ablate` on GPT-2, against scoring one sentence at a time with transformers."""

from collections.abc import Iterator
from functools import partial

from .timing import race

_MODEL, _HEADS, _CONTROLS = "openai-community/gpt2", ["4-11", "7-4", "10-5"], 2


def ablation(repeats: int) -> Iterator[str]:
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    from spacy_attn_deps import ablate
    from spacy_attn_deps.corpus.pairs import load_pairs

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
