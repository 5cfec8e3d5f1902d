import functools

import peft
import spacy
import torch

import spacy_attn_deps as ad

TEXT = "the old dog ran far off"


@functools.cache
def _blank():
    return spacy.blank("en")


def weights_of(model, texts=(TEXT,)):
    """The first text's attention. It is given as a Doc, since to build a tokenizer is slow."""
    return next(ad.read_attention([_blank()(text)[:] for text in texts], model=model)).weights


def plain_pipeline(model, **settings):
    """`own_pipeline` without English's exceptions, which take long to build, save and load."""
    nlp = spacy.blank("xx")
    nlp.add_pipe("attn_deps", config={"model": {"name": model}, "heads": ["1-1"], **settings})
    return nlp


def trained(model, config):
    torch.manual_seed(0)
    adapted = peft.get_peft_model(model, config).eval()
    with torch.no_grad():
        for weights in adapted.parameters():
            if weights.requires_grad:
                weights.add_(0.1 * torch.randn_like(weights))
    return adapted
