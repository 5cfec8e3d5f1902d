"""One parser for several languages. The trees are model-labelled."""

import json
import pickle
from dataclasses import replace

import pytest
import spacy
import torch

import spacy_attn_deps as ad
from spacy_attn_deps.about import DEFAULT_MODEL, MULTILINGUAL_MODEL
from spacy_attn_deps.parser.arcs import transfer
from spacy_attn_deps.parser.shipped import SHIPPED
from spacy_attn_deps.parser.weights import read_parser

from ..helpers import cli, error_of, rows_of

pytestmark = pytest.mark.usefixtures("short_training")
# The same words, so that only the language's code can tell the two apart.
FRENCH = "the/le/DET/Definite=Def/2/det dog/chien/NOUN/_/3/nsubj:pass ran/aller/VERB/_/0/root"
GERMAN = "the/der/DET/Case=Nom/2/det dog/Hund/NOUN/_/3/nsubj ran/laufen/VERB/_/0/root"
HELD_OUT = "go/go/VERB/_/0/root home/home/ADV/_/1/advmod"


def tagged(*sentences):
    return "".join(
        "".join(
            "{}\t{}\t{}\t{}\t_\t{}\t{}\t{}\t_\t_\n".format(number, *word.split("/"))
            for number, word in enumerate(sentence.split(), 1)
        )
        + "\n"
        for sentence in sentences
    )


@pytest.fixture(scope="module")
def folder(tiny, short_training, tmp_path_factory):
    folder = tmp_path_factory.mktemp("languages")
    files = [folder / "fr_a-ud-train.conllu", folder / "de_b-ud-train.conllu"]
    for file, sentence in zip(files, (FRENCH, GERMAN), strict=True):
        file.write_text(tagged(sentence, HELD_OUT))
    options = ["--hold-out", 2, "--weights", folder / "half.safetensors", "-o", folder / "parser"]
    cli("fit", *files, "--model", tiny(), *options)
    return folder


def cells(pipeline, lang):
    rows = rows_of(ad.parse("the dog ran", pipeline=pipeline, lang=lang))
    return " ".join("/".join([*row[1:4], *row[5:8]]) for row in rows)


def test_the_code_chooses_what_is_particular_to_a_language(folder):
    nlp = spacy.load(folder / "parser")
    assert [cells(nlp, "fr"), cells(folder / "parser", "deu")] == [FRENCH, GERMAN]
    other = "the/_/DET/_/2/det dog/_/NOUN/_/3/nsubj ran/_/VERB/_/0/root"
    assert [cells(nlp, "eu"), cells(nlp, None)] == [other, other]
    by_dictionary = "the/the/DET/_/2/det dog/dog/NOUN/_/3/nsubj ran/run/VERB/_/0/root"
    assert cells(nlp, "en") == by_dictionary


def test_the_component_speaks_the_language_of_its_pipeline(folder):
    nlp = spacy.blank("de")
    nlp.add_pipe("attn_parser", source=spacy.load(folder / "parser"))
    assert [token.lemma_ for token in nlp("the dog ran")] == ["der", "Hund", "laufen"]


def test_a_language_stores_only_its_own_part(folder):
    whole = pickle.loads(pickle.dumps(read_parser(folder / "half.safetensors")))
    exact = read_parser(folder / "parser" / "attn_parser" / "scorer.safetensors")
    french = whole.for_language("fr")
    assert list(whole.languages) == ["fr", "de"] and french.learned == whole.learned
    tuned = exact.for_language("fr").scorer.neighbours.weight
    kept, common = ((p.scorer.neighbours.weight - tuned).norm() for p in (french, whole))
    assert 0 < kept < common / 3
    assert torch.equal(french.tagger.read.weight, whole.tagger.read.weight)
    rounded, own = french.tagger.spellings.weight, exact.for_language("fr").tagger.spellings.weight
    assert 0 < (rounded - own).abs().max() < own.abs().max() / 100


@pytest.mark.parametrize("learned, asked", [("no", "nb"), ("nb", "no")])
def test_either_code_finds_bokmal_and_each_language_is_built_once(folder, learned, asked):
    whole = read_parser(folder / "half.safetensors")
    whole = replace(whole, languages={learned: whole.languages["de"]})
    own = whole.for_language(asked)
    assert own.scorer is whole.languages[learned].scorer and own.lang == own.segmenter.lang == asked
    assert whole.for_language(asked) is own and whole.for_language("cy") is whole.for_language("cy")


def test_the_record_lists_each_treebank_and_what_was_held_out_is_scored(folder):
    record = json.loads((folder / "parser" / "fit.json").read_text())
    assert [(part["lang"], part["sentences"]) for part in record["treebanks"]] == [
        ("fr", [0]),
        ("de", [0]),
    ]
    score = ad.score(folder / "fr_a-ud-train.conllu", pipeline=folder / "parser")
    assert score.figures["Words"].gold == 2 and score.manifest["settings"]["lang"] == "fr"


def test_a_start_of_several_languages_gives_one_and_its_licence(
    folder, tiny, tmp_path, monkeypatch
):
    monkeypatch.setitem(SHIPPED, tiny(), folder / "half.safetensors")
    (tmp_path / "new.conllu").write_text(tagged(HELD_OUT))
    options = ["--model", tiny(), "--start", "shipped", "-o", tmp_path / "p"]
    cli("fit", "--lang", "de", tmp_path / "new.conllu", *options)
    assert [token.lemma_ for token in spacy.load(tmp_path / "p")("the dog ran")][1] == "Hund"
    meta = json.loads((tmp_path / "p" / "meta.json").read_text())
    assert meta["license"] == meta["sources"][0]["license"] == "CC BY-SA 4.0"
    assert not json.loads((folder / "parser" / "meta.json").read_text())["license"]


def test_a_language_that_is_in_doubt_is_refused(folder, tmp_path):
    mine = tmp_path / "in_progress.conllu"
    text = "le chat dort sur le canapé pendant que nous mangeons"
    mine.write_text(tagged(" ".join(f"{w}/_/X/_/{n}/dep{n}" for n, w in enumerate(text.split()))))
    output = ["-o", tmp_path / "p"]
    assert "--lang fr" in error_of("fit", mine, "--lang", "de", *output)
    assert "2 languages for 1 treebank" in error_of("fit", mine, "--lang", "fr,de", *output)
    assert "several languages" in error_of("fit", folder, *output)
    assert not (tmp_path / "p").exists()


@pytest.mark.parametrize("component", ["attn_deps", "attn_parser"])
def test_the_language_chooses_a_components_model(component):
    def model(lang, **config):
        nlp = spacy.blank(lang)
        nlp.add_pipe(component, config=config)
        return nlp.config["components"][component]["model"]["name"]

    assert [model("en"), model("fr"), model("cy")] == [DEFAULT_MODEL, *[MULTILINGUAL_MODEL] * 2]
    assert model("fr", model={"name": DEFAULT_MODEL}) == DEFAULT_MODEL


def test_a_start_of_the_same_language_keeps_its_subtypes_and_part_of_its_weights(
    folder, tiny, tmp_path, monkeypatch, set_steps
):
    set_steps(tags=1)
    (tmp_path / "new.conllu").write_text(tagged(HELD_OUT.replace("advmod", "obl:arg")))

    def fit(lang):
        nlp = ad.fit(tmp_path / "new.conllu", model=tiny(), lang=lang, start=folder / "parser")
        return nlp.get_pipe("attn_parser").network

    whole = read_parser(folder / "parser" / "attn_parser" / "scorer.safetensors")
    start, blended = whole.for_language("fr").scorer, fit("fr")
    monkeypatch.setattr(transfer, "_START_SHARE", (0, 0))
    moved = [(s.hidden.weight - start.hidden.weight).norm().item() for s in (blended, fit("fr"))]
    assert moved[0] / moved[1] == pytest.approx(0.65, abs=0.02)
    set_steps(arcs=1)
    assert "nsubj:pass" in blended.labels and "nsubj:pass" not in fit("cy").labels
