"""The heads that the explorer shows of one model, and the one that it opens on."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from spacy.language import Language

from ..core.ensemble import Member
from ..core.heads import Grid, Head
from ..core.trees import ATTENDERS, Attender
from ..corpus.named import SAMPLE
from ..corpus.reader import load_treebank
from ..errors import AttnDepsError
from ..models.encoder import Encoder
from ..models.naming import public_name
from ..parser.pipelines.building import last_component
from ..pipeline.attn_deps import AttnDeps
from ..pipeline.default_heads import default_choice, shipped_heads
from ..pipeline.source import AttentionSource
from ..scoring.best_heads import best_ensemble
from .readings import Subject
from .setup import Setup


@dataclass
class ShownHeads:
    """The model loads on first use, so that what is wrong with the text is told first."""

    nlp: Language
    setup: Setup

    @property
    def encoder(self) -> Encoder:
        return self._source.encoder()

    @cached_property
    def grid(self) -> Grid:
        whole, layers = self.encoder.grid, self.setup.layers
        if layers is None:
            return whole
        layers = [layers] if isinstance(layers, int) else list(layers)
        if not layers or not set(layers) <= set(whole.numbers):
            raise AttnDepsError(
                f"--layers is {layers}, but the model's layers are {list(whole.numbers)}."
            )
        numbers = tuple(number for number in whole.numbers if number in layers)
        return Grid(len(numbers), whole.heads, numbers)

    @cached_property
    def subject(self) -> Subject:
        grid, encoder, (members, chosen_on) = self.grid, self.encoder, self._ensemble()
        if members:
            encoder.grid.expand([str(member.head) for member in members])  # refuses unknown heads
        head, attender = next(one for one in self._defaults() if one[0].layer in grid.numbers)
        is_together = bool(members) and self._own is not None and members == self._own.ensemble
        name, revision = public_name(encoder.name), self.setup.ref.revision
        return Subject(
            f"{name}@{revision}" if revision else name,
            grid,
            encoder.causal,
            (None if is_together else head, attender),
            members,
            chosen_on,
        )

    @property
    def _source(self) -> AttentionSource:
        return last_component(self.nlp).source

    @property
    def _own(self) -> AttnDeps | None:
        """The pipeline's attn_deps on this model, whose tree `visualize` and `render` draw."""
        pipes = (pipe for _, pipe in reversed(self.nlp.pipeline) if isinstance(pipe, AttnDeps))
        return next((pipe for pipe in pipes if pipe.source.own.name == self._source.own.name), None)

    def _defaults(self) -> Iterator[tuple[Head, Attender]]:
        """The component's own head, and then those to fall back on if --layers hides it."""
        expand = self.encoder.grid.expand
        if own := self._own:
            yield from ((head, own.attender) for head in expand(own.heads))
        choice = default_choice(self._source, "mean")
        for heads, attender in map(choice.pick, (None, *ATTENDERS)):
            yield expand(heads)[0], attender
        yield self.grid.head(0), "dependent"

    def _ensemble(self) -> tuple[list[Member], str | None]:
        """The members, and the data on which they were chosen, if that is known."""
        if self.setup.ensemble is not True:
            return list(map(Member.from_json, self.setup.ensemble or [])), None
        if self._own and self._own.ensemble:
            return self._own.ensemble, None
        if shipped := shipped_heads(self._source):
            return shipped.ensemble, shipped.treebank
        members = best_ensemble(self.encoder, load_treebank(SAMPLE).sentences)
        return members, "the small, model-labelled English sample"
