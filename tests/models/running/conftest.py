"""Tiny models that stand in for large ones."""

import functools
import shutil

import pytest
import torch
import transformers as hf

from spacy_attn_deps.models.request import passages_of

from ...tiny_models import save_tiny_model
from .helpers import KINDS, by_transformers


@pytest.fixture(scope="session")
def saved(tmp_path_factory):
    """Gives the folder of a tiny model in bfloat16."""

    @functools.cache
    def folder(family, shard="1GB"):
        path, kind = tmp_path_factory.mktemp(family), KINDS.get(family, hf.AutoModel)
        model = kind.from_pretrained(save_tiny_model(path, family, auto_class=kind))
        model.bfloat16()
        (path / "model.safetensors").unlink()
        model.save_pretrained(path, max_shard_size=shard)
        return str(path)

    return folder


@pytest.fixture(scope="session")
def passages(sample):
    return passages_of([s for s in sample.sentences if len(s) <= 10][:8])


@pytest.fixture(scope="session")
def reference(saved, passages):
    """Gives transformers' own attention for a family's model."""
    return functools.cache(lambda family: by_transformers(saved(family), passages))


@pytest.fixture(scope="session")
def in_float32(saved, tmp_path_factory):
    """Gives the folder of a family's bfloat16 weights, saved as float32."""

    @functools.cache
    def folder(family):
        place = shutil.copytree(saved(family), tmp_path_factory.mktemp(family) / "float32")
        kind = KINDS.get(family, hf.AutoModel)
        kind.from_pretrained(saved(family), dtype=torch.float32).save_pretrained(place)
        return place

    return folder
