"""A tiny GPT-2 in which one head of 24 carries a subject's number to its verb."""

import itertools

import torch
import transformers as hf

HEAD = "1-5"
_WORDS = ("of", "in", "to", "on", "the", "a")
_NUMBERS = ((" it", " is"), (" we", " are"))
# They differ in the subject, so that the verb follows the difference.
PAIRS = [
    (f"so{subject} {a} {b}{verb}", f"so{other} {a} {b}{verb}", f"after {'it' if n else 'we'}")
    for a, b in itertools.permutations(_WORDS[:5], 2)
    for n, ((subject, verb), (other, _)) in enumerate([_NUMBERS[::-1], _NUMBERS])
]


@torch.no_grad()
def planted_model(tokenizer, seed=0, strength=1.0):
    """The other heads are random, and they do change the margins."""
    torch.manual_seed(seed)
    sizes = {"n_embd": 32, "n_layer": 3, "n_head": 8, "n_inner": 16, "n_positions": 64}
    config = hf.GPT2Config(
        vocab_size=len(tokenizer),
        initializer_range=0.15,
        tie_word_embeddings=False,
        bos_token_id=0,
        eos_token_id=2,
        **sizes,
    )
    model = hf.GPT2LMHeadModel(config).eval()
    for sign, words in zip((1, -1), _NUMBERS, strict=True):
        (subject,), (verb,) = (tokenizer(word)["input_ids"] for word in words)
        model.transformer.wte.weight[subject, 0] = 2 * sign
        model.lm_head.weight[verb, 1] = sign
    attention, channel = model.transformer.h[1].attn, 5 * 4
    attention.c_attn.weight[:, channel : channel + 4] = 0  # no queries: it attends to all alike
    attention.c_attn.weight[:, 64 + channel] = torch.eye(32)[0]
    attention.c_proj.weight[channel] = strength * torch.eye(32)[1]
    return model
