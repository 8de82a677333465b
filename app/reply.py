"""What a bot answers, and why."""

from dataclasses import dataclass
from typing import Any

from kcmc.graph.retrieval import Matches
from kcmc.loaders.dialogue import Turn
from kcmc.training.responding import Response, Word


@dataclass(frozen=True)
class Reply:
    turns: tuple[Turn, ...]
    """What the reply adds to the history, with the API calls and silences that users never see."""
    responses: tuple[Response, ...]
    """The turns that the user does see, with the attention behind each word."""
    constraints: dict[str, str]
    matches: Matches | None
    """What the KB has for the constraints, if there are any."""

    @property
    def text(self) -> str:
        return "\n".join(response.text for response in self.responses)

    @property
    def tokens(self) -> list[Word]:
        """Joined, each after its `space`, they give `text`."""
        return [
            word._replace(space="\n") if number and not at else word
            for number, response in enumerate(self.responses)
            for at, word in enumerate(response.words)
        ]

    def as_json(self) -> dict[str, Any]:
        return {
            "text": self.text,
            "tokens": [token._asdict() for token in self.tokens],
            "constraints": self.constraints,
            "api_calls": [turn.text for turn in self.turns if turn.is_api_call],
        }
