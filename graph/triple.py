"""The unit of knowledge."""

from typing import NamedTuple


class Triple(NamedTuple):
    head: str
    relation: str
    tail: str

    def far_end(self, entity: str) -> str:
        """The end that is not `entity`."""
        return self.tail if self.head == entity else self.head


Subgraph = tuple[Triple, ...]
