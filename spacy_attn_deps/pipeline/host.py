"""Tracks the pipeline that a component runs in, and the pipes before and after it."""

from spacy.language import Language

from .patches import calling_pipeline

_Pipes = list[tuple[str, object]]


class Host:
    """The pipeline of a component, with the component's name and its neighbours there.

    joined: the pipeline that it last joined.
    """

    def __init__(self, nlp: Language, name: str) -> None:
        self.joined, self.name = nlp, name
        self.component: object = None
        self._is_shared = False

    @property
    def nlp(self) -> Language:
        """The pipeline that is calling. The stack is walked only if several have the component."""
        return (self._is_shared and calling_pipeline(self.component)) or self.joined

    def join(self, name: str) -> None:
        """Note the pipeline that is adding or renaming the component."""
        nlp = calling_pipeline(self.component) or self.joined
        self._is_shared = self._is_shared or nlp is not self.joined
        self.joined, self.name = nlp, name

    def earlier_pipes(self) -> list[object]:
        """The enabled pipes that run before the component."""
        return [pipe for _, pipe in self._neighbours(self.nlp)[0]]

    def later_factories(self) -> set[str]:
        """The factories of the enabled pipes that run after it."""
        nlp = self.nlp
        return {nlp.get_pipe_meta(name).factory for name, _ in self._neighbours(nlp)[1]}

    def _neighbours(self, nlp: Language) -> tuple[_Pipes, _Pipes]:
        earlier: _Pipes = []
        later: _Pipes = []
        side, disabled = earlier, nlp.disabled
        for name, pipe in nlp.components:
            if pipe is self.component:
                side = later = []
            elif name not in disabled:
                side.append((name, pipe))
        return earlier, later
