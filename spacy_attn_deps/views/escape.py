"""Keeps words, labels and model names as text, wherever they are shown."""

import html
import re

from ..wording import printable

_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",  # after a line break, both would be read as its options
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    **{mark: "\\" + mark for mark in "&%$#_{}"},
}


def for_markup(text: str) -> str:
    return html.escape(printable(text))


def for_csv(text: str) -> str:
    """Keep a spreadsheet from running a cell's text as a formula.

    Spreadsheets run a cell that starts like a formula, and some start a cell after a `;`.
    """
    return re.sub(r'(^|;)(?=[\s"]*[=+@-])', r"\1'", printable(text))


def for_latex(text: str) -> str:
    escaped = "".join(_LATEX.get(character, character) for character in printable(text))
    return re.sub("-(?=-)", "-{}", escaped)  # two hyphens would become a dash


def for_matplotlib(text: str) -> str:
    return printable(text).replace("$", r"\$")
