"""The learned splitter of tokens, words and sentences, which needs no transformer."""

import json
import tracemalloc
from unicodedata import normalize

import numpy as np
import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st

from spacy_attn_deps.about import DATA_DIR
from spacy_attn_deps.corpus.docs import annotated_sentences
from spacy_attn_deps.corpus.sentence import Sentence
from spacy_attn_deps.parser.component.tokenizer import LearnedTokenizer, use_segmenter
from spacy_attn_deps.parser.segmenting import linear
from spacy_attn_deps.parser.segmenting.examples import BoundaryExample, subsample
from spacy_attn_deps.parser.segmenting.expansions import (
    Expansion,
    expand,
    learn_expansions,
    unsplit,
)
from spacy_attn_deps.parser.segmenting.features import places_in, shape_of
from spacy_attn_deps.parser.segmenting.linear import (
    BinaryClassifier,
    Instance,
    TrainingSet,
    train_classifier,
)
from spacy_attn_deps.parser.segmenting.patterns import Patterns, learn_patterns
from spacy_attn_deps.parser.segmenting.segmenter import Segmenter, pack_segmenter, unpack_segmenter
from spacy_attn_deps.parser.segmenting.training import learn_segmenter
from spacy_attn_deps.parser.weights import read_parser

from ..helpers import CASES

ENGLISH = spacy.blank("en")
NOUNS = ["dog", "cat", "bird", "horse", "sheep", "goat", "fish", "mouse"]


def sentence(text):
    """`du=de+le` is a multiword token, `/` gives a tag, `_` a space and a final `~` none after."""
    rows, count = [], 0
    for token in text.split(" "):
        misc = "SpaceAfter=No" if token.endswith("~") else "_"
        token, _, tag = token.removesuffix("~").replace("_", " ").partition("/")
        form, _, parts = token.partition("=")
        words = parts.split("+") if parts else [form]
        if parts:
            rows.append([f"{count + 1}-{count + len(words)}", form, *"_______", misc])
        for word in words:
            count += 1
            rows.append([str(count), word, "_", tag or "_", *"_____", "_" if parts else misc])
    return Sentence.from_rows(rows, (), "a test")


def learned(pattern, start=None, lang="en"):
    texts = [pattern.format(noun=noun, n=n) for n, noun in enumerate(NOUNS * 3, 10)]
    return learn_segmenter(list(map(sentence, texts)), lang, ENGLISH.tokenizer, start)


def split(segmenter, text):
    """Each sentence's tokens, with a plus between the words of one token."""
    found = segmenter.sentences(ENGLISH.tokenizer(text))
    return [["+".join(placed.token.words) for placed in tokens] for tokens in found]


@pytest.fixture(scope="module")
def thorough():
    return learned("The {noun}-like {noun} can't=ca+n't pay {n}_000 du=de+le~ ;")


def test_an_untrained_segmenter_follows_spacy_and_the_rules():
    assert split(Segmenter("en"), "A well-fed dog ran. It didn't\n\nstop") == [
        ["A", "well", "-", "fed", "dog", "ran", "."],
        ["It", "did", "n't"],
        ["stop"],
    ]


def test_a_treebank_that_agrees_with_the_rules_changes_nothing():
    segmenter = learned("The {noun} ran~ .")
    assert not any([segmenter.cuts, segmenter.inner, segmenter.joins, segmenter.ends])
    assert segmenter.expansions == {}


def test_it_learns_to_keep_a_hyphen_within_a_word():
    segmenter = learned("A {noun}-like toy ran~ .")
    assert split(segmenter, "A wolf-like toy ran, too.") == [
        ["A", "wolf-like", "toy", "ran", ",", "too", "."]
    ]


def test_it_learns_a_cut_that_spacy_does_not_make():
    segmenter = learned("The {noun}~ que ran~ .")
    assert split(segmenter, "The wolfque ran.") == [["The", "wolf", "que", "ran", "."]]


def test_it_learns_that_a_cut_is_within_a_token():
    segmenter = learned("The {noun} can't=ca+n't run~ .")
    assert split(segmenter, "It won't run.") == [["It", "wo+n't", "run", "."]]


def test_it_learns_a_space_within_a_word_but_joins_no_lines():
    segmenter = learned("The {noun} ate {n}_000 seeds~ .")
    assert split(segmenter, "It ate 77 000 seeds.") == [["It", "ate", "77 000", "seeds", "."]]
    assert split(segmenter, "It ate 77\n000 seeds.") == [["It", "ate", "77", "000", "seeds", "."]]


def test_it_learns_where_sentences_end():
    segmenter = learned("the {noun} ran~ ;")
    assert split(segmenter, "the wolf ran; the fox ran;") == [
        ["the", "wolf", "ran", ";"],
        ["the", "fox", "ran", ";"],
    ]


@pytest.mark.parametrize("lang, first", [("en", "wolf-like"), ("de", "wolf")])
def test_only_a_start_of_the_same_language_is_kept(lang, first):
    segmenter = learned("The {noun} ran~ .", learned("A {noun}-like toy ran~ ."), lang)
    assert split(segmenter, "A wolf-like toy ran.")[0][1] == first


@pytest.mark.parametrize(
    "form, words", [("du", ["de", "le"]), ("Du", ["De", "le"]), ("DU", ["DE", "LE"])]
)
def test_an_expansion_takes_the_letter_case_of_its_token(form, words):
    assert expand(form, {"du": Expansion(("de", "le"))}).words == words


def test_one_contraction_brings_the_others_of_its_language():
    assert learn_expansions([sentence("du=de+le pain")], "fr", {})["aux"].words == ("à", "les")
    assert learn_expansions([sentence("du pain")], "fr", {}) == {}


def test_a_token_that_is_also_a_word_is_told_by_its_tag():
    trees = [sentence("dal=da+il/ADP mare/NOUN"), sentence("dal/NOUN rosso/ADJ")]
    assert learn_expansions(trees, "xx", {}) == {"dal": Expansion(("da", "il"), "ADP", "NOUN")}
    assert unsplit(trees[0]).words == ("dal", "mare") and unsplit(trees[1]) is None


def test_a_written_character_is_never_cut():
    assert list(places_in("abc")) == [1, 2]
    assert list(places_in("e\u0301a👍🏽")) == [2, 3]


def test_the_features_of_stored_weights_stay_the_same():
    assert (shape_of("Covid-19"), shape_of("Covid-19", 3)) == ("Xx-d", "Xxxx-dd")
    assert Instance.of(True, "xx", ["a", "b"]).features == (769147101, 3037952848)


def test_a_packed_segmenter_splits_as_before(thorough):
    record, arrays = pack_segmenter(thorough)
    again = unpack_segmenter(json.loads(json.dumps(record)), arrays)
    text = "The wolf-like fox can't pay 77 000 du; The end"
    expected = [
        ["The", "wolf-like", "fox", "ca+n't", "pay", "77 000", "de+le", ";"],
        ["The", "end"],
    ]
    assert split(again, text) == split(thorough, text) == expected


@given(
    st.lists(st.sampled_from([*" \n\t;.-—)", "du", "can't", "10", "000", "e\u0301"])).map("".join)
)
def test_a_doc_keeps_its_text(thorough, text):
    assert LearnedTokenizer(ENGLISH, ENGLISH.tokenizer, thorough)(text).text == text


@pytest.fixture(scope="module")
def english():
    nlp = spacy.blank("en")
    use_segmenter(nlp, read_parser(DATA_DIR / "parser-en.safetensors").segmenter)
    return nlp


def cut(nlp, text):
    return " | ".join(" ".join(s.words) for s in annotated_sentences(nlp(text), "a test"))


@pytest.mark.parametrize(
    "text, expected",
    [
        (
            (CASES / "dashes.txt").read_text(),
            "He said “ good luck ” — nothing more . | We met the team ( all six ) — a rare thing .",
        ),
        ("It didn't—“ever”—stop.", "It did n't — “ ever ” — stop ."),
        ('He said "no"--nothing more.', 'He said " no " -- nothing more .'),
        ("We saw [some]–not all–of them.", "We saw [ some ] – not all – of them ."),
        ("We left(quickly)and ran.", "We left ( quickly ) and ran ."),
        ("See http://a.org/b_(cd)ef now.", "See http://a.org/b_(cd)ef now ."),
    ],
)
def test_words_and_marks_that_touch_come_apart(english, text, expected):
    assert english(text).text == text
    assert cut(english, text) == expected


@pytest.mark.parametrize(
    "text",
    [
        (CASES / "abbreviations.txt").read_text(),
        "The govt. said no. We took two tbsp. of it.",
        "All came, incl. Tom and Ann. Ring ext. 12 for more.",
        "Good food. loved it.",
    ],
)
def test_an_abbreviation_ends_no_sentence_though_a_word_may(english, text):
    assert len(list(english(text).sents)) == 2


def test_a_word_that_was_never_seen_spelled_out_is_an_abbreviation():
    careless = [sentence(f"{start} {noun} ran~ .") for noun in NOUNS for start in ("The", "the")]
    segmenter = learn_segmenter(careless * 2, "en", ENGLISH.tokenizer)
    assert len(split(segmenter, "The dog ran. the cat ran.")) == 2
    assert len(split(segmenter, "The dog obit. the cat ran.")) == 1


def test_decomposed_letters_are_cut_as_composed_ones(english):
    text = (CASES / "decomposed.txt").read_text() + "Rene\u0301e's here."
    doc, composed = english(text), english(normalize("NFC", text))
    assert doc.text == text != composed.text
    assert [normalize("NFC", token.text) for token in doc] == [token.text for token in composed]
    assert [s.start for s in doc.sents] == [s.start for s in composed.sents] and doc[5].text == "."
    assert annotated_sentences(doc, "")[-1].rows[0].startswith("1-2\tRene\u0301e's")


def test_a_decomposed_multiword_token_keeps_each_accent_on_its_letter():
    nlp = spacy.blank("xx")
    use_segmenter(nlp, Segmenter("xx", expansions={"às": Expansion(("a", "as"))}))
    assert [token.text for token in nlp("a\u0300s")] == ["a\u0300", "s"]
    assert cut(nlp, "a\u0300s dez") == "a as dez"


def test_a_second_segmenter_replaces_the_first(thorough):
    nlp = spacy.blank("en")
    base = nlp.tokenizer
    use_segmenter(nlp, Segmenter("en"))
    use_segmenter(nlp, thorough)
    assert nlp.tokenizer.base is base and nlp.tokenizer.segmenter is thorough


def test_unseen_hosts_and_clitics_are_split_as_the_seen_ones():
    trees = [f"Ele {verb}-se={verb}+se no guarda-sol~ ." for verb in ("lava", "deita", "senta")]
    nlp = spacy.blank("pt")
    segmenter = learn_segmenter(list(map(sentence, trees)), "pt", nlp.tokenizer)
    use_segmenter(nlp, unpack_segmenter(*pack_segmenter(segmenter)))
    text = (CASES / "enclitics-pt.txt").read_text()
    assert cut(nlp, text) == "O gato esconde se no jardim . | Ela entregou lhe a carta ."
    assert annotated_sentences(nlp(text), "")[0].rows[2].startswith("3-4\tesconde-se\t")
    assert cut(nlp, "Deu-se-lhe o guarda-chuva") == "Deu se lhe o guarda-chuva"


@pytest.mark.parametrize(
    "trees, form, words",
    [
        ("mirándolo=mirando+lo lavándose=lavando+se", "Cantándolo", ("Cantando", "lo")),
        ("mirándolo=mirando+lo", "cantándolo", ("cantándolo",)),
        ("ո՞վ=ով+՞", "ի՞նչ", ("ինչ", "՞")),
        ("lava-se=lava+se um-se dois-se", "deita-se", ("deita-se",)),
    ],
)
def test_a_pattern_needs_examples_and_few_exceptions(trees, form, words):
    assert learn_patterns([sentence(trees)], "xx", Patterns()).words_of(form) == words


def test_a_few_trees_do_not_make_a_homograph_certain():
    start = {"dei": Expansion(("di", "i"), "ADP", "DET")}
    assert learn_expansions([sentence("dei=di+i/ADP cani/NOUN")], "xx", start) == start
    assert learn_expansions([sentence("dei/DET cani/NOUN")], "xx", start) == start


def test_trees_that_split_no_contraction_drop_those_of_the_start():
    start = {form: Expansion(("x", "y")) for form in ("am", "im", "zum")}
    assert learn_expansions([sentence("am Ende im Haus")], "xx", start) == {}


def test_a_sample_of_the_easy_instances_stands_for_all():
    def generate():
        for number in range(10_000):
            yield BoundaryExample(
                "xx", False, number == 0, lambda: Instance(False, (1,)), str(number < 5)
            )
            yield BoundaryExample("dd", False, False, lambda: Instance(False, (2,)))

    _, features, right, shares = subsample(generate, of_every_kind=False).arrays()
    assert len(features) < 2000 and set(features[:, 0]) == {1} and right.sum() == 1
    assert shares.sum() == pytest.approx(10_000, abs=10) and (shares == 1).sum() == 5


def random_instances(count):
    """The rule always says no, and the first feature tells the label."""
    rows, instances = np.random.default_rng(0).integers(1000, 1050, (count, 30)), TrainingSet()
    rows[:, 0] = np.arange(count) % 2
    for row in rows.tolist():
        instances.add(Instance(False, tuple(row)), row[0] == 1)
    return instances


def test_learning_in_blocks_changes_no_weight(monkeypatch):
    start = BinaryClassifier(np.array([1000, 1001], np.uint32), np.array([1, -1], np.float16))
    whole = train_classifier(random_instances(200), 0.3, start)
    monkeypatch.setattr(linear, "_ROWS_AT_ONCE", 7)
    blocked = train_classifier(random_instances(200), 0.3, start)
    assert whole([Instance(False, (0, 1000)), Instance(False, (1, 1000))]) == [False, True]
    assert np.array_equal(blocked.features, whole.features)
    assert np.array_equal(blocked.weights, whole.weights)


def test_learning_takes_a_few_bytes_for_each_feature(monkeypatch):
    monkeypatch.setattr(linear, "_ROWS_AT_ONCE", 500)
    train_classifier(
        random_instances(50), 0.3, BinaryClassifier()
    )  # torch imports its optimizers on first use
    instances = random_instances(20_000)
    tracemalloc.start()
    train_classifier(instances, 0.3, BinaryClassifier())
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 10 * 30 * len(instances)
