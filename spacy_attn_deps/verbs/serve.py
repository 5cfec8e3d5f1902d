"""`serve`: the explorer with a text box, on the user's own machine."""

import os
import socket
import threading
import time
import webbrowser
from contextlib import suppress
from typing import Annotated, Unpack

from ..about import DEFAULT_MODEL
from ..errors import AttnDepsError
from ..explorer.setup import Setup
from ..models.reference import Model, ModelRef
from ..progress import Progress
from .flags import Flag
from .options import ExplorerOptions, LogLines
from .signature import take, verb

_HOST = "127.0.0.1"


@verb
def serve(
    *,
    model: Model | None = None,
    port: Annotated[int, Flag(least=0, most=65535)] = 8765,
    open: bool = True,
    log: LogLines = print,
    **options: Unpack[ExplorerOptions],
) -> None:
    """Open the explorer in a browser, to type a sentence and see every attention head's tree.

    The server listens on 127.0.0.1, and runs until you press Ctrl-C.

    Args:
        model: The model whose heads are shown. By default it is the pipeline's, or else
            BERT-base for English and XLM-R base for any other language.
        port: The port to listen on, or 0 for any free one.
        open: Open the page in a browser.
        log: A function that receives the message with the page's address.
    """
    ref = take(ModelRef, options, source=DEFAULT_MODEL if model is None else model)
    setup = take(Setup, options, ref=ref, has_model=model is not None)
    with _listen(port) as listener:
        from ..explorer.server import build_app, running

        app = build_app(setup.bound_to_its_model())
        address = f"http://{_HOST}:{listener.getsockname()[1]}/"
        with running(app, listener) as thread, suppress(KeyboardInterrupt):
            Progress(log=log).tell(f"The explorer is at {address} (press Ctrl-C to stop it).")
            if open:  # a browser in the terminal would not return
                threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
            while thread.is_alive():
                time.sleep(0.2)  # an interrupt in `join` would mark the thread as finished


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((_HOST, port))
    except (OSError, OverflowError) as error:
        cause = (
            os.strerror(code).lower() if (code := getattr(error, "errno", 0)) else "no such port"
        )
        raise AttnDepsError(
            f"Cannot listen on port {port}: {cause}. Give another with --port, or --port 0 for "
            "any free one."
        ) from error
