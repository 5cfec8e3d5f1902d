import json
import os
import pickle
import shutil
import sys

import pytest
import spacy
from spacy.tokens import Doc, DocBin

from spacy_attn_deps import DataError, ModelError, StaleError

from ..helpers import REPOSITORY, heads_of, own_pipeline, python, spacy_cli, upstream_pipeline

TEXT = "The old dog chased a cat.  It got away."


@pytest.fixture(scope="module")
def nlp(tiny):
    return own_pipeline(tiny(), keep_attention=True)


def summary(doc):
    arcs = [(t._.attn_max_weight, t._.attn_mst_weight) for t in doc]
    matrices = [sentence._.attn_matrix.tolist() for sentence in doc.sents]
    return heads_of(doc), heads_of(doc, "attn_max_head"), arcs, matrices


def test_attributes_survive_storage(nlp):
    doc = nlp(TEXT)
    stored = DocBin(docs=[doc], store_user_data=True).to_bytes()
    for copy in (
        next(DocBin().from_bytes(stored).get_docs(nlp.vocab)),
        Doc(nlp.vocab).from_bytes(doc.to_bytes()),
        pickle.loads(pickle.dumps(doc)),
        doc.copy(),
    ):
        assert summary(copy) == summary(doc)


def test_attributes_survive_joining_and_cutting(nlp):
    first, second = nlp("A dog ran."), nlp(TEXT)
    joined = Doc.from_docs([first, nlp.make_doc("Not read"), second])
    moved = [None if head is None else head + 6 for head in heads_of(second)]
    assert heads_of(joined) == [*heads_of(first), None, None, *moved]
    assert summary(joined[6:].as_doc(copy_user_data=True)) == summary(second)


def test_after_a_merge_an_attribute_is_right_or_stale(nlp):
    doc = nlp(TEXT)
    before = {t.idx: t._.attn_mst_head.idx for t in doc if not t.is_space}
    merged = {doc[1].idx, doc[2].idx}
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[1:3])
    for token in (token for token in doc if not token.is_space):
        if merged & {token.idx, before[token.idx]}:
            with pytest.raises(StaleError, match="Run the component"):
                token._.get("attn_mst_head")
        else:
            assert token._.attn_mst_head.idx == before[token.idx]
    with pytest.raises(StaleError):
        next(doc.sents)._.get("attn_matrix")
    assert heads_of(nlp(doc))[1] is not None


def test_both_halves_of_a_split_are_stale(nlp):
    doc = nlp(TEXT)
    with doc.retokenize() as retokenizer:
        retokenizer.split(doc[3], ["chas", "ed"], heads=[(doc[3], 0)] * 2)
    for token in doc[3:5]:
        with pytest.raises(StaleError):
            token._.get("attn_max_weight")


def test_a_saved_pipeline_needs_nothing_else(tiny, tmp_path):
    model = shutil.copytree(tiny(), tmp_path / "model")
    nlp = own_pipeline(str(model), heads=None)
    nlp.to_disk(tmp_path / "saved")  # before any use
    expected, data = heads_of(nlp(TEXT)), nlp.to_bytes()
    shutil.rmtree(model)
    loaded = spacy.load(tmp_path / "saved")
    loaded.to_disk(tmp_path / "saved")  # over the files that it was read from
    for copy in (
        loaded,
        spacy.load(tmp_path / "saved"),
        spacy.util.load_model_from_config(nlp.config).from_bytes(data),
        pickle.loads(pickle.dumps(nlp)),
    ):
        assert heads_of(copy(TEXT)) == expected


def test_overrides_at_load(nlp, tiny, tmp_path):
    nlp.to_disk(tmp_path)
    other = spacy.load(tmp_path, config={"components.attn_deps.heads": ["0-0"]})
    assert heads_of(other(TEXT)) == heads_of(own_pipeline(tiny(), heads=["0-0"])(TEXT))
    with pytest.raises(ModelError, match="was saved with"):
        spacy.load(tmp_path, config={"components.attn_deps.model.name": tiny("gpt2")})


def test_newer_formats_are_refused(nlp, tmp_path):
    nlp.to_disk(tmp_path)
    state = tmp_path / "attn_deps" / "state.json"
    state.write_text(json.dumps({**json.loads(state.read_text()), "version": 99}))
    with pytest.raises(DataError, match="Upgrade"):
        spacy.load(tmp_path)
    doc = nlp(TEXT)
    doc.user_data = {k: (99, *v[1:]) for k, v in doc.user_data.items() if "record" in k[1]}
    with pytest.raises(DataError, match="Upgrade"):
        heads_of(doc)


def test_a_package_works_offline(nlp, tmp_path):
    nlp.to_disk(tmp_path / "saved")
    spacy_cli("package", tmp_path / "saved", tmp_path, "--name=toy", "--build=none")
    (package,) = tmp_path.glob("en_toy-*")
    assert "spacy-attn-deps" in (package / "meta.json").read_text().replace("_", "-")
    shutil.copy(package / "meta.json", package / "en_toy")  # as its setup.py does
    script = f"import en_toy; print(en_toy.load()({TEXT!r})[0]._.attn_mst_head.i)"
    result = python("-c", script, cwd=package, env={**os.environ, "HF_HUB_OFFLINE": "1"})
    assert int(result.stdout) == heads_of(nlp(TEXT))[0]


@pytest.mark.parametrize("name", ["own", "upstream"])
def test_the_configs_assemble(tiny, tmp_path, name):
    config = REPOSITORY / "configs" / f"{name}.cfg"
    spacy_cli("assemble", config, tmp_path, "--paths.model", tiny())
    doc = spacy.load(tmp_path)(TEXT)
    assert heads_of(doc) == heads_of(own_pipeline(tiny(), heads=None)(TEXT))
    assert len(doc.to_bytes()) < 4000  # no attention is kept


_MULTIPROCESSING = """
import multiprocessing, sys, spacy, torch
if __name__ == "__main__":
    multiprocessing.set_start_method(sys.argv[1])
    torch.ones(2000, 2000).sum()  # starts the thread pool that a forked child must not wait for
    nlp = spacy.load(sys.argv[2])
    texts = ["the dog ran far " * n for n in range(9)] * 8
    def read(docs):
        return [[(t._.attn_mst_head.i, t._.own_mst_head.i) for t in doc] for doc in docs]
    alone = read(nlp.pipe(texts))
    print(alone == read(nlp.pipe(texts, n_process=2, batch_size=36)))
"""


@pytest.mark.parametrize("method", ["spawn"] if sys.platform == "win32" else ["fork", "spawn"])
def test_two_processes_on_a_used_pipeline(tiny, tmp_path, method):
    nlp = upstream_pipeline(tiny())
    settings = {"model": {"name": tiny("gpt2")}, "source": "own", "prefix": "own"}
    nlp.add_pipe("attn_deps", "own", config=settings)
    nlp.to_disk(tmp_path / "saved")
    (tmp_path / "script.py").write_text(_MULTIPROCESSING)
    assert python(tmp_path / "script.py", method, tmp_path / "saved").stdout == "True\n"
