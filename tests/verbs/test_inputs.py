"""Every verb reads the same inputs, each in its own language. The trees are model-labelled."""

import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import spacy

import spacy_attn_deps as ad
from spacy_attn_deps import about
from spacy_attn_deps.corpus import named
from spacy_attn_deps.parser.shipped import SHIPPED
from spacy_attn_deps.parser.training import fit as fitting

from ..examples import TEXTS
from ..helpers import CASES, chain_of, cli, error_of, files_of, rows_of
from ..views.browsing import data_of

FRENCH = "L'oncle de ma mère n'aime pas les chiens qui dorment devant la maison."
WORDS = "L' oncle de ma mère n' aime pas les chiens qui dorment devant la maison ."


def tagged(text, lang):
    """Each word has the language as a feature, which shows whose part of a parser has parsed it."""
    rows = [line.split("\t") for line in chain_of(text).splitlines() if line]
    cells = ([*row[:3], "X", "_", f"Lang={lang}", *row[6:]] for row in rows)
    return "".join("\t".join(row) + "\n" for row in cells) + "\n"


def parsed_as(conllu):
    (features,) = {row[5] for row in rows_of(conllu)}
    return features.removeprefix("Lang=")


@pytest.fixture(scope="module")
def defaults(tiny, short_training, tmp_path_factory):
    """Tiny models with parsers stand in for the English default and the multilingual one."""
    folder, english, multilingual = tmp_path_factory.mktemp("defaults"), tiny(), tiny("bert", 1)
    for lang, text in {"en": TEXTS["en"], "de": TEXTS["de"], "fr": WORDS}.items():
        (folder / f"{lang}.conllu").write_text(tagged(text.replace(".", " ."), lang))
    with pytest.MonkeyPatch.context() as patch:
        for model, langs in ((english, ["en"]), (multilingual, ["de", "fr"])):
            weights = folder / f"{langs[0]}.safetensors"
            ad.fit([folder / f"{lang}.conllu" for lang in langs], model=model, weights=weights)
            patch.setitem(SHIPPED, model, weights)
        patch.setattr(about, "DEFAULT_MODEL", english)
        patch.setattr(about, "MULTILINGUAL_MODEL", multilingual)
        yield english, multilingual


@pytest.fixture(autouse=True)
def french(defaults, tmp_path, monkeypatch):
    """The same sentence as a file, a folder and a name, as text and as a tree."""
    monkeypatch.chdir(tmp_path)
    for folder in ("texts", "UD_French-Toy", "assets"):
        Path(folder).mkdir()
    Path("texts/a.txt").write_text(FRENCH)
    file = "fr_toy-ud-test.conllu"
    for path in ("trees.conllu", f"UD_French-Toy/{file}", f"assets/{file}"):
        Path(path).write_text(tagged(WORDS.replace("chiens", "chats"), "fr"))
    Path("trees-dev.conllu").write_text(tagged("Le chat dort .", "fr"))
    checksum = named._sha256(Path("trees.conllu"))
    pinned = replace(named.TREEBANKS["fr_pud"], file=file, sha256=checksum)
    monkeypatch.setitem(named.TREEBANKS, "fr_toy", pinned)


def by_parse(data):
    ad.parse(data, output="out.conllu")
    (model,) = json.loads(Path(".parsed.jsonl").read_text())["made_from"]["models"].values()
    return [row[1] for row in rows_of(Path("out.conllu").read_text())], model["name"]


def by_visualize(data):
    page = ad.visualize(data, limit=5)
    words = re.findall(r'class="displacy-word"[^>]*>([^<]*)', page.replace("&#x27;", "'"))
    return [word.replace("&#39;", "'") for word in words], re.search(r"bert-seed\d-\d+", page)[0]


def by_explore(data):
    shown = data_of(ad.explore(data, ensemble=False))
    assert shown["content"]["answered"].startswith("Read as French")
    return shown["content"]["sentences"][0]["words"], shown["model"]


def by_read_attention(data):
    (sentence,) = ad.read_attention(data)
    (own,) = ad.read_attention(data, model=about.MULTILINGUAL_MODEL)
    assert (sentence.weights == own.weights).all()
    return sentence.words, Path(about.MULTILINGUAL_MODEL).name


def by_evaluate(data):
    run = ad.evaluate(data, dev="trees-dev.conllu", random=False)
    return list(run.table("words")["form"]), Path(run.manifest["model"]).name


def by_fit(data, is_trees, monkeypatch):
    """What `fit` hands to its work: the words of its trees, or of its raw text."""
    monkeypatch.setattr(fitting, "fit_pipeline", lambda *given, **options: given)
    ref, learned, settings, _ = ad.fit(data) if is_trees else ad.fit("trees.conllu", raw=data)
    (sentence,) = learned.selections[0].trees if is_trees else learned.raw.sentences
    assert settings.lang == "fr"
    return list(sentence.words), Path(ref.name).name


TEXT_INPUTS = [FRENCH, [FRENCH], "texts/a.txt", ["texts/a.txt"], Path("texts/a.txt"), "texts"]
TREE_INPUTS = ["trees.conllu", ["trees.conllu"], "UD_French-Toy", "fr_toy"]


@pytest.mark.parametrize("data", [*TEXT_INPUTS, *TREE_INPUTS], ids=lambda data: repr(data)[:20])
def test_all_verbs_agree_on_an_inputs_words_and_language(defaults, data, monkeypatch):
    is_trees, model = data in TREE_INPUTS, Path(defaults[1]).name
    words = WORDS.replace("chiens", "chats" if is_trees else "chiens").split()
    readers = [by_parse, by_visualize, by_explore, by_read_attention, *[by_evaluate] * is_trees]
    assert [read(data) for read in readers] == [(words, model)] * len(readers)
    assert by_fit(data, is_trees, monkeypatch) == (words, model)
    assert parsed_as(ad.parse(data, parser=True)) == "fr"
    if is_trees:
        score = ad.score(data, parser=True)
        assert (score.manifest["lang"], score.figures["Words"].gold) == ("fr", len(words))
        assert [name for name, _ in ad.sweep(data, random=False).runs] == [defaults[1]]


def test_curve_and_finetune_choose_the_model_by_the_language(defaults):
    options = {"sentences": 1, "seeds": 1, "test": "trees.conllu", "start": "shipped"}
    ad.curve("trees-dev.conllu", lang="fr", output="curve", **options)
    manifest = json.loads(Path("curve/curve.json").read_text())["manifest"]
    assert Path(manifest["model"]).name == Path(defaults[1]).name
    Path("task.tsv").write_text(f"sentence\tlabel\n{TEXTS['de']}\t1\nDer Hund schläft.\t0\n")
    assert ad.finetune("task.tsv", dev="task.tsv", epochs=1).record["model"] == defaults[1]


def test_english_keeps_its_model_and_several_languages_get_the_multilingual_one(defaults):
    Path("UD_French-Toy/en_toy-ud-test.conllu").write_text(chain_of(TEXTS["en"]))
    models = [
        list(ad.heads(data)) for data in ("UD_French-Toy/en_toy-ud-test.conllu", "UD_French-Toy")
    ]
    assert models == [[model] for model in defaults]
    assert "several languages" in error_of("score", "UD_French-Toy", "--parser")


def languages_in(folder):
    """The language in which each file was parsed, which is also the one that it records."""
    outputs = {path.stem: path.read_text() for path in Path(folder).glob("*.conllu")}
    assert all(f"\n# lang = {parsed_as(text)}\n" in text for text in outputs.values())
    return {name: parsed_as(text) for name, text in outputs.items()}


def test_each_file_of_a_folder_is_parsed_in_its_own_language():
    shutil.copytree(CASES / "mixed-languages", "mixed")
    Path("mixed/short.txt").write_text("Le chat dort.")
    command = ["parse", "mixed", "--parser", "-o", "out"]
    assert "Read as German: mixed/de.txt" in cli(*command).stderr
    expected = {"de": "de", "en": "en", "fr": "fr", "short": "fr"}
    assert languages_in("out") == expected
    before = {name: data for name, data in files_of("out").items() if name.endswith("conllu")}
    assert cli(*command[:-2]).stdout.encode() == b"".join(before[name] for name in sorted(before))
    for lang in ("de", "fr"):
        cli(*command, "--lang", lang, code=1)
        assert files_of("out").items() >= before.items()
    assert "out/de.conllu was parsed with --parser" in error_of("parse", "mixed", "-o", "out")
    assert files_of("out").items() >= before.items()


def test_a_file_in_another_language_fails_by_name_on_every_run():
    shutil.copy(CASES / "mixed-languages" / "de.txt", "texts")
    command = ["parse", "texts", "--parser", "-o", "out"]
    for _ in range(2):
        told = cli(*command, "--lang", "fr", code=1).stderr
        assert re.search(
            "Error: 1 of 2 .*\ntexts/de.txt seems to be German.*leave out --lang", told
        )
    assert languages_in("out") == {"a": "fr"}
    assert "Already done: 1 of 2" in cli(*command).stderr
    assert languages_in("out") == {"a": "fr", "de": "de"}


def test_the_advice_on_a_text_in_two_languages_works():
    Path("both.txt").write_text(f"{TEXTS['en']}\n" * 30 + f"{TEXTS['fr']}\n" * 90)
    error = error_of("parse", "both.txt", "--parser", "-o", "out.conllu")
    assert "both.txt:31" in error and not Path("out.conllu").exists()
    advice = re.search("with (--.*)\\.", error)[1].split()
    assert parsed_as(cli("parse", "both.txt", "--parser", *advice).stdout) == "fr"


def test_a_page_is_refused_for_a_folder_of_several_languages():
    with pytest.raises(ad.DataError, match="the language changes at .*mixed-languages"):
        ad.visualize(CASES / "mixed-languages")


def test_a_stream_that_changes_its_language_is_stopped():
    texts = iter([TEXTS["en"]] * 64 + [TEXTS["fr"]] * 64)
    with pytest.raises(ad.DataError, match="read as English.*seems to be French"):
        list(ad.read_attention(texts))


@pytest.mark.parametrize("option", ["--pipeline", "--model"])
def test_a_parser_reads_another_language_only_when_told(defaults, option):
    ad.load("en").to_disk("english")
    given = (
        ["--pipeline", "english"] if option == "--pipeline" else ["--parser", option, defaults[0]]
    )
    command = ["parse", "texts/a.txt", *given]
    assert re.search(
        "French, and this parser is for English.*--no-language-check", error_of(*command)
    )
    assert cli(*command, "--no-language-check").stdout
    assert "Note: texts/a.txt seems to be French" in cli(*command, "--lang", "fr").stderr


def test_a_start_gives_its_language_unless_the_trees_are_plainly_in_another(monkeypatch):
    ad.fit("trees.conllu", output="start")
    monkeypatch.setattr(fitting, "fit_pipeline", lambda ref, data, settings, *_, **__: settings)
    Path("more.conllu").write_text(tagged("Paris .", "fr"))
    Path("german.conllu").write_text(tagged(TEXTS["de"], "de"))
    fitted = [ad.fit(f"{name}.conllu", start="start") for name in ("more", "german")]
    assert [settings.lang for settings in fitted] == ["fr", "de"]


def test_a_files_name_does_not_overrule_its_text():
    shutil.copy("trees.conllu", "my_data-ud-train.conllu")
    assert ad.fit("my_data-ud-train.conllu").lang == "fr"


@pytest.mark.parametrize("lang", ["en", "de", "French"])
def test_load_gives_the_commands_pipeline(lang):
    nlp = ad.load(lang)
    doc, parsed = nlp(TEXTS[nlp.lang]), ad.parse(TEXTS[nlp.lang], parser=True, lang=lang)
    found = [(word.text, str(word.morph), word.dep_.lower()) for word in doc]
    assert found == [(row[1], row[5], row[7]) for row in rows_of(parsed)]
    assert len(list(doc.sents)) == parsed.count("\n\n")
    assert type(nlp.tokenizer) is not type(spacy.blank(nlp.lang).tokenizer)
