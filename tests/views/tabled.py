"""Holds a page's findings against its tables, as a reader would look them up."""

import html
import re

from spacy_attn_deps.views.terms import DEFINITIONS

_NUMBER = re.compile(r"(?<![\w.*+-])[+-]?\d+(?:\.\d+)?(?![\w+-]|\.\d)")
_HEAD = re.compile(r"(?<![\w.-])\d+-\d+\b")
_OPTION = re.compile(r"--\w+ \d+|95% interval|p < 0\.001|without \d+ (pairs|controls)")
_FILLER = {"of", "over", "its", "low", "high", "the", "corrected"}
_FILLER |= {"before", "after", "lost", "held", "out", "95", "interval"}


def _text(markup):
    return html.unescape(re.sub("<[^>]+>", "", markup)).strip()


def _all(tag, markup):
    return re.findall(f"<{tag}\\b[^>]*>(.*?)</{tag}>", markup, re.S)


def findings_of(page):
    """The answer, and then the others."""
    section = page.partition('id="findings"')[2]
    others = [_all("span", item)[0] for item in _all("li", _all("ul", section)[0])]
    return list(map(_text, [_all("p", section)[0], *others]))


def tables_of(page):
    """By name: the caption, and the rows with the header first."""
    figures = re.findall(r'<figure id="([^"]+)"[^>]*>(.*?)</figure>', page, re.S)
    return {
        name: (
            _text(_all("figcaption", figure)[0]),
            [list(map(_text, _all("t[hd]", row))) for row in _all("tr", figure)],
        )
        for name, figure in figures
        if "<thead>" in figure
    }


def _names(name, finding):
    """Whether the finding uses each word of the name, perhaps with another ending."""
    words = set(re.findall(r"\w+", name.lower())) - _FILLER
    ending = {word: r"\b" if word.isdigit() else "" for word in words}
    return all(re.search(rf"(?<!\w){word}{ending[word]}", finding.lower()) for word in words)


def untabled(page):
    """Each number of a finding for which no cell has that number, in a row or a column it names.

    A number may stand in the caption of a table or a figure instead.
    """
    tables = tables_of(page).values()
    cells = [
        (row[0], column, cell)
        for _, (header, *rows) in tables
        for row in rows
        for column, cell in zip(header, row, strict=True)
    ]
    captions = " | ".join(map(_text, _all("figcaption", page)))
    labels = " | ".join([captions, *(" | ".join(c) for c in cells)])
    namesakes = set(re.findall(r"\S+ \(\d+\)", labels))  # as in "bert (2)"
    missing = []
    for finding in findings_of(page):
        text = _OPTION.sub("", finding)
        in_names = {found.end() - 1 for n in namesakes for found in re.finditer(re.escape(n), text)}
        for found in _NUMBER.finditer(text):
            if found.end() in in_names:
                continue
            number, phrase = found[0], re.match(r"\S+ ?\w*", text[found.start() :])[0]
            is_cell = any(
                number in _NUMBER.findall(cell)
                and (_names(row.split(", ")[-1].split(" of ")[0], text) or _names(column, text))
                for row, column, cell in cells
            )
            is_setting = number.isdigit() and re.search(rf"(?<![\d.]){re.escape(phrase)}", labels)
            is_captioned = not number.isdigit() and number in _NUMBER.findall(captions)
            if not (is_cell or is_captioned or (is_setting and re.search("[a-z]", phrase))):
                missing.append((number, finding))
        known = _HEAD.findall(labels)
        missing += [(head, finding) for head in _HEAD.findall(text) if head not in known]
    return missing


def assert_findings_are_tabled(page):
    assert any(map(_NUMBER.search, findings_of(page)))
    assert not (missing := untabled(page)), missing


def assert_terms_are_defined(page, *terms):
    """In a browser, the finding, caption or paragraph where each term first occurs defines it."""
    blocks = page.locator("main :is(p, li, figure):not(nav *)").all_inner_texts()
    assert not re.search(r"\b(not|is|are) shown\b", " ".join(blocks), re.I)
    for term in terms:
        (definition,) = (
            text for pattern, text in DEFINITIONS.items() if re.fullmatch(pattern, term)
        )
        first = next(n for n, block in enumerate(blocks) if re.search(rf"\b{term}", block))
        assert definition in " ".join(blocks[first : first + 2]), (term, blocks[first])
