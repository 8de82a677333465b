"""What every dialogue format is read into."""

from dataclasses import dataclass
from typing import Literal

from kcmc.graph.triple import Triple

SILENCE = "<SILENCE>"
API_CALL = "api_call"

Speaker = Literal["user", "system", "persona"]


@dataclass(frozen=True)
class Turn:
    speaker: Speaker
    text: str
    is_target: bool = False
    """Whether a model learns to say this turn, and is scored on it."""
    results: tuple[Triple, ...] | None = None
    """What an API call returned just before this turn. Empty means that nothing matched."""

    @property
    def is_api_call(self) -> bool:
        return self.speaker == "system" and self.text.split()[:1] == [API_CALL]


Dialogue = tuple[Turn, ...]
