"""Decides the language of an input. Every verb's model, words and parser follow from it.

The user's `--lang` comes first, then what the input states, and then what its text shows. Text
overrules a statement, or is refused under `--lang`, only where it is plainly in another language.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby, islice
from typing import Literal, NamedTuple

from ..about import ANY_LANGUAGE, DEFAULT_LANGUAGE, default_model
from ..errors import DataError, note
from ..wording import counted, listing
from .identifier import Guess
from .languages import language_name

_WINDOW_CHARACTERS = 300
_SHORTEST_FILE = 60  # in characters; a shorter file shares a window with the next
_WINDOWS_A_BLOCK, _MOST_WINDOWS = 4, 192
_FOREIGN_SHARE = 0.25
_FOREIGN_RUN_CHARACTERS = 1000
_LIKELY = 0.5
ESCAPE = "--no-language-check"


class MixedLanguagesError(DataError):
    """An input is in several languages, where one is needed."""


class Excerpt(NamedTuple):
    """Some text, and the file and line on which it starts."""

    origin: str
    text: str


class LanguageChoice(NamedTuple):
    """A language, and what it rests on.

    basis: `option` is --lang, `stated` is a file's name, a comment or a Doc's language, `pipeline`
        is that of the user's pipeline, and `default` means that nothing tells.
    """

    code: str
    basis: Literal["option", "stated", "pipeline", "text", "default"]

    @property
    def is_told(self) -> bool:
        return self.basis in ("option", "stated")


class Foreign(NamedTuple):
    """Text that is plainly not in the expected language. is_all: no other text was found."""

    code: str
    origin: str
    is_all: bool

    def describe(self, name: str) -> str:
        language = language_name(self.code)
        if self.is_all:
            return f"{name} seems to be {language}"
        return f"{name} seems to be partly {language}, and the language changes at {self.origin}"


@dataclass(frozen=True)
class TextSample:
    """Passages from all over an input, of which only a bounded number is held.

    excerpts: gives the input's lines or sentences from the start, each time that it is called.
    """

    name: str
    excerpts: Callable[[], Iterable[Excerpt]]

    @property
    def text(self) -> str:
        return " ".join(self._sampled.values())

    @cached_property
    def main_language(self) -> str:
        """The likeliest language of most of the text, or `xx` if none stands out."""
        shares = Counter[str]()
        for guess in self._guesses:
            shares.update({code: p * len(guess.text) for code, p in guess.weighted.items()})
        if not shares:
            return ANY_LANGUAGE
        best = max(shares, key=shares.__getitem__)
        is_sure = any(guess.is_sure and guess.best == best for guess in self._guesses)
        return best if is_sure or shares[best] >= _LIKELY * shares.total() else ANY_LANGUAGE

    def likeliest_of(self, codes: Iterable[str]) -> str:
        return max(codes, key=lambda code: sum(g.chance_of([code]) for g in self._guesses))

    def is_mostly_not(self, code: str) -> bool:
        return self._share_of([guess.rules_out([code]) for guess in self._guesses]) > 0.5

    def is_surely(self, code: str) -> bool:
        return self._share_of([g.is_sure and g.best == code for g in self._guesses]) > 0.5

    def foreign_share(self, expected: Collection[str]) -> float:
        return self._share_of(self._foreign_marks(expected))

    def foreign_to(
        self, expected: Collection[str], *, any_long_run: bool = False
    ) -> Foreign | None:
        """The other language, if a good part of the text is in one.

        any_long_run: a long passage counts too, however small a part of the whole it is.
        """
        marks = self._foreign_marks(expected)
        runs = groupby(range(len(marks)), marks.__getitem__)
        longest = max((list(run) for is_foreign, run in runs if is_foreign), key=len, default=[])
        length = sum(len(self._guesses[number].text) for number in longest)
        is_long = any_long_run and length >= _FOREIGN_RUN_CHARACTERS
        if not is_long and self._share_of(marks) < _FOREIGN_SHARE:
            return None
        found = Counter(self._guesses[number].best for number in longest).most_common(1)[0][0]
        others = (g for g, is_foreign in zip(self._guesses, marks, strict=True) if not is_foreign)
        if not any(guess.contradicts([found]) for guess in others):
            return Foreign(found, self.name, is_all=True)
        if longest[0]:
            return Foreign(found, self._change_before(longest[0], expected, [found]), False)
        return Foreign(found, self._change_before(longest[-1] + 1, [found], expected), False)

    @cached_property
    def _sampled(self) -> dict[int, str]:
        """Blocks of windows at even steps, by their numbers. The step grows with the text."""
        kept, step = dict[int, str](), 1
        for number, window in enumerate(_windows(self.excerpts())):
            if number // _WINDOWS_A_BLOCK % step == 0:
                kept[number] = " ".join(excerpt.text for excerpt in window)
            if len(kept) > _MOST_WINDOWS:
                step *= 2
                kept = {n: text for n, text in kept.items() if n // _WINDOWS_A_BLOCK % step == 0}
        return kept

    @cached_property
    def _guesses(self) -> list[Guess]:
        return list(map(Guess, self._sampled.values()))

    def _foreign_marks(self, expected: Collection[str]) -> list[bool]:
        is_open = ANY_LANGUAGE in expected
        return [not is_open and guess.contradicts(expected) for guess in self._guesses]

    def _share_of(self, marks: Sequence[bool]) -> float:
        lengths = [len(guess.text) for guess in self._guesses]
        marked = (length for length, mark in zip(lengths, marks, strict=True) if mark)
        return sum(marked) / max(sum(lengths), 1)

    def _change_before(self, sampled: int, earlier: Collection[str], later: Collection[str]) -> str:
        """Where the text turns from one language to the other, near one of the sampled windows."""
        numbers = list(self._sampled)
        first, last = max(numbers[sampled - 1] - 1, 0), numbers[min(sampled, len(numbers) - 1)] + 1
        lead, change = 0.0, None
        for window in islice(_windows(self.excerpts()), first, last + 1):
            for origin, text in window:
                guess = Guess(text)
                change = change or origin
                lead += (guess.chance_of(later) - guess.chance_of(earlier)) * len(text)
                if lead < 0:
                    lead, change = 0.0, None
        return change or origin


@dataclass
class LanguageWatch:
    """Follows a stream whose language was decided on its start, since the rest had not come."""

    name: str
    expected: Sequence[str]
    _recent: list[Excerpt] = field(default_factory=list)
    _characters: int = 0
    _foreign: float = 0

    def see(self, excerpts: Iterable[Excerpt]) -> None:
        """Raise an error once a good part of the stream so far is in another language."""
        self._recent += excerpts
        sample = TextSample(self.name, self._recent.__iter__)
        length = sum(len(excerpt.text) for excerpt in self._recent)
        characters = self._characters + length
        foreign = self._foreign + length * sample.foreign_share(self.expected)
        if foreign >= _FOREIGN_SHARE * characters and (found := sample.foreign_to(self.expected)):
            raise MixedLanguagesError(
                f"{self.name} is read as {language_name(self.expected[0])}, but from "
                f"{self._recent[0].origin if found.is_all else found.origin} on it seems to be "
                f"{language_name(found.code)}. Give --lang {found.code} if all of it is, or "
                f"{ESCAPE} to go on as it began."
            )
        if length >= _FOREIGN_RUN_CHARACTERS:
            self._recent, self._characters, self._foreign = [], characters, foreign


def choose_language(
    sample: TextSample, named: str | None, stated: Collection[str], *, check: bool = True
) -> LanguageChoice:
    """The one language in which an input is read.

    named: the user's --lang. stated: what the input says of itself, if anything.
    check: false where the text must not overrule either.
    """
    if told := told_language(sample, named, stated, check=check):
        return told
    if not sample.is_mostly_not(DEFAULT_LANGUAGE):
        is_plain = sample.is_surely(DEFAULT_LANGUAGE)
        choice = LanguageChoice(DEFAULT_LANGUAGE, "text" if is_plain else "default")
    else:
        choice = LanguageChoice(sample.main_language, "text")
    if check and (foreign := sample.foreign_to([choice.code], any_long_run=True)):
        raise MixedLanguagesError(
            f"{foreign.describe(sample.name)}. Give each language a file of its own, or read it "
            f"all as {language_name(choice.code)} with --lang {choice.code} {ESCAPE}."
        )
    return choice


def told_language(
    sample: TextSample, named: str | None, stated: Collection[str], *, check: bool = True
) -> LanguageChoice | None:
    """The language that the user or the input gives, if the text does not speak against it."""
    if named:
        if check and (foreign := sample.foreign_to([named])):
            raise DataError(_not_as_named(sample.name, named, foreign))
        return LanguageChoice(named, "option")
    if len(stated) > 1:
        names = listing(sorted(map(language_name, stated)))
        raise MixedLanguagesError(
            f"{sample.name} holds several languages: {names}. Give each language's files on their "
            "own."
        )
    for code in stated:
        if not (check and sample.foreign_to([code])):
            return LanguageChoice(code, "stated")
    return None


def model_by_language(languages: Iterable[tuple[str, Callable[[], LanguageChoice]]]) -> str:
    """The one transformer for these named inputs. One in several languages needs no refusal."""
    choices = []
    for name, choose in languages:
        try:
            choices.append((name, choose()))
        except MixedLanguagesError:
            choices.append((name, LanguageChoice(ANY_LANGUAGE, "text")))
    model = default_model(*(choice.code for _, choice in choices))
    for name, (code, basis) in choices:
        if basis == "text" and code != DEFAULT_LANGUAGE:
            seeming = (
                "in other languages than English" if code == ANY_LANGUAGE else language_name(code)
            )
            note(f"{name} seems to be {seeming}, so the model is {model}. --model names another.")
    return model


def tell_languages(languages: Iterable[tuple[str, LanguageChoice]]) -> None:
    """Say which named inputs are taken for another language than English, by their text alone."""
    names = defaultdict(list)
    for name, language in languages:
        if language.basis in ("text", "default") and language.code != DEFAULT_LANGUAGE:
            names[language.code].append(name)
    for code, (first, *others) in names.items():
        more = f" and {counted(len(others), 'other file')}" if others else ""
        note(f"Read as {language_name(code)}: {first}{more}. If that is wrong, give --lang.")


def _not_as_named(name: str, named: str, foreign: Foreign) -> str:
    language = language_name(named)
    if foreign.is_all:
        fix = f"Give --lang {foreign.code}, or leave out --lang"
    else:
        fix = "Give each language a file of its own"
    return (
        f"{foreign.describe(name)}, but --lang {named} is {language}. {fix}. To read it as "
        f"{language} all the same, give {ESCAPE}."
    )


def _windows(excerpts: Iterable[Excerpt]) -> Iterator[list[Excerpt]]:
    """Runs of text that are long enough to show their language. A long line fills several."""
    window, length = list[Excerpt](), 0
    for origin, text in excerpts:
        if length >= _SHORTEST_FILE and _file_of(origin) != _file_of(window[-1].origin):
            yield window
            window, length = [], 0
        for start in range(0, len(text), _WINDOW_CHARACTERS):
            if part := text[start : start + _WINDOW_CHARACTERS].strip():
                window.append(Excerpt(origin, part))
                length += len(part)
            if length >= _WINDOW_CHARACTERS - 2:  # a full part may have lost a space at each end
                yield window
                window, length = [], 0
    if window:
        yield window


def _file_of(origin: str) -> str:
    return origin.rpartition(":")[0]
