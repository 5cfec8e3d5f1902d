"""Fills the templates, in which every value is text unless it is marked as markup."""

from functools import cache
from pathlib import Path
from urllib.parse import quote

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from ..wording import printable
from .arcs import STYLES
from .table import Table, is_strong


def render_template(name: str, /, **values: object) -> str:
    return _environment().get_template(name).render(**values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.globals["styles"] = STYLES
    environment.tests.update(table=lambda item: isinstance(item, Table), strong=is_strong)
    environment.filters.update(quote=quote, inline_svg=lambda svg: Markup(svg[svg.index("<svg") :]))
    return environment
