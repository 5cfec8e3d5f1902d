"""What the parser's transformer reads."""

import pytest
import transformers as hf
from tokenizers import Tokenizer, models, pre_tokenizers

import spacy_attn_deps as ad
from spacy_attn_deps.models.pieces import cut_pieces
from spacy_attn_deps.models.request import Passage
from spacy_attn_deps.parser.neural.features import FeatureSpec
from spacy_attn_deps.parser.neural.passages import folded_passage


def pieces_by_word(tokenizer, words, own_pieces):
    passage = Passage.from_words(words, [False] * len(words))
    (pieces,) = cut_pieces(tokenizer, [passage], own_pieces=own_pieces)
    tokens, links = tokenizer.convert_ids_to_tokens(pieces.ids), pieces.links
    return [[tokens[i] for i in links.pieces[links.words == word]] for word in range(len(words))]


def test_no_two_words_share_a_piece_and_no_space_is_added_to_chinese():
    entries = ["<unk>", "▁我的", "的书", "▁我", "▁的", "▁", "我", "的", "书"]
    backend = Tokenizer(models.Unigram([(piece, -1.0 - i) for i, piece in enumerate(entries)], 0))
    backend.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer = hf.PreTrainedTokenizerFast(tokenizer_object=backend, unk_token="<unk>")
    natural = pieces_by_word(tokenizer, list("我的书"), False)
    assert natural in ([["▁我的"], ["▁我的"], ["书"]], [["▁我"], ["的书"], ["的书"]])
    assert pieces_by_word(tokenizer, list("我的书"), True) == [["▁我"], ["的"], ["书"]]


def test_word_piece_parts_cannot(tiny):
    tokenizer = hf.AutoTokenizer.from_pretrained(tiny())
    assert pieces_by_word(tokenizer, ["can", "not"], False) == [["cannot"]] * 2
    assert pieces_by_word(tokenizer, ["can", "not"], True) == [["can"], ["not"]]


@pytest.mark.parametrize(
    "typed",
    [
        "Il dit|: \"|c'|est l'|été|\"|, (|oui|)|!",
        "Il dit : « c’|est l’|e\u0301te\u0301 » , ( oui ) !",
        "Il dit|: „|c’|est l’|é\u00adté|“|, (|oui|)|!",
        "Il dit|: »|c’|est l’|été|«|, (|oui|)|!",
    ],
)
def test_typography_does_not_reach_the_transformer(typed):
    runs = [run.split("|") for run in typed.split(" ")]
    words = [word for run in runs for word in run]
    spaces = [position == len(run) - 1 for run in runs for position in range(len(run))]
    assert folded_passage(words, spaces, "fr").text == "Il dit: \"c'est l'été\", (oui)!"


def test_a_stored_parser_reads_what_it_learned_from(tiny):
    encoder = ad.Encoder.load(tiny())
    new = FeatureSpec.of(encoder, "all")
    old = FeatureSpec(**{key: value for key, value in vars(new).items() if key != "own_pieces"})
    assert [spec.request(encoder.grid).own_pieces for spec in (new, old)] == [True, False]
    texts = [spec.passage(["it’s", "!"], [True, False], "en").text for spec in (new, old)]
    assert texts == ["it's!", "it’s !"]
