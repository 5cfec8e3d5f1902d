"""What the tests of large models share."""

import numpy as np
import pytest
import torch
import transformers as hf

from spacy_attn_deps.models.request import Request

KINDS = {
    "bert": hf.AutoModelForMaskedLM,
    "gpt2": hf.AutoModelForCausalLM,
    "llama": hf.AutoModelForCausalLM,
}
CAP = "30kB"  # holds one layer of a tiny model in float32, and not all of it in any type
PAIRS = [("the dog has run", "the dog have run"), ("we saw it", "us saw it")]
each_family = pytest.mark.parametrize("family", KINDS)


def read(encoder, passages, **options):
    encoder.batch_pieces = 40  # several batches
    found = dict(encoder.read(passages, Request(encoder.grid.all(), **options)))
    return np.concatenate([found[index]["mean"].weights.ravel() for index in range(len(found))])


def by_transformers(folder, passages, model=None):
    """Word-level attention, written out from unbatched calls to the model in float32."""
    options = {"dtype": torch.float32, "attn_implementation": "eager"}
    model = model or hf.AutoModel.from_pretrained(folder, **options)
    tokenizer, found = hf.AutoTokenizer.from_pretrained(folder), []
    start = [] if tokenizer.cls_token else [tokenizer.bos_token_id]
    for passage in passages:
        encoded = tokenizer(passage.text, return_offsets_mapping=True)
        offsets = [(0, 0)] * len(start) + encoded["offset_mapping"]
        with torch.no_grad():
            output = model(torch.tensor([start + encoded["input_ids"]]), output_attentions=True)
        spans = passage.word_spans
        member = np.array([[max(a, s) < min(b, e) for a, b in offsets] for s, e in spans])
        rows, columns = member / member.sum(1)[:, None], member / np.maximum(member.sum(0), 1)
        found.append(rows @ torch.cat(output.attentions, 1)[0].float().numpy() @ columns.T)
    return np.concatenate([weights.ravel() for weights in found])
