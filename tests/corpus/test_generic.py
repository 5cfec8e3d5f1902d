"""Every language code has a pipeline, which needs no further package."""

import pickle
from importlib.metadata import EntryPoint, EntryPoints

import catalogue
import pytest
import spacy
from spacy.language import Language

from spacy_attn_deps.corpus.tokenising import blank_pipeline
from spacy_attn_deps.errors import AttnDepsError


@pytest.mark.parametrize("code, stored", [("cy", "cy"), ("abq", "und")])
def test_a_language_that_spacy_lacks_keeps_its_code(code, stored, tmp_path):
    nlp = blank_pipeline(code)
    nlp.to_disk(tmp_path)
    assert spacy.util.load_config(tmp_path / "config.cfg")["nlp"]["lang"] == stored
    assert spacy.registry.languages.get_entry_point(stored)  # all that a new process has
    for found in (nlp, spacy.load(tmp_path), pickle.loads(pickle.dumps(nlp))):
        doc = found("Mae hi yma, wir.")
        assert found.lang == found.meta["lang"] == doc.lang_ == code
        assert [token.text for token in doc] == ["Mae", "hi", "yma", ",", "wir", "."]


def test_spacy_itself_knows_the_two_letter_codes():
    assert spacy.blank("ka").lang == "ka"
    assert spacy.blank("ug").vocab.writing_system["direction"] == "rtl"


def test_a_full_stop_comes_off_a_word_in_a_script_that_spacy_does_not_list():
    assert [token.text for token in blank_pipeline("ka")("ის წავიდა.")] == ["ის", "წავიდა", "."]


def test_a_language_that_the_user_registers_is_not_hidden(monkeypatch):
    welsh = type("Welsh", (Language,), {"lang": "cy"})
    monkeypatch.setitem(catalogue.REGISTRY, ("spacy", "languages", "cy"), welsh)
    assert type(blank_pipeline("cy")) is welsh


class Welsh(Language):
    lang = "cy"


@pytest.mark.parametrize("step", [1, -1])
def test_another_plugins_language_wins_in_either_order(monkeypatch, step):
    theirs = EntryPoint("cy", f"{__name__}:Welsh", "spacy_languages")
    ours = catalogue.AVAILABLE_ENTRY_POINTS.select(group="spacy_languages")
    monkeypatch.setattr(catalogue, "AVAILABLE_ENTRY_POINTS", EntryPoints([*ours, theirs][::step]))
    assert type(spacy.blank("cy")) is type(blank_pipeline("cy")) is Welsh
    assert spacy.blank("ka").lang == "ka"


def test_norwegian_has_the_rules_of_bokmal(tmp_path):
    blank_pipeline("no").to_disk(tmp_path)
    for nlp in (spacy.blank("no"), blank_pipeline("no"), spacy.load(tmp_path)):
        doc = nlp("Vi så bl.a. elg og rein i jan. i år.")
        assert [token.text for token in doc] == [
            "Vi",
            "så",
            "bl.a.",
            "elg",
            "og",
            "rein",
            "i",
            "jan.",
            "i",
            "år",
            ".",
        ]
        assert nlp.lang == "no" and doc[4].is_stop


@pytest.mark.parametrize(
    "code, text, tokens",
    [
        ("ja", "私は「コーヒー」を飲む。はい", "私 は 「 コーヒー 」 を 飲 む 。 はい"),
        ("ko", "나는 간다.", "나는 간다 ."),
        ("th", "กินข้าว20จาน", "กินข้าว 20 จาน"),
        ("vi", "Tôi đi.", "Tôi đi ."),
    ],
)
def test_no_tokenizer_needs_another_package(code, text, tokens, tmp_path):
    blank_pipeline(code).to_disk(tmp_path)
    nlp = spacy.load(tmp_path)
    assert (nlp.lang, [token.text for token in nlp(text)]) == (code, tokens.split())


def test_what_is_no_code_is_refused():
    with pytest.raises(AttnDepsError, match="'Welsh' is no language code"):
        blank_pipeline("Welsh")
