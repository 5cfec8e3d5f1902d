"""The guides and the notebook run as written, but on tiny models and the bundled sample."""

import re
import shlex
import shutil
from pathlib import Path
from textwrap import dedent

import nbformat
import pytest
import transformers as hf
from nbclient import NotebookClient

import spacy_attn_deps as ad
from spacy_attn_deps import about
from spacy_attn_deps.parser.shipped import SHIPPED

from .examples import COLA, COLA_DEV, TREES
from .helpers import REPOSITORY, cli, conllu
from .tiny_models import BERT_BASE, save_tiny_model

GUIDES = sorted((REPOSITORY / "docs" / "guides").glob("*.md"))
FILES = {
    "gold.conllu": conllu(*TREES),
    "mine.conllu": conllu(*TREES),
    "test.conllu": conllu("a/2/det cat/3/nsubj sat/0/root"),
    "half-done.conllu": conllu("a/2/det cat/_/_ sat/_/_"),
    "part1.txt": "A dog ran. It sat.",
    "part2.txt": "We saw a cat. Go home.",
    "texts/a.txt": "A dog ran. It sat.",
    "texts/b.txt": "We saw a cat.",
    "train.tsv": COLA,
    "dev.tsv": COLA_DEV,
    "pairs.csv": "good,bad\nwe saw it,us saw it",
}


@pytest.fixture
def shrink(tiny, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, content in FILES.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(content)
    Path("small.conllu").write_text(
        "\n\n".join(
            s.to_conllu(s.governors, s.relations)
            for s in ad.load_treebank("sample", limit=12).sentences
        )
    )
    save_tiny_model("bert", auto_class=hf.AutoModelForMaskedLM)
    shutil.copytree(tiny("gpt2"), "gpt2")
    smaller = {
        r"google-bert/[\w-]+|FacebookAI/[\w-]+": "bert",
        "openai-community/gpt2": "gpt2",
        r"\b(en|de)_(pud|ewt_dev)\b": "small.conllu",
        "cola_train": "train.tsv",
        "cola_dev": "dev.tsv",
        "blimp": "pairs.csv",
        r'(?<=relation[ =])("?)nsubj( obj det amod)?': r"\1det",
        r"--only subject_verb_agreement( --skip \d+)?": "",
        r"--heads [\d,-]{7,}": "--heads 1-1,2-0",
        "--lang cy": "--lang cy --no-language-check",  # the texts here are English
        "7-9|8-10": "1-1",
        r"--dev en_ewt_train": "--dev gold.conllu",
        "ensemble 16": "ensemble 4",
    }

    def shrunk(code):
        for pattern, replacement in smaller.items():
            code = re.sub(pattern, replacement, code)
        return code

    return shrunk


def correct_in_place(folder):
    """The guide's reader approves one draft, corrects another and adds some trees."""
    for file in folder.glob("*.conllu"):
        text = re.sub("# draft = .*", "# draft = checked", file.read_text(), count=1)
        file.write_text(
            re.sub(r"\t(?!root)[a-z]+(\t_\t\S+\n\n)$", r"\tobl\1", text) + conllu(*TREES)
        )


@pytest.mark.parametrize("guide", GUIDES, ids=lambda path: path.stem)
def test_a_guides_code_runs(guide, shrink, short_training, capsys, monkeypatch):
    if "--start shipped" in guide.read_text():
        monkeypatch.setattr(about, "MULTILINGUAL_MODEL", "bert")
        ad.fit("gold.conllu", model="bert", weights="shipped.safetensors")
        monkeypatch.setitem(SHIPPED, "bert", Path("shipped.safetensors").resolve())
    blocks, names, variables = (
        re.findall(r"```(python|sh)\n(.*?)```", guide.read_text(), re.S),
        {},
        {},
    )
    assert blocks
    for kind, code in blocks:
        if kind == "python":
            exec(shrink(code), names)
            assert capsys.readouterr().out
            continue
        for line in shrink(dedent(code)).strip().splitlines():
            if assignment := re.fullmatch(r"(\w+)=(.*)", line):
                variables[f"${assignment[1]}"] = assignment[2]
                continue
            program, *arguments = (variables.get(word, word) for word in shlex.split(line))
            uses_default = arguments[0] in ("evaluate", "finetune") and "--model" not in arguments
            if arguments[0] == "fit":
                correct_in_place(Path(arguments[1]))
            cli(*arguments, *(["--model", shrink(BERT_BASE)] if uses_default else []))
            assert (
                program == "attn-deps" and Path(arguments[arguments.index("--output") + 1]).exists()
            )


def test_the_notebook_runs_and_shows_a_summary_a_table_and_a_tree(shrink):
    notebook = nbformat.reads(shrink((REPOSITORY / "examples/own_model.ipynb").read_text()), 4)
    NotebookClient(notebook, timeout=300).execute()
    outputs = (output for cell in notebook.cells for output in cell.get("outputs", []))
    shown = "".join(output.get("data", {}).get("text/html", "") for output in outputs)
    assert all(part in shown for part in ("Held-out UUAS", "predicted_form", "<svg", "layer means"))


def test_the_reference_has_every_public_name():
    page = (REPOSITORY / "docs/python.md").read_text()
    assert set(re.findall(r"^\| `(\w+)", page, re.M)) >= set(ad.__all__) - {"__version__"}
