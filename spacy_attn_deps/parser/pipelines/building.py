"""The pipeline that a verb runs: a new one, a saved one, or the caller's."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import cast

import spacy
from spacy.language import Language
from spacy.util import get_package_path, load_config

from ...about import MAX_WORDS
from ...corpus.tokenising import blank_pipeline, missing_tokenizer
from ...errors import AttnDepsError, DataError, cause_of
from ...models.devices import choose_device
from ...models.encoder import Encoder
from ...models.patches import reusing_character_sets
from ...models.reference import ModelRef, bytes_in
from ...models.resolve import open_encoder
from ...output.journal import recover
from ...pipeline.attn_deps import AttnDeps
from ...pipeline.consent import consenting
from ..component.attn_parser import AttnParser
from ..component.blank import goes_by_spaces
from ..component.tokenizer import use_segmenter
from ..segmenting.segmenter import Segmenter
from .choice import PipelineChoice, holds_loaded_part


def build_pipeline(
    component: str,
    ref: ModelRef,
    *,
    lang: str = "en",
    max_words: int = MAX_WORDS,
    **settings: object,
) -> Language:
    with reusing_character_sets():
        nlp = blank_pipeline(lang)
    config = {"model": {"name": ref.name}, "max_words": max_words, **settings}
    is_loaded = holds_loaded_part(ref)
    origin = {"trust_remote_code": ref.trust_remote_code} if is_loaded else ref.record
    nlp.add_pipe(component, config={**origin, **config})
    source = last_component(nlp).source
    if is_loaded:
        source.own.use(open_encoder(ref))
    else:  # these describe this machine, and so stay out of the config, which is saved
        source.own.max_memory = bytes_in(ref.max_memory)
        source.move_to(choose_device(ref.gpu_id))
    return nlp


def new_pipeline(choice: PipelineChoice, lang: str, loaded: Encoder | None = None) -> Language:
    """The pipeline of a language, where the user gives none. loaded: its model, if at hand."""
    ref = choice.ref_for(lang) if loaded is None else replace(choice.ref, source=loaded)
    component = "attn_parser" if choice.parser else "attn_deps"
    return _with_segmenter(build_pipeline(component, ref, lang=lang, max_words=choice.max_words))


def open_pipeline(path: str, ref: ModelRef, max_words: int = MAX_WORDS) -> Language:
    """Load a saved pipeline. Only the options of `ref` apply, since it names its own model."""
    recover(Path(path))
    try:
        with consenting(ref.trust_remote_code), reusing_character_sets():
            nlp = spacy.load(path, config=_memory_overrides(path, ref))
    except AttnDepsError:
        raise
    except ImportError as error:
        raise missing_tokenizer(f"for the pipeline {path}", error) from error
    except Exception as error:  # confection, srsly and msgpack each raise their own
        if not Path(path, "config.cfg").exists():
            problem = "is not a spaCy pipeline."
        else:
            problem = f"is a damaged pipeline, or needs code that is missing: {cause_of(error)}"
        raise DataError(
            f"{path} {problem} Give the whole output of `attn-deps fit` or nlp.to_disk."
        ) from error
    source = last_component(nlp).source
    source.max_words = max_words
    source.move_to(choose_device(ref.gpu_id))
    return nlp


def _memory_overrides(path: str, ref: ModelRef) -> dict[str, object]:
    """The settings that give a saved pipeline its limit on memory.

    A saved transformer is loaded with its pipeline, so its limit must be known by then.
    """
    if ref.max_memory is None:
        return {}
    folder = Path(path) if os.path.exists(path) else next(get_package_path(path).glob(f"{path}-*"))
    return {
        f"components.{name}.max_memory": ref.max_memory
        for name, block in load_config(folder / "config.cfg")["components"].items()
        if block.get("factory") in ("attn_deps", "attn_parser")
    }


def for_language(nlp: Language, lang: str) -> Language:
    """The same pipes in one of the languages that their parser has learned, or in any other."""
    with reusing_character_sets():
        other = blank_pipeline(lang)
    settings = nlp.config.interpolate()["components"]
    for name, pipe in nlp.pipeline:
        if not isinstance(pipe, AttnParser):
            other.add_pipe(name, source=nlp)
            continue
        config = {key: value for key, value in settings[name].items() if key != "factory"}
        twin = cast(AttnParser, other.add_pipe("attn_parser", name, config=config))
        twin.source.own.use(pipe.source.encoder())
        twin.source.max_words = pipe.source.max_words
        twin.use_parser(pipe.weights.for_language(lang))
    return _with_segmenter(other)


def _with_segmenter(nlp: Language) -> Language:
    """The pipeline, cutting words and sentences as its parser has learned to."""
    if not isinstance(pipe := last_component(nlp), AttnParser):
        return nlp
    if pipe.parser.segmenter:
        use_segmenter(nlp, pipe.parser.segmenter)
    elif goes_by_spaces(nlp):  # the rules that hold in every language
        use_segmenter(nlp, Segmenter(str(nlp.lang)))
    return nlp


@contextmanager
def in_precision(nlp: Language, precision: str | None) -> Iterator[None]:
    """Run in this precision for a while. The pipeline may be the caller's, so it is set back."""
    component = last_component(nlp)
    own, component.precision = component.precision, precision or component.precision
    try:
        yield
    finally:
        component.precision = own


def last_component(nlp: Language) -> AttnDeps | AttnParser:
    """The parser if there is one, since it alone gives labels."""
    for kind in (AttnParser, AttnDeps):
        for _, pipe in reversed(nlp.pipeline):
            if isinstance(pipe, kind):
                return pipe
    raise AttnDepsError("The pipeline has no attn_deps or attn_parser. Add one, or use --model.")
