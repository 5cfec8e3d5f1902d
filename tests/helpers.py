import subprocess
import sys
import threading
import uuid
from contextlib import contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from unittest import mock

import numpy as np
import spacy
from typer.testing import CliRunner

from spacy_attn_deps.cli import app
from spacy_attn_deps.corpus.boundaries import sentences_of
from spacy_attn_deps.corpus.named import locate_treebank
from spacy_attn_deps.corpus.reader import Reader

REPOSITORY = Path(__file__).parent.parent
CASES = REPOSITORY / "tests" / "cases"
SAMPLE = locate_treebank("sample")
SENTENCE_SPANS = {"@misc": "attn_deps.sentence_spans.v1"}


def own_pipeline(model, **settings):
    nlp = spacy.blank("en")
    nlp.add_pipe("attn_deps", config={"model": {"name": model}, "heads": ["1-1"], **settings})
    return nlp


def upstream_pipeline(name, spans=SENTENCE_SPANS, attention=True, **settings):
    nlp = spacy.blank("en")
    transformer = {
        "@architectures": "spacy-transformers.TransformerModel.v3",
        "name": name,
        "get_spans": spans,
        "tokenizer_config": {"use_fast": True, "split_special_tokens": True},
        "transformer_config": {"output_attentions": attention},
    }
    if "gpt2" in name:
        transformer["tokenizer_config"]["pad_token"] = "</s>"
    nlp.add_pipe("transformer", config={"model": transformer})
    nlp.get_pipe("transformer").model.initialize()
    nlp.add_pipe("attn_deps", config={"heads": ["1-1"], **settings})
    return nlp


def strided(window, stride):
    getter = "spacy-transformers.strided_spans.v1"
    return {"@span_getters": getter, "window": window, "stride": stride}


def heads_of(doc, attribute="attn_mst_head"):
    heads = [token._.get(attribute) for token in doc]
    return [None if head is None else head.i for head in heads]


def assert_one_tree_a_sentence(doc, heads=None):
    heads = heads or heads_of(doc)
    for sentence in sentences_of(doc):
        words = {token.i for token in sentence if not token.text.isspace()}
        assert {heads[word] for word in words} <= words
        reached = {word for word in words if heads[word] == word}
        assert len(reached) == min(len(words), 1)
        while more := {word for word in words - reached if heads[word] in reached}:
            reached |= more
        assert reached == words


def conllu(*sentences):
    """CoNLL-U from sentences like "Dogs/2/nsubj bark/0/root"."""
    lines = []
    for sentence in sentences:
        for number, word in enumerate(sentence.split(" "), 1):
            form, head, relation = word.rsplit("/", 2)
            lines.append(f"{number}\t{form}\t_\t_\t_\t_\t{head}\t{relation}\t_\t_")
        lines.append("")
    return "\n".join(lines) + "\n"


def chain_of(text):
    """CoNLL-U in which each word of a text, as spaces part them, hangs from the one before."""
    return conllu(" ".join(f"{w}/{n}/{'obj' if n else 'root'}" for n, w in enumerate(text.split())))


def cli(*arguments, stdin=None, code=0):
    arguments = [str(argument) for argument in arguments]
    result = CliRunner().invoke(app, arguments, input=stdin, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def spacy_cli(*arguments):
    """Run one of spaCy's own commands in this process."""
    result = CliRunner().invoke(spacy.cli.app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output


def python(*arguments, code=0, **options):
    command = [sys.executable, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert result.returncode == code, result.stdout + result.stderr
    return result


def udeval(gold, predicted):
    """(UAS, LAS) from UD's official scorer."""
    from udtools import udeval as scorer

    scores = scorer.evaluate(*(scorer.load_conllu_file(str(path)) for path in (gold, predicted)))
    return scores["UAS"].f1, scores["LAS"].f1


def udvalidate(path, level):
    command = [Path(sys.executable).with_name("udvalidate"), "--lang", "en", "--level", str(level)]
    result = subprocess.run([*command, path], capture_output=True, text=True)
    return result.returncode == 0 and "PASSED" in result.stdout + result.stderr


@contextmanager
def serve(folder=None, handler=None):
    handler = handler or partial(SimpleHTTPRequestHandler, directory=str(folder))
    server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.server_port}"
    finally:
        server.shutdown()
        server.server_close()


def files_of(folder):
    """Every file's bytes, by its name in the folder."""
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def texts_of(output):
    return [line[9:] for line in output.split("\n") if line.startswith("# text = ")]


def rows_of(output):
    return [line.split("\t") for line in output.split("\n") if line.partition("\t")[0].isdigit()]


def error_of(*arguments, **options):
    """The one message with which a command fails."""
    lines = cli(*arguments, code=1, **options).stderr.splitlines()
    (message,) = [line for line in lines if line.startswith("Error: ")]
    return message


@contextmanager
def answering(*answers):
    """A server that gives each (status, body) in turn, and the last one from then on."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, body = answers[min(len(asked), len(answers) - 1)]
            asked.append(self.path)
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body if self.command == "GET" else b"")

        do_HEAD = do_GET

    with serve(handler=Handler) as address:
        yield address, asked


def gold_matrices(treebank):
    """For each sentence, a matrix in which every word attends to its governor alone."""
    return ((s.governors[:, None] == np.arange(len(s))) * 1.0 for s in treebank.sentences)


def weights(folder):
    return (folder / "attn_parser" / "scorer.safetensors").read_bytes()


@contextmanager
def blank_figures():
    """Within it, no figure is drawn, which is slow. Each is blank, but unlike any other."""

    def blank(chart, kind):
        return f'<svg xmlns="http://www.w3.org/2000/svg"><desc>{uuid.uuid4()}</desc></svg>'.encode()

    with mock.patch("spacy_attn_deps.views.chart.Chart.to_bytes", blank):
        yield


def lines_in(path, **options):
    """The lines of a file that is read as text."""
    (document,) = Reader(**options).checked(path).documents
    assert document.is_text
    return [excerpt.text for excerpt in document.excerpts()]
