"""From a verb's signature and docstring to a command, whose errors have no traceback."""

import inspect
import os
import sys
import warnings
from collections.abc import Callable
from inspect import Parameter
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin

import typer
from typer.core import TyperCommand, TyperGroup

from ..corpus.inputs import STDIN
from ..corpus.named import is_name
from ..errors import AttnDepsError, AttnDepsWarning, user_errors
from ..output.files import write_stdout
from ..verbs.flags import Flag, flag_of, option_name
from ..verbs.options import several
from ..verbs.signature import described
from .terminal import Call, Printer, say, tell


def command_for(verb: Callable[..., Any], printer: Printer) -> Callable[..., None]:
    parameters, texts = inspect.signature(verb).parameters, described(verb)
    flags = {name: flag_of(parameter) for name, parameter in parameters.items()}

    def command(ctx: typer.Context, **typed: object) -> None:
        given = {
            name: _value(value, flags[name])
            for name, value in typed.items()
            if not _is_left_out(name, value, parameters[name])
        }
        prints = "write" in parameters and given.get("output") is None
        shown = {
            "progress": not (prints and sys.stdout.isatty()),  # a bar would draw over the result
            "log": say if verb.__name__ == "serve" else tell,
            "write": write_stdout if prints else lambda text: None,
        }
        result = verb(**given, **{name: shown[name] for name in shown.keys() & parameters.keys()})
        printer(result, Call(given, ctx.meta["notes"]))

    on_the_line = [
        _for_typer(parameter, flags[name], texts[name])
        for name, parameter in parameters.items()
        if not flags[name].python_only
    ]
    context = Parameter("ctx", Parameter.KEYWORD_ONLY, annotation=typer.Context)
    command.__signature__ = inspect.Signature([context, *on_the_line])  # type: ignore[attr-defined]
    command.__annotations__ = {p.name: p.annotation for p in [context, *on_the_line]}
    command.spread = {  # type: ignore[attr-defined]
        name for name, flag in flags.items() if flag.several and not flag.repeated
    }
    command.__doc__ = str(verb.__doc__).partition("\n")[0]
    return command


def _kind_of(annotation: object) -> type:
    """A flag is a switch or a number where Python can take one. All else is typed as a string."""
    parts = get_args(annotation) or (annotation,)
    if get_origin(annotation) is Annotated:
        return _kind_of(parts[0])
    return next((kind for kind in (bool, int, float) if kind in parts), str)


def _for_typer(parameter: Parameter, flag: Flag, text: str) -> Parameter:
    kind: Any = flag.kind or _kind_of(parameter.annotation)
    default, name = parameter.default, option_name(parameter)
    if flag.required:
        default = Parameter.empty
    elif flag.several and default not in (None, Parameter.empty):
        default = several(default)
    settings: dict[str, Any] = {"help": text.replace("`", ""), "min": flag.least, "max": flag.most}
    if name is None:
        info = typer.Argument(**settings)
    elif kind is bool and default is not False:
        info = typer.Option(**settings)  # --name or --no-name
    else:
        info = typer.Option(name, *["-o"] * (name == "--output"), **settings)
    kind = list[kind] if flag.several else kind
    annotation = Annotated[kind | None if default is None else kind, info]  # type: ignore[valid-type]
    return Parameter(parameter.name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _is_left_out(name: str, value: object, parameter: Parameter) -> bool:
    """Whether a flag stands for its default.

    A project command cannot leave a flag out, so it gives an empty one.
    """
    is_stdout = name == "output" and value == "-" and not flag_of(parameter).required
    if name == "model" and value in ("", [""]):
        return parameter.default is not Parameter.empty
    return is_stdout or (value in ("", []) and parameter.default is None and name != "output")


def _value(typed: object, flag: Flag) -> object:
    """A verb would take a string that names nothing for the text itself."""
    if flag.file and isinstance(typed, list):
        files = [_value(item, flag) for item in typed]
        return files if len(files) > 1 else files[0]
    is_file = flag.file and isinstance(typed, str) and typed != STDIN and not is_name(typed)
    return Path(str(typed)) if is_file else typed


class Commands(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Read the arguments, without any quotes that were left on them.

        On Windows, `spacy project run` leaves the quotes on each argument.
        project.yml quotes the verb too, which is how we can tell.
        """
        if args and _unquoted(args[0]) != args[0]:
            args = list(map(_unquoted, args))
        return super().parse_args(ctx, args)


def _unquoted(argument: str) -> str:
    return argument[1:-1] if len(argument) > 1 and argument[0] == argument[-1] == '"' else argument


class Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Read `--model A B` as `--model A --model B`, for options that take several values."""
        spreading = getattr(self.callback, "spread", ())
        options = (option for option in self.params if option.multiple and option.name in spreading)
        several = {name for option in options for name in option.opts}
        spread: list[str] = []
        option = ""
        for argument in args:
            if argument.startswith("-"):
                option = argument.partition("=")[0]
            elif option in several and spread[-1] != option:
                spread.append(option)
            spread.append(argument)
        return super().parse_args(ctx, spread)

    def invoke(self, ctx: Any) -> Any:
        """What the user can fix becomes one message, and each note is told once."""
        show_others, told = warnings.showwarning, ctx.meta.setdefault("notes", [])

        def show(message: Any, category: type[Warning], *where: Any) -> None:
            if not issubclass(category, AttnDepsWarning):
                show_others(message, category, *where)
            elif str(message) not in told:
                told.append(str(message))
                tell(f"Note: {message}")

        try:
            with warnings.catch_warnings(), user_errors():
                warnings.simplefilter("always", AttnDepsWarning)
                warnings.showwarning = show  # type: ignore[assignment]
                super().invoke(ctx)
                sys.stdout.flush()
        except AttnDepsError as error:
            tell(f"Error: {error}")
            _drop_unwritten_output()
            raise typer.Exit(1) from None


def _drop_unwritten_output() -> None:
    """Discard output that could not be written.

    Python flushes once more as it exits, and would report the full disk a second time.
    """
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
