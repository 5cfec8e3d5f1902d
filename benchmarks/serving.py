"""`serve`, from the request to the last byte of its answer, against the model's forward pass."""

import json
import socket
from collections.abc import Iterator
from contextlib import ExitStack, closing
from functools import partial
from http.client import HTTPConnection

from spacy_attn_deps.about import DEFAULT_MODEL

from .timing import race

_TEXT = (
    "The engineers who inspected the new bridge last week found several cracks in the steel and "
    "told the mayor that nobody should drive across it"
)
_ROUNDS = 10  # for each repeat, since one answer is quick


def answer(repeats: int) -> Iterator[str]:
    import torch
    from transformers import AutoModel, AutoTokenizer, logging

    from spacy_attn_deps.explorer.server import build_app, running
    from spacy_attn_deps.explorer.setup import Setup
    from spacy_attn_deps.models.reference import ModelRef

    logging.set_verbosity_error()  # it would list the weights that a bare encoder leaves out
    model = AutoModel.from_pretrained(DEFAULT_MODEL, attn_implementation="eager")
    inputs = AutoTokenizer.from_pretrained(DEFAULT_MODEL)(_TEXT, return_tensors="pt")

    @torch.inference_mode()
    def forward() -> None:
        model(**inputs, output_attentions=True)

    def ask(port: int) -> bytes:
        with closing(HTTPConnection("127.0.0.1", port)) as connection:
            connection.request("POST", "/read", json.dumps({"text": _TEXT}).encode())
            return connection.getresponse().read()

    with ExitStack() as stack:
        entrants = {}
        for name, parser in (("serve", False), ("serve --parser", True)):
            app = build_app(Setup(ModelRef(), parser=parser))
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            stack.enter_context(running(app, listener))
            entrants[name] = partial(ask, listener.getsockname()[1])
        answers = {name: work() for name, work in entrants.items()}
        forward()
        times = race({"forward": forward, **entrants}, _ROUNDS * repeats)
    (sentence,) = json.loads(answers["serve"])["sentences"]
    yield f"the forward pass, {len(sentence['words'])} words: {1000 * times['forward']:.0f} ms"
    for name, body in answers.items():
        taken, ratio = 1000 * times[name], times[name] / times["forward"]
        yield f"{name}: {taken:.0f} ms, {ratio:.2f} times its time, {len(body) / 1e3:.0f} kB"
