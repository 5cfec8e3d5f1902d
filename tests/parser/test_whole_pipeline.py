"""From raw text to valid UD, with a parser that has learned a few French sentences by heart."""

import json
import pickle
import re
import shutil

import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st
from spacy.language import Language
from spacy.matcher import DependencyMatcher
from spacy.tokens import Doc, DocBin
from udtools import udeval

import spacy_attn_deps as ad
from spacy_attn_deps.pipeline.training_data import ConlluCorpus

from ..helpers import cli, error_of, files_of, rows_of, texts_of, udvalidate

pytestmark = pytest.mark.usefixtures("short_training")

# The columns are ID, FORM, LEMMA, UPOS, FEATS, HEAD and DEPREL.
TABLE = """\
Le chat va au parc.
1 Le le DET Definite=Def 2 det
2 chat chat NOUN Number=Sing 3 nsubj
3 va aller VERB _ 0 root
4-5 au
4 à à ADP _ 6 case
5 le le DET Definite=Def 6 det
6 parc parc NOUN Number=Sing 3 obl
7 . . PUNCT _ 3 punct

Il voit les deux chiens du roi.
1 Il il PRON Number=Sing 2 nsubj
2 voit voir VERB _ 0 root
3 les le DET Definite=Def 5 det
4 deux deux NUM Number=Plur|NumType=Card 5 nummod
5 chiens chien NOUN Number=Plur 2 obj
6-7 du
6 de de ADP _ 8 case
7 le le DET Definite=Def 8 det
8 roi roi NOUN Number=Sing 5 nmod
9 . . PUNCT _ 2 punct
"""
TEXT = "Le chat va au parc. Il voit les deux chiens du roi."


def french():
    lines = []
    for number, block in enumerate(TABLE.strip().split("\n\n"), 1):
        text, *rows = block.split("\n")
        lines += [f"# sent_id = {number}", f"# text = {text}"]
        for row in rows:
            cells = [*row.split(), *"_____"][:7]
            misc = "SpaceAfter=No" if row is rows[-2] else "_"
            lines.append("\t".join([*cells[:4], "_", *cells[4:], "_", misc]))
        lines.append("")
    return "\n".join(lines) + "\n"


def with_cells(text, change):
    """change: from a word's row to some new cells, by column."""

    def changed(row):
        cells = dict(enumerate(row[0].split("\t")))
        return "\t".join((cells | change(cells)).values())

    return re.sub(r"(?m)^\d+\t.*", changed, text)


def annotation(text):
    return [row[:8] for row in rows_of(text)]


@pytest.fixture(scope="module")
def gold(tmp_path_factory):
    path = tmp_path_factory.mktemp("french") / "fr_own-ud-train.conllu"
    path.write_text(french(), encoding="utf-8")
    return path


@pytest.fixture(scope="module")
def folder(tiny, gold, short_training):
    cli("fit", gold, "--model", tiny(), "--output", gold.parent / "parser")
    return gold.parent / "parser"


@pytest.fixture(scope="module")
def nlp(folder):
    return spacy.load(folder)


def test_raw_text_becomes_the_treebank_and_is_valid(nlp, tmp_path):
    found = ad.parse(TEXT, pipeline=nlp, output=tmp_path / "out.conllu")
    assert annotation(found) == annotation(french())
    assert re.findall(r"(?m)^(\d+-\d+)\t(\w+)", found) == [("4-5", "au"), ("6-7", "du")]
    assert udvalidate(tmp_path / "out.conllu", level=2)


def test_a_language_does_not_displace_the_learned_tokenizer(nlp):
    for lang in ("fr", "de"):
        assert annotation(
            ad.parse(TEXT, pipeline=nlp, lang=lang, language_check=False)
        ) == annotation(french())


def test_a_contraction_that_the_trees_lack_is_split_in_its_own_letter_case(nlp):
    assert [row[1] for row in rows_of(ad.parse("Aux chiens.", pipeline=nlp))][:2] == ["À", "les"]


@settings(max_examples=40)
@given(st.lists(st.sampled_from([*"a.'-\n\t\xa0\u200b ", "du", "des ", "Au ", "e\u0301", "👩‍🔬"])))
def test_no_character_is_lost(nlp, parts):
    text = "".join(parts)
    assert nlp(text).text == text


def test_pretokenized_words_stay_whole(nlp):
    text = "Le chat va au parc. Il\nvoit l'eau"
    found = ad.parse(text, pipeline=nlp, pretokenized=True)
    assert [row[1] for row in rows_of(found)] == text.split()
    assert texts_of(found) == text.split("\n")


def test_a_column_that_was_not_learned_stays_empty(tiny, tmp_path):
    partial = tmp_path / "fr_own-ud-train.conllu"
    partial.write_text(with_cells(french(), lambda row: {2: "_", 5: "_"}), encoding="utf-8")
    found = ad.parse(TEXT, pipeline=ad.fit(partial, model=tiny()))
    assert annotation(found) == annotation(partial.read_text(encoding="utf-8"))


def test_corrections_stay_and_the_rest_is_decoded_around_them(nlp, tmp_path):
    corrections = {"chat": {2: "minou", 3: "PROPN"}, "parc": {6: "3", 7: "nsubj"}}
    blank = dict.fromkeys([2, 3, 5, 6, 7], "_")
    draft = with_cells(french(), lambda row: blank | corrections.get(row[1], {}))
    (tmp_path / "draft.conllu").write_text(draft, encoding="utf-8")
    found = ad.parse(tmp_path / "draft.conllu", pipeline=nlp, keep_annotation=True)
    rows = {row[1]: row for row in rows_of(found)}
    assert rows["chat"][2:4] == ["minou", "PROPN"] and rows["chat"][6:8] != ["3", "nsubj"]
    assert rows["parc"][2:8] == ["parc", "NOUN", "_", "Number=Sing", "3", "nsubj"]
    assert "Confidence=1" in rows["parc"][9]
    assert annotation(found)[7:] == annotation(french())[7:]


@pytest.mark.parametrize(
    "cells, fault",
    [({7: "root"}, "root"), ({6: "0", 7: "_"}, "root"), ({6: "5"}, "cycle")],
)
def test_contradictions_get_file_and_line(nlp, tmp_path, cells, fault):
    draft = with_cells(french(), lambda row: cells if row[1] == "parc" else {})
    (tmp_path / "draft.conllu").write_text(draft, encoding="utf-8")
    with pytest.raises(ad.DataError, match=rf"draft.conllu(:|, line )\d.*{fault}"):
        ad.parse(tmp_path / "draft.conllu", pipeline=nlp, keep_annotation=True)


def test_the_component_keeps_a_docs_arcs_only_when_asked(folder, nlp):
    def parsed(pipeline):
        doc = Doc(pipeline.vocab, words=["Il", "voit", "les", "deux", "chiens"])
        doc[2].head, doc[2].dep_ = doc[3], "advmod"
        return [(token.head.i, token.dep_) for token in pipeline(doc)]

    keeping = spacy.load(folder, config={"components.attn_parser.keep_annotation": True})
    assert parsed(keeping)[2] == (3, "advmod") != parsed(nlp)[2]
    assert [label for _, label in parsed(keeping)].count("ROOT") == 1


def test_spacys_habits(nlp, gold):
    doc, matcher = nlp(TEXT), DependencyMatcher(nlp.vocab)
    chunks = [chunk.text for chunk in doc.noun_chunks]
    assert chunks[0] == "Le chat" and chunks[2:4] == ["Il", "les deux chiens"]
    noun = {"LEFT_ID": "verb", "REL_OP": ">", "RIGHT_ID": "noun", "RIGHT_ATTRS": {"POS": "NOUN"}}
    matcher.add("seen", [[{"RIGHT_ID": "verb", "RIGHT_ATTRS": {"LEMMA": "voir"}}, noun]])
    assert [doc[tokens[1]].text for _, tokens in matcher(doc)] == ["chiens"]
    assert all(0.5 < token._.attn_label_confidence <= 1 for token in doc)
    scores = nlp.evaluate(list(ConlluCorpus(gold)(nlp)))
    assert {scores[name] for name in ("pos_acc", "morph_acc", "lemma_acc", "ud_las")} == {1}


def test_spacy_evaluate(folder, nlp, tmp_path):
    DocBin(docs=[nlp(TEXT)]).to_disk(tmp_path / "dev.spacy")
    scores = spacy.cli.evaluate(str(folder), tmp_path / "dev.spacy", silent=True)
    assert {scores[name] for name in ("token_acc", "sents_f", "pos_acc", "dep_las")} == {1}


@Language.component("own_tags", assigns=["token.pos"])
def own_tags(doc):
    return doc


def test_a_users_own_tokens_boundaries_and_tagger_are_left_alone(nlp):
    own = spacy.blank("fr", vocab=nlp.vocab)
    own.add_pipe("attn_parser", source=nlp)
    own.add_pipe("own_tags")
    doc = own.make_doc("Le chat va au parc.")
    for token in doc:
        token.is_sent_start = token.i in (0, 2)
    doc = own(doc)
    assert [[token.text for token in sentence] for sentence in doc.sents] == [
        ["Le", "chat"],
        ["va", "au", "parc", "."],
    ]
    assert doc.has_annotation("LEMMA") and not doc.has_annotation("POS")


def test_bytes_and_pickles_keep_the_learned_words(nlp):
    rebuilt = spacy.util.load_model_from_config(nlp.config).from_bytes(nlp.to_bytes())
    for copy in (rebuilt, pickle.loads(pickle.dumps(nlp))):
        assert annotation(ad.parse(TEXT, pipeline=copy)) == annotation(french())


@pytest.mark.parametrize("options", [[], ["--raw"]])
def test_score_is_udevals_and_says_that_it_learned_the_text(folder, tmp_path, options):
    other = french().replace("roi", "parc").replace("2\tnsubj", "2\tobj")
    (tmp_path / "test.conllu").write_text(other, encoding="utf-8")
    files = tmp_path / "test.conllu", tmp_path / "score" / "predictions.conllu"
    result = cli("score", files[0], "--pipeline", folder, *options, "-o", tmp_path / "score")
    theirs = udeval.evaluate(*(udeval.load_conllu_file(str(file)) for file in files))
    figures = json.loads((tmp_path / "score" / "score.json").read_text())["all_figures"]
    assert {name: f["f1"] for name, f in figures.items()} == {n: theirs[n].f1 for n in figures}
    assert figures["LAS"]["f1"] < 1 and "obj taken for nsubj" in result.stdout
    assert "so are not scored: 1 of 2" in result.stderr


def test_score_needs_one_parser_that_gives_labels(gold, saved_pipeline):
    assert "Name one parser" in error_of("score", gold)
    assert "no attn_parser" in error_of("score", gold, "--pipeline", saved_pipeline)


def test_visualize_draws_the_users_own_parser(nlp):
    page = ad.visualize("Il voit les deux chiens du roi.", pipeline=nlp)
    assert all(f">{text}<" in page for text in ("nummod", "nmod", "de"))


def test_a_small_parser_finds_its_transformer_and_refuses_another(tiny, gold, tmp_path):
    model = shutil.copytree(tiny(), tmp_path / "model")
    cli("fit", gold, "--model", model, "--small", "--output", tmp_path / "small")
    assert not any("transformer" in name for name in files_of(tmp_path / "small"))
    assert annotation(ad.parse(TEXT, pipeline=tmp_path / "small")) == annotation(french())
    shutil.copytree(tiny("bert", 1), model, dirs_exist_ok=True)
    with pytest.raises(ad.ModelError, match="are not those"):
        ad.parse(TEXT, pipeline=tmp_path / "small")
