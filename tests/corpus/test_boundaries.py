import pytest
import spacy
from spacy.pipeline import Sentencizer
from spacy.tokens import Doc

import spacy_attn_deps as ad
from spacy_attn_deps.corpus.boundaries import sentences_of
from spacy_attn_deps.corpus.docs import sentence_from_span

from ..helpers import CASES, conllu, own_pipeline, rows_of, texts_of, udvalidate

SENTENCES = [
    ("en", 'The shop was shut. |"Come back," said a sign. |(It was Sunday.) |We left.'),
    ("en", "Results\n\n|The cat sat."),
    ("en", '"Why?" he asked. |It is shown in Fig. 3 and weighs approx. ten grams.'),
    ("en", "the dog ran. |it sat."),
    ("de", "Er ging. |„Komm her.“ |»Nein.« |Sie blieb."),
    ("fr", "Il part. |« Viens ici. » |Elle reste."),
    ("fr", "« Est-ce vrai ? » demande-t-il. |Elle reste."),
    ("en", "All came, incl. Jonathan. |ask the dept. about it."),
    ("es", "Se fue. |¿Adónde? |¡Vuelve!"),
    ("zh", "他走了。|「回来吧。」|她说。"),
    ("hy", "Այսօր ցուրտ է։ |Մենք տանն ենք։"),
    ("el", "Πού είναι το κλειδί; |Το άφησα στο τραπέζι."),
    ("fi", "Hän tuli 3. kesäkuuta kotiin."),
]


@pytest.fixture(scope="module")
def nlp(tiny):
    return own_pipeline(tiny())


@pytest.mark.parametrize("lang, text", SENTENCES)
def test_the_component_and_the_command_cut_alike(nlp, lang, text):
    expected, text = [part.strip() for part in text.split("|")], text.replace("|", "")
    assert [sentence.text.strip() for sentence in nlp(spacy.blank(lang)(text)).sents] == expected
    assert texts_of(ad.parse(text, pipeline=nlp, lang=lang)) == expected


def test_undecided_tokens_are_decided(nlp):
    doc = nlp.make_doc("It ran and it sat. We left. We came back.")
    doc[2].is_sent_start, doc[9].is_sent_start = True, False
    assert [sentence.start for sentence in nlp(doc).sents] == [0, 2, 6]
    joined = Doc.from_docs([nlp.make_doc("It ran. It sat."), nlp.make_doc("We left. We came.")])
    assert len(list(nlp(joined).sents)) == 4


def test_the_rules_find_more_of_puds_sentences_than_the_sentencizer(pud):
    gold = texts_of(pud.read_text())
    doc = spacy.blank("en")(" ".join(gold))
    ours, theirs = sentences_of(doc), list(Sentencizer()(doc).sents)
    found = [len(set(gold) & {span.text for span in spans}) for spans in (ours, theirs)]
    assert found[0] > 980 > found[1]


def test_an_emoji_is_one_word(nlp):
    output = ad.parse((CASES / "emoji.txt").read_text() + "👩‍👩‍👧 👍🏽", pipeline=nlp)
    assert [row[1] for row in rows_of(output) if not row[1].isascii()] == ["❤️", "👩‍👩‍👧", "👍🏽"]


def test_joined_outputs_keep_ids_apart_and_paragraphs(nlp, tmp_path):
    joined = ad.parse("It ran. It sat.\n\nThe end.", pipeline=nlp) + ad.parse(
        "We go.", pipeline=nlp
    )
    ids = [line for line in joined.split("\n") if line.startswith("# sent_id")]
    assert len(set(ids)) == 4 and joined.count("# newpar") == 3
    (tmp_path / "joined.conllu").write_text(joined)
    assert udvalidate(tmp_path / "joined.conllu", level=1)


def test_a_tokenizers_readings_are_no_features(nlp):
    doc = Doc(nlp.vocab, ["犬"], morphs=["Reading=イヌ|Inflection=五段;終止形"])
    assert sentence_from_span(doc[:], "").column(5) == ["_"]


def test_reordered_sentences_say_where_they_came_from(fitted, sample, tmp_path):
    blocks = [conllu(" ".join(f"{w}/_/_" for w in s.words)) for s in sample.sentences[:9]]
    starts = [f"# newdoc id = d{n // 3}\n" * (n % 3 == 0) + f"# sent_id = {n}\n" for n in range(9)]
    (tmp_path / "a.conllu").write_text("".join(map(str.__add__, starts, blocks)))
    output, order = ad.parse(tmp_path / "a.conllu", pipeline=fitted, least_certain_first=True), []
    comments = {}
    for block in output.split("\n\n")[:-1]:
        comments |= dict(line[2:].split(" = ") for line in block.split("\n") if line[0] == "#")
        order.append(int(comments["sent_id"]))
        assert comments["newdoc id"] == comments["source_doc"] == f"d{order[-1] // 3}"
        assert int(comments["source_position"]) == order[-1] + 1
    assert order != sorted(order)
