"""Fills the templates, in which every value is text unless it is marked as markup."""

from functools import cache
from pathlib import Path
from urllib.parse import quote

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from ..wording import printable
from .arcs import STYLES
from .table import Table, is_strong
from .terms import Terms

_SHARED = Path(__file__).parent / "templates"


def render_template(name: str, folder: Path = _SHARED, /, **values: object) -> str:
    """Fill a template. Those in a page's own `folder` may extend and include the shared ones."""
    return _environment(folder).get_template(name).render(**values)


@cache
def _environment(folder: Path) -> Environment:
    environment = Environment(
        loader=FileSystemLoader([folder, _SHARED]),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.globals.update(styles=STYLES, Terms=Terms)
    environment.tests.update(table=lambda item: isinstance(item, Table), strong=is_strong)
    environment.filters.update(quote=quote, inline_svg=lambda svg: Markup(svg[svg.index("<svg") :]))
    return environment
