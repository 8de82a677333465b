"""What a training batch hides from the model, so that it copes with a KB that has changed."""

import random
from collections.abc import Sequence

from kcmc.graph.triple import Subgraph
from kcmc.graph.words import normalise
from kcmc.training.examples import Token


class Hiding:
    """Until `draw` is called, nothing."""

    def __init__(self) -> None:
        self.values: set[str] = set()
        """Treated as words never seen, which can only be copied."""
        self.withheld: set[str] = set()
        """The far words of the facts that `thin` has taken away."""
        self._seeds: dict[str | None, float] = {}

    def draw(self, tokens: Sequence[Token], values: float, subjects: float, seed: str) -> None:
        """Picks these shares of the tokens' values, and of their subjects."""
        chance = random.Random(seed)
        if values:
            words = sorted({_value_word(token) for token in tokens if token.kind == "value"})
            self.values = {word for word in words if chance.random() < values}
        if subjects:
            names = sorted({token.entity for token in tokens if token.entity})
            self._seeds = {name: chance.random() for name in names if chance.random() < subjects}

    def is_unseen(self, token: Token) -> bool:
        return token.kind == "name" or (token.kind == "value" and _value_word(token) in self.values)

    def thin(self, entity: str | None, triples: Subgraph) -> Subgraph:
        """A picked subject loses about half its predicates, the same ones wherever it is read."""
        if (seed := self._seeds.get(entity)) is None:
            return triples
        lost = {
            fact
            for fact in triples
            if fact.head == entity and random.Random(f"{seed}{fact.relation}").random() < 0.5
        }
        self.withheld.update(normalise(fact.tail) for fact in lost)
        return tuple(fact for fact in triples if fact not in lost)


def _value_word(token: Token) -> str:
    return normalise(token.entity or token.word)
