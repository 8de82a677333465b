"""Generated KBs and dialogues. Every name, number and sentence here is made up."""

import json
import random
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from kcmc.graph.triple import Triple
from kcmc.loaders.dialogue import API_CALL

Item = dict[str, str]


@dataclass(frozen=True)
class Slot:
    """A predicate that users search by. Phrases have {} where the value goes."""

    predicate: str
    values: tuple[str, ...]
    phrases: tuple[str, ...]
    question: str
    indifference: tuple[str, ...]


@dataclass(frozen=True)
class Detail:
    """A predicate that users ask about. `pattern` makes its values of a number."""

    predicate: str
    pattern: str
    requests: tuple[str, ...]
    answer: str


@dataclass(frozen=True)
class SampleDomain:
    thing: str
    names: tuple[tuple[str, ...], tuple[str, ...]]
    slots: tuple[Slot, ...]
    lacking: tuple[str, ...]
    """Values of the first slot that users ask for and the KB does not have."""
    details: tuple[Detail, ...]
    score: str
    offer: str
    calls_api: bool


def _listed(text: str) -> tuple[str, ...]:
    return tuple(text.split("|"))


RESTAURANTS = SampleDomain(
    thing="restaurant",
    names=(
        _listed("Amber|Copper|Velvet|Juniper|Marble|Willow|Saffron|Harbour|Lantern|Pepper"),
        _listed("Spoon|Garden|Kettle|Terrace|Oven|Cellar|Orchard|Pantry"),
    ),
    slots=(
        Slot(
            "cuisine",
            _listed("Italian|Indian|Chinese|French|Thai|Mexican"),
            _listed("serving {} food|with {} food|that serves {} food|for {} cuisine"),
            "What kind of food would you like?",
            _listed("any food|any kind of food|any cuisine|with any food"),
        ),
        Slot(
            "area",
            _listed("north|south|east|west|centre"),
            _listed("in the {}|in the {} area|in the {} part of town|in the {} of town"),
            "Which part of town do you prefer?",
            _listed("any area|any part of town|in any area"),
        ),
        Slot(
            "price",
            _listed("cheap|moderate|expensive"),
            _listed("in the {} price range|at a {} price|that is {}|with {} prices"),
            "Which price range would suit you?",
            _listed("any price|any price range|at any price"),
        ),
    ),
    lacking=_listed("Greek|Korean|Polish|Cuban|Swiss|Turkish|Persian|Welsh"),
    details=(
        Detail(
            "phone",
            "555-01{:02}",
            _listed("phone number|phone|number|telephone number"),
            "The phone number of {name} is {phone}.",
        ),
        Detail("address", "{} Sample Street", _listed("address|street"), "{name} is at {address}."),
    ),
    score="rating",
    offer="{name} serves {cuisine} food in the {area}, and its prices are {price}.",
    calls_api=True,
)

COURSES = SampleDomain(
    thing="course",
    names=(
        _listed("Open|Bright|Quiet|Steady|Curious|Modern|Playful|Patient|Daring|Gentle"),
        _listed("Studio|Workshop|Circle|Lab|Seminar|Club|Forum|Academy"),
    ),
    slots=(
        Slot(
            "topic",
            _listed("pottery|chess|drawing|astronomy|first aid|knitting|cooking|photography"),
            _listed("about {}|on the topic of {}|that teaches {}"),
            "Which topic interests you?",
            _listed("any topic|on any topic"),
        ),
        Slot(
            "day",
            _listed("Monday|Tuesday|Wednesday|Thursday|Friday"),
            _listed("held on {}|that meets on {}|every {}"),
            "Which day are you free?",
            _listed("any day|on any day"),
        ),
    ),
    lacking=_listed("juggling|sailing|welding|fencing|origami|archery"),
    details=(
        Detail("room", "B{}", _listed("room|room number"), "{name} meets in room {room}."),
        Detail("code", "CRS-7{:02}", _listed("code|booking code"), "Book it with the code {code}."),
    ),
    score="stars",
    offer="I suggest {name}, which teaches {topic} every {day}.",
    calls_api=False,
)


@dataclass(frozen=True)
class SampleFiles:
    kb: Path
    train: Path
    valid: Path
    test: Path


def write_sample(domain: SampleDomain, folder: Path, dialogues: int = 1000) -> SampleFiles:
    """A KB and three splits. The same arguments always give the same files."""
    chance = random.Random(domain.thing)
    items = _items(domain, chance)
    folder.mkdir(parents=True, exist_ok=True)
    names = ("kb.tsv", "train.jsonl", "valid.jsonl", "test.jsonl")
    files = SampleFiles(*(folder / f"generated-{name}" for name in names))
    rows = [("head", "relation", "tail"), *(fact for item in items for fact in _facts(item))]
    files.kb.write_text("".join("\t".join(row) + "\n" for row in rows), encoding="utf-8")
    for path, count in ((files.train, dialogues), (files.valid, 60), (files.test, 60)):
        lines = (
            json.dumps({"messages": _Script(domain, items, chance).play()}) for _ in range(count)
        )
        path.write_text("".join(line + "\n" for line in lines), encoding="utf-8")
    return files


def _items(domain: SampleDomain, chance: random.Random) -> list[Item]:
    names = [" ".join(pair) for pair in product(*domain.names)]
    scores = chance.sample(range(100, 500), len(names))
    return [
        {"name": name}
        | {slot.predicate: chance.choice(slot.values) for slot in domain.slots}
        | {detail.predicate: detail.pattern.format(number + 10) for detail in domain.details}
        | {domain.score: f"{scores[number] / 100:.2f}"}
        for number, name in enumerate(chance.sample(names, len(names)))
    ]


def _facts(item: Item) -> list[Triple]:
    return [Triple(item["name"], key, value) for key, value in item.items() if key != "name"]


class _Script:
    """One dialogue between a user with a changing mind and a system that follows rules."""

    def __init__(self, domain: SampleDomain, items: list[Item], chance: random.Random) -> None:
        self._domain, self._items, self._chance = domain, items, chance
        self._messages: list[dict[str, object]] = []
        self._wanted: dict[str, str | None] = {}
        self._offered: list[Item] = []

    def play(self) -> list[dict[str, object]]:
        domain, chance = self._domain, self._chance
        if chance.random() < 0.5:
            self._user("hello|hi|good evening|hello there|hey")
            self._system(f"Hello! I can help you find a {domain.thing}.")
        self._open()
        for slot in domain.slots:
            if slot.predicate not in self._wanted:
                self._system(slot.question)
                self._answer(slot)
        item = self._search()
        for _ in range(chance.randint(1, 5)):
            move = chance.random()
            if item is None or move < 0.25:
                self._change_mind(stuck=item is None)
                item = self._search()
            elif move < 0.4:
                self._user(
                    "is there anything else?|something else please|another one|what else is there"
                )
                item = self._offer_next() or item
            else:
                detail = chance.choice(domain.details)
                asking = (
                    "what is the {}?|what's their {}|may I have the {}|and the {}?|{}|{} please"
                )
                self._user(asking, chance.choice(detail.requests))
                self._system(detail.answer.format(**item))
        self._user("thank you, goodbye|thanks|bye|great, thanks|thank you")
        self._system("You are welcome. Goodbye!")
        return self._messages

    def _open(self) -> None:
        slots, chance = self._domain.slots, self._chance
        chosen = chance.sample(slots, chance.randint(0, len(slots)))
        adjectives = chance.randint(0, len(chosen))
        words = [self._pick(slot) for slot in chosen[:adjectives]] + [self._domain.thing]
        words += [self._phrase(slot) for slot in chosen[adjectives:]]
        for slot in slots:
            if slot not in chosen and chance.random() < 0.15:
                self._wanted[slot.predicate] = None
                words.append(slot.indifference[-1])
        opening = (
            "I want a {}|I'm looking for a {}|find me a {}|I need a {}, please|is there a {}?|{}"
        )
        self._user(opening, " ".join(words))

    def _answer(self, slot: Slot) -> None:
        move = self._chance.random()
        if move < 0.15:
            self._wanted[slot.predicate] = None
            self._user("|".join(("any", "I don't care", "it doesn't matter", *slot.indifference)))
        else:
            self._user(
                "{}|{} please|I'd like {}", self._pick(slot) if move < 0.6 else self._phrase(slot)
            )

    def _change_mind(self, stuck: bool) -> None:
        slots, chance = self._domain.slots, self._chance
        lacking = self._wanted[slots[0].predicate] in self._domain.lacking
        slot = slots[0] if lacking else chance.choice(slots)
        if self._wanted[slot.predicate] and chance.random() < (0.5 if stuck else 0.25):
            self._wanted[slot.predicate] = None
            self._user("{}|{} is fine|then {}|how about {}", chance.choice(slot.indifference))
        else:
            said = self._pick(slot) if chance.random() < 0.5 else f"one {self._phrase(slot)}"
            self._user("how about {}?|what about {}|actually, {}|I'd prefer {} instead", said)

    def _pick(self, slot: Slot) -> str:
        lacks = slot is self._domain.slots[0] and self._chance.random() < 0.1
        values = self._domain.lacking if lacks else slot.values
        value = self._chance.choice([v for v in values if v != self._wanted.get(slot.predicate)])
        self._wanted[slot.predicate] = value
        return value

    def _phrase(self, slot: Slot) -> str:
        return self._chance.choice(slot.phrases).format(self._pick(slot))

    def _matches(self) -> list[Item]:
        wanted = self._wanted.items()
        found = [item for item in self._items if all(v in (None, item[p]) for p, v in wanted)]
        return sorted(found, key=lambda item: -float(item[self._domain.score]))

    def _search(self) -> Item | None:
        if self._domain.calls_api:
            values = (self._wanted[slot.predicate] or "anything" for slot in self._domain.slots)
            self._system(f"{API_CALL} {' '.join(values)}")
            results = [fact for item in self._matches() for fact in _facts(item)]
            self._messages.append({"role": "tool", "content": json.dumps(results)})
        if not self._matches():
            self._system(f"Sorry, no {self._domain.thing} matches that request.")
            return None
        return self._offer_next()

    def _offer_next(self) -> Item | None:
        item = next((item for item in self._matches() if item not in self._offered), None)
        if item:
            self._offered.append(item)
        self._system(self._domain.offer.format(**item) if item else "I have no other suggestion.")
        return item

    def _user(self, wordings: str, filler: str = "") -> None:
        text = self._chance.choice(_listed(wordings)).format(filler)
        self._messages.append({"role": "user", "content": text})

    def _system(self, text: str) -> None:
        self._messages.append({"role": "assistant", "content": text})
