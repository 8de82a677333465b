"""ConceptNet's official dump: `assertion, relation, start, end, JSON` between tabs."""

import json
from collections.abc import Iterator
from pathlib import Path

from kcmc.errors import InputError
from kcmc.loaders.kb_row import KbRow, Skipped, parse_weight
from kcmc.loaders.text import bad_line, read_lines

# Those of ConceptNet 100k, whose rows start with the relation.
CORE_RELATIONS = frozenset(
    {
        *("AtLocation", "CapableOf", "Causes", "CausesDesire", "CreatedBy", "DefinedAs"),
        *("DesireOf", "Desires", "HasA", "HasFirstSubevent", "HasLastSubevent"),
        *("HasPainCharacter", "HasPainIntensity", "HasPrerequisite", "HasProperty", "HasSubevent"),
        *("InheritsFrom", "InstanceOf", "IsA", "LocatedNear", "LocationOfAction", "MadeOf"),
        *("MotivatedByGoal", "NotCapableOf", "NotDesires", "NotHasA", "NotHasProperty", "NotIsA"),
        *("NotMadeOf", "PartOf", "ReceivesAction", "RelatedTo", "SymbolOf", "UsedFor"),
    }
)


def read_conceptnet(path: Path, language: str = "en") -> Iterator[KbRow | Skipped]:
    prefix = f"/c/{language.lower()}/"

    def term(uri: str) -> str:
        return uri[len(prefix) :].partition("/")[0]  # What follows names a sense.

    for number, line in read_lines(path):
        cells = line.split("\t")
        if len(cells) != 5 or not cells[1].startswith("/r/"):
            if not line.strip():
                continue
            raise bad_line(path, number, "expected ConceptNet's five columns, between tabs")
        _, relation, start, end, details = cells
        if not (start.startswith(prefix) and end.startswith(prefix)):
            yield "other language" if end.startswith("/c/") else "link to another site"
            continue
        try:
            weight = parse_weight(json.loads(details)["weight"])
        except (ValueError, KeyError, TypeError, InputError) as error:
            raise bad_line(path, number, "the last column is not JSON with a weight") from error
        yield number, term(start), relation.removeprefix("/r/"), term(end), weight
