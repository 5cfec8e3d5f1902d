from ..views.conftest import context, encoder, parser, tab, visit  # noqa: F401
