from ..views.conftest import context, tab, visit  # noqa: F401
