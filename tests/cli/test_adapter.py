"""Each command is its verb: the same parameters, defaults and descriptions."""

import functools
import inspect

import pytest
import typer
from typer.testing import CliRunner

import spacy_attn_deps as ad
from spacy_attn_deps.cli import app
from spacy_attn_deps.cli.adapter import Command, command_for
from spacy_attn_deps.verbs.options import several
from spacy_attn_deps.verbs.signature import described

from ..helpers import cli

COMMANDS = typer.main.get_command(app).commands
PYTHON_ONLY = {"progress", "log", "protocols", "write"}


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_has_its_verbs_parameters_and_defaults(name):
    parameters = inspect.signature(getattr(ad, name)).parameters
    flags = {flag.name: flag for flag in COMMANDS[name].params}
    assert flags.keys() == parameters.keys() - PYTHON_ONLY
    for key, flag in flags.items():
        if not flag.required:
            assert flag.default in (parameters[key].default, several(parameters[key].default))


@pytest.mark.parametrize("name", [*COMMANDS, "read_attention", "score_matrices"])
def test_a_docstring_describes_every_parameter(name):
    verb = getattr(ad, name)
    assert described(verb).keys() == inspect.signature(verb).parameters.keys()


def test_help_comes_from_the_docstring():
    shown = " ".join(cli("evaluate", "--help").stdout.split())
    assert "--random / --no-random Also score the same architecture with random weights." in shown
    assert "Score every attention head of a model against a treebank." in shown


def test_a_misspelt_keyword_is_refused():
    with pytest.raises(TypeError, match="revison"):
        ad.evaluate("sample", revison="main")


@pytest.mark.parametrize("verb", [ad.evaluate, ad.sweep])
def test_an_empty_model_means_the_default(verb):
    calls, app = [], typer.Typer()
    spy = functools.wraps(verb)(lambda **given: calls.append(given))
    app.command(cls=Command)(command_for(spy, lambda result, call: None))
    treebank = ["--treebank"] * (verb is ad.sweep) + ["sample"]
    for model in ("", "mine"):
        CliRunner().invoke(app, [*treebank, "-o", "out", "--model", model], catch_exceptions=False)
    assert ["model" in given for given in calls] == [False, True]
