"""Altered copies of the dialog bAbI files, for ablations and for the renaming test."""

import gzip
import random
import re
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

_FACT = re.compile(r"\d+ (\S+) (R_\w+)\s(\S+)")
_NO_RESULT = re.compile(r"\d+ api_call no result")


def lines_of(path: Path) -> list[str]:
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return content.decode().splitlines()


def facts_of(path: Path) -> list[tuple[str, ...]]:
    return [fact.groups() for line in lines_of(path) if (fact := _FACT.fullmatch(line))]


def copy(path: Path, folder: Path, change: Callable[[str], str | None]) -> Path:
    """`path` with each line changed, or dropped where `change` gives None."""
    folder.mkdir(parents=True, exist_ok=True)
    target, number, lines = folder / f"{path.name.partition('.')[0]}.txt", 0, []
    for line in lines_of(path):
        number = 0 if line.startswith("1 ") else number
        if (changed := change(line)) is not None:
            number += 1
            lines.append(re.sub(r"^\d+", str(number), changed))
    target.write_text("\n".join(lines) + "\n")
    return target


def without_results(line: str) -> str | None:
    return None if _FACT.fullmatch(line) or _NO_RESULT.fullmatch(line) else line


def shuffling(kb: Path) -> Callable[[str], str]:
    """Each subject gets another's object, drawn apart for each predicate, in any file."""
    objects = defaultdict[str, dict[str, str]](dict)
    for subject, predicate, value in facts_of(kb):
        objects[predicate][subject] = value
    chance = random.Random(0)
    for predicate, own in objects.items():
        objects[predicate] = dict(
            zip(own, chance.sample(list(own.values()), len(own)), strict=True)
        )

    def change(line: str) -> str:
        fact = _FACT.fullmatch(line)
        return line[: fact.start(3)] + objects[fact[2]].get(fact[1], fact[3]) if fact else line

    return change


def renaming(*files: Path) -> Callable[[str], str]:
    """Every restaurant gets a made-up name, also within its phone, address and post code."""
    names = sorted(
        {fact[0] for file in files for fact in facts_of(file)}, key=lambda n: (-len(n), n)
    )
    chance = random.Random(0)
    new = {name: "".join(chance.choices("bcdfghklmnprstvz", k=5)) + "_house" for name in names}
    spellings = "|".join("[ _]".join(map(re.escape, name.split("_"))) for name in names)
    mention = re.compile(rf"\b({spellings})(?=\b|_phone\b|_address\b|_post_code\b)", re.IGNORECASE)

    def change(line: str) -> str:
        def rename(found: re.Match[str]) -> str:
            by_user = found.start() < line.find("\t")
            is_verb = found[1] == "ask" and (by_user or line[found.end() :].startswith(" for "))
            return found[1] if is_verb else new[found[1].lower().replace(" ", "_")]

        return mention.sub(rename, line)

    return change


def known_from(*dialogues: Path) -> Callable[[str], str | None]:
    """Keeps the KB's restaurants whose cuisine occurs in `dialogues`, going by their names."""
    cuisines = {fact[2] for path in dialogues for fact in facts_of(path) if fact[1] == "R_cuisine"}
    return lambda line: line if cuisines.intersection(line.split()[1].split("_")) else None
