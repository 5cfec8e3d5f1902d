"""A matplotlib figure, and its forms: SVG and PDF."""

import io
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, cast

import matplotlib
from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.container import Container
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

from .escape import for_matplotlib

Handle = Artist | Container  # what a legend has an entry for
# Okabe and Ito's colours. Markers and hatching carry the same information.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442")
MARKERS = "osD^vP*"
DASHES = ("-", "--", "-.")  # for when the colours run out
_LETTERS_AN_INCH = 14
_FONT = "DejaVu Sans"
_STYLE: Any = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e3e3e3",
    "hatch.linewidth": 0.5,
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
}


@dataclass(frozen=True)
class Chart:
    """A figure with its title and caption, which is drawn when a form of it is asked for.

    name: for its files. labels: the words in it that a reader may need defined.
    """

    name: str
    title: str
    caption: str
    size: tuple[float, float]
    draw: Callable[[Figure], None]
    labels: str = ""

    @cached_property
    def svg(self) -> str:
        return self.to_bytes("svg").decode()

    def to_bytes(self, kind: str) -> bytes:
        undated = dict.fromkeys(["Date", "Creator", "Format", "Type"] if kind == "svg" else [])
        out = io.BytesIO()
        with (
            matplotlib.rc_context({**_STYLE, "svg.hashsalt": self.name}),
            warnings.catch_warnings(),
        ):
            warnings.filterwarnings("ignore", "Glyph .* missing from|.*does not support")
            figure = Figure(figsize=self.size, layout="constrained")
            self.draw(figure)
            if kind == "pdf":  # in an SVG the browser draws the text, in its own fonts
                _find_fonts(figure)
            figure.savefig(out, format=kind, metadata=undated or {"CreationDate": None})
        return out.getvalue()


def _find_fonts(figure: Figure) -> None:
    """Add the installed fonts that have the other letters, and spell out those that none has."""
    for text in figure.findobj(Text):
        fonts = {letter: _font_with(letter) for letter in text.get_text() if not letter.isascii()}
        if fonts:
            text.set_fontfamily(list(dict.fromkeys([_FONT, *filter(None, fonts.values())])))
    for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
        labels = [label.get_text() for label in axis.get_ticklabels()]
        if labels != list(map(_spell_missing, labels)):
            axis.set_ticklabels(map(_spell_missing, labels))
    for text in figure.findobj(Text):
        text.set_text(_spell_missing(text.get_text()))


def _spell_missing(text: str) -> str:
    return "".join(c if c.isascii() or _font_with(c) else f"\\u{ord(c):04x}" for c in text)


@cache
def _font_with(letter: str) -> str | None:
    fonts = sorted(font_manager.fontManager.ttflist, key=lambda font: font.name != _FONT)
    usable = (font for font in fonts if "Last Resort" not in font.name)
    return next((f.name for f in usable if FT2Font(f.fname).get_char_index(ord(letter))), None)


def add_legend(figure: Figure, handles: Sequence[Handle], labels: list[str]) -> None:
    names = [" " + for_matplotlib(label) for label in labels]  # a leading _ would hide the entry
    artists = cast(Sequence[Artist], handles)  # matplotlib takes containers too
    letters = int(_LETTERS_AN_INCH * figure.get_figwidth())
    columns = max(letters // (max(map(len, names)) + 8), 1)  # the sample takes 8
    figure.legend(artists, names, loc="outside upper center", ncols=min(len(names), columns, 5))
