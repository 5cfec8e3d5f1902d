"""Registers the components, the tokenizer and the corpus reader with spaCy.

Every `Language()` imports this module, so each factory imports its work only when it runs.
"""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import MISSING, fields
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.util import registry

from ..about import ANY_LANGUAGE, SEGMENTED_LANGUAGES, default_model
from .extensions import register_extensions
from .settings import DepsSettings, ParserSettings, SourceSettings

Factory = Callable[..., Callable[[Doc], Doc]]

_TRANSFORMER = {
    "@architectures": "spacy-transformers.TransformerModel.v3",
    "get_spans": {"@span_getters": "spacy-transformers.doc_spans.v1"},
    "tokenizer_config": {},
    "transformer_config": {},
}

register_extensions()


class _English(Language):
    """Stands for spaCy's class, which is slow to import. Factories go by `lang` alone."""

    lang = "en"


def _factory(name: str, defaults: dict[str, object], **meta: Any) -> Callable[[Factory], Factory]:
    """Register a component for English and for all other languages, each with its own model."""

    def register(make: Factory) -> Factory:
        for language in (Language, _English):
            model = {**_TRANSFORMER, "name": default_model(language.lang or ANY_LANGUAGE)}
            language.factory(name, default_config={"model": model, **defaults}, func=make, **meta)
        return make

    return register


def _defaults(own: type) -> dict[str, object]:
    settings = (*fields(SourceSettings), *fields(own))
    return {field.name: field.default for field in settings if field.default is not MISSING}


def _with_flat_settings(make: Factory) -> Factory:
    """Let `make(nlp, name, *groups)` take the fields of its groups of settings as keywords.

    spaCy passes a config's settings so, and checks them against the factory's signature.
    """
    nlp_parameter, name_parameter, *others = inspect.signature(make).parameters.values()
    groups = [parameter.annotation for parameter in others]

    def factory(nlp: Language, name: str, **settings: object) -> Callable[[Doc], Doc]:
        def gathered(group: type) -> object:
            return group(**{field.name: settings[field.name] for field in fields(group)})

        component = make(nlp, name, *map(gathered, groups))
        if nlp.lang in SEGMENTED_LANGUAGES:
            from ..parser.component.blank import give_words
            from .patches import settings_origin

            if settings_origin().built_from == "call":  # a config names its own tokenizer
                give_words(nlp)
        return component

    parameters = [nlp_parameter, name_parameter]
    for group in groups:
        own = inspect.signature(group).parameters.values()
        parameters += [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in own]
    factory.__name__ = factory.__qualname__ = make.__name__
    factory.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    factory.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return factory


@_factory(
    "attn_deps",
    _defaults(DepsSettings),
    default_score_weights={"attn_uuas": 1.0, "attn_uas": 0.0, "attn_per_type": None},
)
@_with_flat_settings
def make_attn_deps(
    nlp: Language, name: str, source: SourceSettings, settings: DepsSettings
) -> Callable[[Doc], Doc]:
    from .attn_deps import AttnDeps
    from .source import AttentionSource

    return AttnDeps(AttentionSource(nlp, name, source), settings)


@_factory(
    "attn_parser",
    {**_defaults(ParserSettings), "source": "own"},
    assigns=[
        *("token.head", "token.dep", "token.is_sent_start", "doc.sents"),
        *("token.pos", "token.morph", "token.lemma"),
    ],
    default_score_weights={
        "dep_uas": 0.5,
        "dep_las": 0.5,
        "dep_las_per_type": None,
        "ud_uas": 0.0,
        "ud_las": 0.0,
    },
)
@_with_flat_settings
def make_attn_parser(
    nlp: Language, name: str, source: SourceSettings, settings: ParserSettings
) -> Callable[[Doc], Doc]:
    from ..parser.component.attn_parser import AttnParser
    from .source import AttentionSource

    return AttnParser(AttentionSource(nlp, name, source), settings)


@registry.tokenizers("attn_deps.LearnedTokenizer.v1")
def make_learned_tokenizer(*, base: Callable[[Language], Any]) -> Callable[[Language], Any]:
    from ..parser.component.tokenizer import LearnedTokenizer

    return lambda nlp: LearnedTokenizer(nlp, base(nlp))


@registry.readers("attn_deps.ConlluCorpus.v1")
def make_conllu_corpus(
    *,
    path: str | Path | None,
    limit: int = 0,
    skip_invalid: bool = False,
    encoding: str | None = None,
    drafts: str | None = None,
) -> Callable[[Language], Iterable[Example]]:
    from .training_data import ConlluCorpus

    return ConlluCorpus(
        path, limit=int(limit), skip_invalid=skip_invalid, encoding=encoding, drafts=drafts
    )


@registry.misc("attn_deps.sentence_spans.v1")
def make_sentence_spans() -> Callable[[list[Doc]], list[list[Span]]]:
    from ..corpus.boundaries import sentence_spans

    return sentence_spans
