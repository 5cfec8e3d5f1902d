"""spaCy's entry points. Every `Language()` imports this, so the rest is imported on use."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import MISSING, fields
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.util import registry

from ..about import DEFAULT_MODEL
from .extensions import register_extensions
from .settings import DepsSettings, ParserSettings, SourceSettings

Factory = Callable[..., Callable[[Doc], Doc]]

_TRANSFORMER = {
    "@architectures": "spacy-transformers.TransformerModel.v3",
    "name": DEFAULT_MODEL,
    "get_spans": {"@span_getters": "spacy-transformers.doc_spans.v1"},
    "tokenizer_config": {},
    "transformer_config": {},
}

register_extensions()


def _default_config(own: type) -> dict[str, object]:
    settings = (*fields(SourceSettings), *fields(own))
    defaults = {field.name: field.default for field in settings if field.default is not MISSING}
    return {"model": _TRANSFORMER, **defaults}


def _with_flat_settings(make: Factory) -> Factory:
    """Let `make(nlp, name, *groups)` take the fields of its groups of settings as keywords.

    spaCy passes a config's settings so, and checks them against the factory's signature.
    """
    nlp_parameter, name_parameter, *others = inspect.signature(make).parameters.values()
    groups = [parameter.annotation for parameter in others]

    def factory(nlp: Language, name: str, **settings: object) -> Callable[[Doc], Doc]:
        def gathered(group: type) -> object:
            return group(**{field.name: settings[field.name] for field in fields(group)})

        return make(nlp, name, *map(gathered, groups))

    parameters = [nlp_parameter, name_parameter]
    for group in groups:
        own = inspect.signature(group).parameters.values()
        parameters += [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in own]
    factory.__name__ = factory.__qualname__ = make.__name__
    factory.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    factory.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return factory


@Language.factory(
    "attn_deps",
    default_config=_default_config(DepsSettings),
    default_score_weights={"attn_uuas": 1.0, "attn_uas": 0.0, "attn_per_type": None},
)
@_with_flat_settings
def make_attn_deps(
    nlp: Language, name: str, source: SourceSettings, settings: DepsSettings
) -> Callable[[Doc], Doc]:
    from .attn_deps import AttnDeps
    from .source import AttentionSource

    return AttnDeps(AttentionSource(nlp, name, source), settings)


@Language.factory(
    "attn_parser",
    assigns=[
        *("token.head", "token.dep", "token.is_sent_start", "doc.sents"),
        *("token.pos", "token.morph", "token.lemma"),
    ],
    default_config={**_default_config(ParserSettings), "source": "own"},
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
    from .attn_parser import AttnParser
    from .source import AttentionSource

    return AttnParser(AttentionSource(nlp, name, source), settings)


@registry.tokenizers("attn_deps.LearnedTokenizer.v1")
def make_learned_tokenizer(*, base: Callable[[Language], Any]) -> Callable[[Language], Any]:
    from .tokenizer import LearnedTokenizer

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
