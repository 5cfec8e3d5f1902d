"""The parameters that verbs share.

Each group below fills one value, such as `ModelRef` or `Reader`. A new field of that value, with
its line here, is an option of every verb that takes the group, in Python and on the command line.
"""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias, TypedDict, Union

from ..about import MAX_WORDS
from ..corpus.reader import Reader
from ..errors import AttnDepsError
from ..explorer.setup import Setup
from ..models.reference import Model, ModelRef, Tokenizer, is_named
from ..parser.pipelines.choice import PipelineChoice
from ..progress import Log
from ..scoring.plan import Plan
from ..workers import Cluster
from .flags import Flag
from .signature import fills, take

if TYPE_CHECKING:
    from spacy.language import Language

    from ..scoring.runs.run import Run

Place: TypeAlias = str | os.PathLike[str]
Output = Annotated[Place | None, Flag(required=True)]
Pipeline: TypeAlias = Union["Language", Place, None]
Count = Annotated[int, Flag(least=1)]
Limit = Annotated[int | None, Flag(least=1)]
Seed = Annotated[int, Flag(least=0)]
ShowProgress = Annotated[bool, Flag(python_only=True)]
LogLines = Annotated[Log | None, Flag(python_only=True)]


@fills(ModelRef)
class LoadOptions(TypedDict, total=False):
    """How any model is loaded.

    Attributes:
        trust_remote_code: Run code that comes with the model.
        gpu_id: The GPU to load a named model on, or -1 for the CPU.
        max_memory: The most memory for the model's weights, as in `4GB`. A larger model is read
            from disk layer by layer. By default it is 70% of the free memory.
    """

    trust_remote_code: bool
    gpu_id: Annotated[int, Flag(least=-1)]
    max_memory: Annotated[int | str | None, Flag(kind=str)]


@fills(ModelRef)
class ModelOptions(LoadOptions, total=False):
    """Which files a model's name stands for.

    Attributes:
        revision: A branch, tag or commit of a model on the hub.
        tokenizer: A tokenizer, or its name or folder, in place of the model's own.
    """

    revision: str | None
    tokenizer: Tokenizer | None


@fills(ModelRef)
class StartOption(TypedDict, total=False):
    """How a causal model's input begins.

    Attributes:
        start_token: The token that a causal model reads before each sentence, or `none`. By
            default it is the one that marks the start of a document.
    """

    start_token: str | None


@fills(Reader)
class EncodingOption(TypedDict, total=False):
    """How any file is decoded.

    Attributes:
        encoding: The encoding, such as cp1252, of those files that are not Unicode.
    """

    encoding: str | None


@fills(Reader)
class TextOptions(EncodingOption, total=False):
    """How sentences are read.

    Attributes:
        skip_invalid: Leave out invalid sentences, and list them.
        max_words: Refuse a sentence with more words.
    """

    skip_invalid: bool
    max_words: Count


@fills(Reader)
class GoldOptions(TextOptions, total=False):
    """How gold trees are read.

    Attributes:
        drafts: What to do with a parser's sentences that nobody has corrected: `accept` them as
            gold, or `skip` them. By default, training skips them and scoring refuses them.
    """

    drafts: str | None


@fills(Reader)
class LanguageOption(TypedDict, total=False):
    """Whether the text may overrule its language.

    Attributes:
        language_check: Refuse text that is clearly not in the named language, or that mixes
            languages.
    """

    language_check: bool


@fills(Plan)
class PlanOptions(TypedDict, total=False):
    """How heads are scored.

    Attributes:
        random: Also score the same architecture with random weights.
        ensemble: Also choose this many heads, and score the one tree that they give together.
        probe: Also learn a structural probe on each layer's hidden states, and score its trees.
        leftward: Read only each word's attention to earlier words, as in a causal model.
        precision: `float32`, or the faster `int8` or `bfloat16`, which change a few arcs.
        seed: Seeds the random weights, the probes and the intervals.
    """

    random: bool
    ensemble: Limit
    probe: bool
    leftward: bool
    precision: str
    seed: Seed


@fills(Cluster)
class ClusterOptions(TypedDict, total=False):
    """Where tasks run.

    Attributes:
        workers: Start so many local Dask workers.
        scheduler: The address of a Dask scheduler to use instead.
        wait: How many seconds that scheduler may be without workers.
    """

    workers: Limit
    scheduler: str | None
    wait: Annotated[float, Flag(least=0)]


@fills(Setup)
class ExplorerOptions(ModelOptions, total=False):
    """What the explorer shows.

    Attributes:
        pipeline: A saved pipeline, whose parser's tree is shown and compared with.
        parser: Show the shipped parser's tree, and compare the heads with it.
        ensemble: Also show the shipped ensemble, or for another model one that is chosen on the
            bundled sample. In Python, a list gives the members, as `run.config()` does.
        layers: Show only the heads of these layers.
        lang: The text's language, which chooses the model and the parser where none is named. By
            default it is the pipeline's, or the one that the text is in.
    """

    pipeline: Pipeline
    parser: bool
    ensemble: bool | list[dict[str, Any]]
    layers: Annotated[int | Sequence[int] | None, Flag(several=True)]
    lang: str | None


class ModelAndGold(ModelOptions, GoldOptions, total=False):
    pass


class LearningOptions(LanguageOption, ModelAndGold, total=False):
    pass


class ModelAndText(ModelOptions, TextOptions, total=False):
    pass


class ModelAndEncoding(ModelOptions, EncodingOption, total=False):
    pass


def pipeline_choice(
    options: Mapping[str, Any], model: Model | None, pipeline: Pipeline = None, parser: bool = False
) -> PipelineChoice:
    """The pipeline that a verb's arguments ask for."""
    ref = take(ModelRef, options) if model is None else take(ModelRef, options, source=model)
    max_words = options.get("max_words", MAX_WORDS)
    return PipelineChoice(ref, model is not None, pipeline, parser, max_words)


def path_or_none(place: Place | None) -> Path | None:
    return None if place is None else Path(place)


def folders_of(pipeline: Pipeline) -> list[Path]:
    return [Path(pipeline)] if isinstance(pipeline, str | os.PathLike) else []


def several(given: object) -> list[Any]:
    """A list as it is, and anything else as a list of one."""
    return list(given) if isinstance(given, list | tuple | range) else [given]


def given_runs(runs: object) -> "list[Run | Path]":
    """Runs and their folders, checked without importing what reads them."""
    for run in (given := several(runs)):
        if not (os.path.isdir(run) if is_named(run) else hasattr(run, "outcomes")):
            raise AttnDepsError(f"{run} is not a folder or a Run. Give the output of `evaluate`.")
    return [Path(run) if is_named(run) else run for run in given]
