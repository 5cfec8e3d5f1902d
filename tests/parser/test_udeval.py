"""`score`'s figures, against those of UD's own scorer."""

import random

import pytest
from udtools import udeval

from spacy_attn_deps import DataError, load_treebank
from spacy_attn_deps.parser.evaluation.parse_score import LemmaScore, RelationErrors, score_parses

from ..helpers import conllu


def random_sentence(tokens, choose):
    lines, forms = [], []
    for token in tokens:
        words = choose([[token]] * 3 + [[token[0], "b"], ["A", "b", token]])
        if len(words) > 1:
            lines.append(f"{len(forms) + 1}-{len(forms) + len(words)}\t{token}" + "\t_" * 8)
        for word in words:
            head = choose(range(max(len(forms) - 1, 1), len(forms) + 1)) if forms else 0
            forms.append(word)
            tags = choose("xy"), choose(["NOUN", "DET"]), "_", choose(["_", "Case=Nom", "Typo=Yes"])
            relation = choose(["obj", "obj:x", "det", "punct"]) if head else "root"
            lines.append("\t".join(map(str, [len(forms), word, *tags, head, relation, "_", "_"])))
    return "\n".join(lines) + "\n\n"


def random_treebank(runs, generator):
    """The same text each time, cut in another way."""
    text, tokens = "", []
    for run in runs:
        tokens += generator.choice([[run]] * 4 + [[run[0], run[1:]]])
        if generator.random() < 0.3:
            text, tokens = text + random_sentence(tokens, generator.choice), []
    return text + (random_sentence(tokens, generator.choice) if tokens else "")


def scored(folder, gold, predicted):
    for name, text in {"gold": gold, "predicted": predicted}.items():
        (folder / f"{name}.conllu").write_text(text)
    both = (load_treebank(folder / f"{name}.conllu").sentences for name in ("gold", "predicted"))
    return score_parses(*both, {}, [])


@pytest.mark.parametrize("seed", range(30))
def test_every_figure_is_udevals(seed, tmp_path):
    generator = random.Random(seed)
    runs = generator.choices(["ab", "ba", "abc", "cd"], k=60)
    ours = scored(tmp_path, *(random_treebank(runs, generator) for _ in range(2))).figures
    files = (str(tmp_path / f"{name}.conllu") for name in ("gold", "predicted"))
    theirs = udeval.evaluate(*map(udeval.load_conllu_file, files))
    for name, figure in ours.items():
        expected = theirs[name].correct, theirs[name].gold_total, theirs[name].system_total
        assert (figure.correct, figure.gold, figure.predicted) == expected, name


def test_errors_are_counted_by_relation(tmp_path):
    gold = conllu("we/2/nsubj saw/0/root a/4/det cat/2/obj today/2/obl")
    found = conllu("we/2/obj saw/0/root a/2/det cat/2/obj to/6/case day/2/obl")
    score = scored(tmp_path, gold, found)
    assert score.relations["nsubj"] == RelationErrors(1, wrong_label=1)
    assert score.relations["det"] == RelationErrors(1, wrong_head=1)
    assert score.relations["obl"] == RelationErrors(1, not_found=1)
    assert [(c.gold, c.predicted) for c in score.confusions] == [("nsubj", "obj")]


def test_the_lemmas_of_verbs_and_nouns_are_scored_apart(tmp_path):
    def tree(words):
        rows = (word.split("/") for word in words.split())
        lines = ["\t".join([str(n + 1), *r, "_", "_", str(n), "obj"]) for n, r in enumerate(rows)]
        return "".join(f"{line}\t_\t_\n" for line in lines).replace("obj", "root", 1) + "\n"

    gold = tree("saw/see/VERB cats/cat/NOUN run/run/VERB today/today/NOUN on/_/NOUN")
    found = tree("saw/saw/VERB cats/cat/VERB run/run/NOUN to/to/ADP day/day/NOUN on/on/NOUN")
    halves = dict.fromkeys(["VERB", "NOUN"], LemmaScore(2, 0.5))
    assert scored(tmp_path, gold, found).lemmas == halves


def test_two_texts_are_not_compared(tmp_path):
    with pytest.raises(DataError, match="texts differ"):
        scored(tmp_path, conllu("go/0/root"), conllu("sit/0/root"))
