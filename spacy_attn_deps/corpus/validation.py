"""Whether data can be gold. Every verb that scores or learns asks here."""

import hashlib
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from ..about import MAX_LABELS
from ..core.trees import UNANNOTATED
from ..errors import DataError, check_choice
from .drafts import (
    TELLING_ARCS,
    arc_labels,
    is_clearly_unlabelled,
    is_unlabelled,
    is_unmarked_parse,
    is_untouched,
    text_of,
)
from .multiword import written_tokens
from .named import SAMPLE
from .sentence import Sentence
from .treebank import Treebank

_MARKED_FORM = re.compile(r"-[LR][RSC]B-|_[^\W_]+_?|[^\W_]+_")


def validate_gold(
    treebank: Treebank, *, learning: bool = False, drafts: str | None = None
) -> Treebank:
    """Take out the trees that cannot be gold, and note what is doubtful in the rest.

    drafts: `accept` or `skip` a parser's untouched sentences. A second call changes nothing.
    """
    if drafts is not None:
        check_choice("--drafts", drafts, ("accept", "skip"))
    drafts = drafts or cast(str | None, treebank.options.get("drafts"))
    treebank = replace(treebank, options={**treebank.options, "drafts": drafts})
    treebank = _withdraw(
        _settle_drafts(treebank.require_arcs(), learning, drafts),
        _is_blanked,
        "have _ in place of their words",
        "Restore the words, as the treebank's README describes.",
    )
    if learning and drafts != "accept" and any(map(is_clearly_unlabelled, treebank.sentences)):
        treebank = _withdraw(
            treebank,
            is_unlabelled,
            "are uncorrected drafts, with `dep` for every relation",
            "Correct them, and write _ for a relation that you do not know.",
        )
    if len(labels := set(treebank.gold.relations[treebank.gold.arcs].tolist())) > MAX_LABELS:
        raise DataError(
            f"{treebank.name} has {len(labels)} different relations, and the limit is "
            f"{MAX_LABELS}. Check its DEPREL column, or drop the subtypes."
        )
    return replace(treebank, notes=tuple(dict.fromkeys([*treebank.notes, *_doubts(treebank)])))


def held_out(scored: Treebank, fitted: Collection[int], what: str, fix: str) -> Treebank:
    """The sentences that nothing was fitted to. Every verb that scores trees asks here.

    fitted: the `text_hash` of each sentence of `what`, which heads or weights were chosen on.
    """
    seen = [text_hash(s) in fitted or _written_hash(s) in fitted for s in scored.sentences]
    if not any(seen):
        return scored
    counted = f"Sentences of {scored.name} that are in {what}, and so are not scored"
    rest = scored.without(seen, f"{counted}: {sum(seen)} of {len(seen)}.")
    if not any((sentence.governors >= 0).any() for sentence in rest.sentences):
        raise DataError(
            f"No sentence of {scored.name} is left to score, since all are in {what}. {fix}"
        )
    return rest


def apart_from_dev(scored: Treebank, dev: Treebank | None) -> Treebank:
    fix = "Give --dev other sentences, or leave it out to cross-validate."
    return held_out(scored, hashes_of(dev.sentences if dev else ()), "the dev data", fix)


def unseen(sentences: Iterable[Sentence], known: Iterable[Sentence]) -> list[Sentence]:
    hashes = hashes_of(known)
    return [sentence for sentence in sentences if text_hash(sentence) not in hashes]


def hashes_of(sentences: Iterable[Sentence]) -> frozenset[int]:
    return frozenset(map(text_hash, sentences))


def text_hash(sentence: Sentence) -> int:
    return _hash(text_of(sentence))


def _written_hash(sentence: Sentence) -> int:
    """As raw text is learned, where `du` is not yet `de le`."""
    return _hash("".join(token.form for token in written_tokens(sentence)))


def _hash(text: str) -> int:
    digest = hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


def _settle_drafts(treebank: Treebank, learning: bool, drafts: str | None) -> Treebank:
    """A score cannot settle it alone: the untouched ones may be the ones that were right."""
    untouched, name = list(map(is_untouched, treebank.sentences)), treebank.name
    if not any(untouched):
        return treebank
    drafts = drafts or ("skip" if learning else None)
    count = f"{sum(untouched)} of {len(untouched)}"
    approve = "write `# draft = checked` in place of the mark of each that is right as it is"
    if drafts == "accept":
        accepted = f"Sentences of {name} that are untouched drafts, and count as gold: {count}."
        return replace(treebank, notes=(*treebank.notes, accepted))
    if drafts is None or all(untouched):
        first = treebank.sentences[untouched.index(True)].origin
        skip = "" if all(untouched) else " --drafts skip leaves them out, which biases a score too."
        raise DataError(
            f"Sentences of {name} that are a parser's untouched drafts, and so are not gold: "
            f"{count}. The first is at {first}. Correct them, and {approve}. If you have checked "
            f"them all, give --drafts accept.{skip}"
        )
    skipped = f"Sentences of {name} that are untouched drafts, and are left out: {count}."
    return treebank.without(untouched, f"{skipped} To keep some, {approve}.").require_arcs()


def _withdraw(
    treebank: Treebank, is_unfit: Callable[[Sentence], bool], fault: str, fix: str
) -> Treebank:
    unfit = [bool((s.governors >= 0).any()) and is_unfit(s) for s in treebank.sentences]
    if not any(unfit):
        return treebank
    sentences = [
        replace(s, governors=np.full(len(s), UNANNOTATED, np.int32)) if out else s
        for s, out in zip(treebank.sentences, unfit, strict=True)
    ]
    if not any((sentence.governors >= 0).any() for sentence in sentences):
        raise DataError(f"The sentences of {treebank.name} {fault}. {fix}")
    counted = f"Sentences of {treebank.name} that {fault}, and are left out: {sum(unfit)}. {fix}"
    return replace(treebank, sentences=sentences, notes=(*treebank.notes, counted))


def _is_blanked(sentence: Sentence) -> bool:
    return 3 * sentence.words.count("_") > 2 * len(sentence)


def _is_placeholder(sentence: Sentence) -> bool:
    """A chain, or every word under one end of the sentence."""
    words = np.flatnonzero(sentence.governors >= 0)
    governors = sentence.governors[words]
    is_star = set(governors.tolist()) in ({0}, {len(sentence) - 1})
    return is_star or set((governors - words).tolist()) in ({1}, {-1})


def _doubts(treebank: Treebank) -> Iterator[str]:
    name, trees = treebank.name, [s for s in treebank.sentences if (s.governors >= 0).any()]
    if name == SAMPLE:
        yield "The sample is small and model-labelled. Do not publish its scores as a treebank's."
    if treebank.skipped:
        yield f"Invalid sentences skipped in {name}: {len(treebank.skipped)}."
    marked = sum(bool(_MARKED_FORM.fullmatch(word)) for s in trees for word in s.words)
    counts = {
        "Sentences of {} whose heads look like placeholders, a mere chain or star, and not "
        "like annotation: {}.": _count_placeholders(trees),
        "Sentences of {} that look like uncorrected drafts, with `dep` for every relation: "
        "{}.": sum(map(is_clearly_unlabelled, trees)),
        "Sentences of {} that carry a parser's Confidence, and are predictions unless someone "
        "has corrected them: {}.": sum(map(is_unmarked_parse, trees)),
        "Every copy of a repeated sentence counts, and a head may be chosen on one copy and scored "
        "on another. Sentences of {} that repeat an earlier one: {}.": len(trees)
        - len(set(map(text_of, trees))),
        "Words of {} with an annotation mark, such as -LRB- or a clitic's _, which the model "
        "reads as text: {}. That can lower its scores; restore the plain forms.": marked,
    }
    yield from (text.format(name, count) for text, count in counts.items() if count)


def _count_placeholders(trees: Sequence[Sentence]) -> int:
    """Count the trees that look like placeholders.

    Real trees are chains now and then, but then they have several labels and are few.
    """
    telling = [sentence for sentence in trees if len(arc_labels(sentence)) >= TELLING_ARCS]
    plain = list(filter(_is_placeholder, telling))
    if len(plain) >= 3 and 2 * len(plain) > len(telling):
        return len(plain)
    return sum(set(arc_labels(sentence)) <= {"_", "dep"} for sentence in plain)
