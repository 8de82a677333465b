"""Every query, one parameterised `.cypher` file each."""

from functools import cache
from importlib.resources import files


@cache
def query(name: str) -> str:
    """The text of `NAME.cypher`."""
    return files(__name__).joinpath(f"{name}.cypher").read_text(encoding="utf-8")
