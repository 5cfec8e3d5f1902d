"""spaCy's entry points. Every `Language()` imports this, so the rest is imported on use."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.util import registry
from thinc.api import Model

from ..about import DEFAULT_MODEL, MAX_WORDS
from .extensions import register_extensions

_TRANSFORMER = {
    "@architectures": "spacy-transformers.TransformerModel.v3",
    "name": DEFAULT_MODEL,
    "get_spans": {"@span_getters": "spacy-transformers.doc_spans.v1"},
    "tokenizer_config": {},
    "transformer_config": {},
}
_ORIGIN = {"revision": None, "tokenizer": None, "trust_remote_code": False, "weights_hash": None}

register_extensions()


@Language.factory(
    "attn_deps",
    default_config={
        "model": _TRANSFORMER,
        "source": "auto",
        "heads": None,
        "attender": None,
        "pooling": "mean",
        "ensemble": False,
        "set_heads": False,
        "keep_attention": False,
        "precision": "float32",
        "prefix": "attn",
        "max_words": MAX_WORDS,
        **_ORIGIN,
    },
    default_score_weights={"attn_uuas": 1.0, "attn_uas": 0.0, "attn_per_type": None},
)
def make_attn_deps(
    nlp: Language,
    name: str,
    *,
    model: Model,
    source: str,
    heads: list[str] | None,
    attender: str | None,
    pooling: str,
    set_heads: bool,
    keep_attention: bool,
    precision: str,
    prefix: str,
    max_words: int,
    revision: str | None = None,
    tokenizer: str | None = None,
    trust_remote_code: bool = False,
    weights_hash: str | None = None,
    ensemble: bool | list[dict[str, Any]] = False,
) -> Callable[[Doc], Doc]:
    from .attn_deps import AttnDeps
    from .source import AttentionSource

    return AttnDeps(
        AttentionSource(
            nlp,
            name,
            model,
            mode=source,
            max_words=max_words,
            revision=revision,
            tokenizer=tokenizer,
            trust_remote_code=trust_remote_code,
            weights_hash=weights_hash,
        ),
        heads=heads,
        attender=attender,
        pooling=pooling,
        set_heads=set_heads,
        keep_attention=keep_attention,
        precision=precision,
        prefix=prefix,
        ensemble=ensemble,
    )


@Language.factory(
    "attn_parser",
    assigns=[
        *("token.head", "token.dep", "token.is_sent_start", "doc.sents"),
        *("token.pos", "token.morph", "token.lemma"),
    ],
    default_config={
        "model": _TRANSFORMER,
        "source": "own",
        "features": "all",
        "keep_annotation": False,
        "precision": "float32",
        "save_transformer": True,
        "prefix": "attn",
        "max_words": MAX_WORDS,
        **_ORIGIN,
    },
    default_score_weights={
        "dep_uas": 0.5,
        "dep_las": 0.5,
        "dep_las_per_type": None,
        "ud_uas": 0.0,
        "ud_las": 0.0,
    },
)
def make_attn_parser(
    nlp: Language,
    name: str,
    *,
    model: Model,
    source: str,
    features: str,
    prefix: str,
    max_words: int,
    revision: str | None = None,
    tokenizer: str | None = None,
    trust_remote_code: bool = False,
    weights_hash: str | None = None,
    keep_annotation: bool = False,
    precision: str = "float32",
    save_transformer: bool = True,
) -> Callable[[Doc], Doc]:
    from .attn_parser import AttnParser
    from .source import AttentionSource

    return AttnParser(
        AttentionSource(
            nlp,
            name,
            model,
            mode=source,
            max_words=max_words,
            revision=revision,
            tokenizer=tokenizer,
            trust_remote_code=trust_remote_code,
            weights_hash=weights_hash,
        ),
        features=features,
        prefix=prefix,
        keep_annotation=keep_annotation,
        precision=precision,
        save_transformer=save_transformer,
    )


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
) -> Callable[[Language], Iterable[Example]]:
    from .training_data import ConlluCorpus

    return ConlluCorpus(path, limit=int(limit), skip_invalid=skip_invalid, encoding=encoding)


@registry.misc("attn_deps.sentence_spans.v1")
def make_sentence_spans() -> Callable[[list[Doc]], list[list[Span]]]:
    from ..corpus.boundaries import sentence_spans

    return sentence_spans
