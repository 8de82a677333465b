"""What the training dialogues show of a task. Nothing here is written for one domain."""

from pydantic import BaseModel

EDGE = "<edge>"


class Task(BaseModel):
    constraints: list[str] = []
    """The predicates that users search by."""
    identifying: list[str] = []
    """The predicates whose objects belong to one subject, such as a phone number."""
    order: tuple[str, bool] | None = None
    """The predicate that results are offered by, and whether from the highest down."""
    aliases: dict[str, str] = {}
    absent: dict[str, str] = {}
    """Values that users ask for and the KB lacks, with their predicates."""
    ordinary: list[str] = []
    """The words of everyday use. One that is also a name links only while it is on offer."""
    frames: dict[str, str] = {}
    """Neighbours, as `frame_keys` gives them, between which a predicate's value stands."""
    cues: dict[str, str] = {}
    """Words that speak of a predicate, such as "area"."""
    questions: dict[str, str] = {}
    """System turns that ask for a predicate's value."""
    slots: list[str | None] = []
    """The predicate of each argument of an API call."""
    fillers: list[str] = []
    """Words in an API call that constrain nothing."""
    refusals: list[str] = []
    """How the system begins to say that nothing matches, the commonest first."""
    continues: list[str] = []
    """System turns after which the system goes on without waiting for the user."""


def frame_keys(words: list[str], at: int) -> list[str]:
    """The neighbours of `words[at]`: both, then each alone."""
    before = words[at - 1] if at else EDGE
    after = words[at + 1] if at + 1 < len(words) else EDGE
    keys = [f"{before} _ {after}", f"_ {after}", f"{before} _"]
    return [key for key in keys if key not in (f"_ {EDGE}", f"{EDGE} _", f"{EDGE} _ {EDGE}")]
