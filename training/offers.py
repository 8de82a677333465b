"""What the system's offers show: the order of results, everyday names, and how it refuses."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from kcmc.graph.triple import Triple
from kcmc.loaders.dialogue import Dialogue
from kcmc.training.constraints import opening
from kcmc.training.grounding import Grounding
from kcmc.training.settings import Settings
from kcmc.training.state import number_of
from kcmc.training.tagging import Domain

Numbers = dict[str, dict[str, float]]  # predicate -> subject -> number


class Habits(NamedTuple):
    order: tuple[str, bool] | None
    """What most first offers follow."""
    everyday_names: list[str]
    """Those mostly said when their subject has not come up, as "ask" in "you can ask for"."""
    refusals: list[str]


def learn_from_offers(dialogues: Sequence[Dialogue], domain: Domain, settings: Settings) -> Habits:
    openings, refused = Counter[str](), Counter[str]()
    uses, unprompted = Counter[str](), Counter[str]()
    choices, followed = Counter[str](), Counter[tuple[str, bool]]()
    in_kb = _numbers(list(domain.kb.weights))
    tracking = settings.model_copy(update={"copy_only_names": True, "kbi": "none"})
    for dialogue in dialogues:
        grounding, stated = Grounding(domain, tracking), defaultdict[str, dict[str, float]](dict)
        state = grounding.state
        for turn in dialogue:
            for predicate, numbers in _numbers(turn.results or ()).items():
                stated[predicate] |= numbers
            if turn.speaker == "system":
                tokens = grounding.tagger.tag(turn.text, bool)
                names = [token for token in tokens if token.kind == "name"]
                for name in names:
                    if name.entity and name.text.isalnum():
                        uses[name.word] += 1
                        unprompted[name.word] += not state.is_on_offer(name.entity)
                found = state.matches()
                if not (names or turn.is_api_call):
                    openings[opening(tokens)] += 1
                    refused[opening(tokens)] += found is not None and not found.total
                fresh = (
                    [name for name in found.subjects if name not in state.offered] if found else []
                )
                for offer in [name.entity for name in names if name.entity in fresh][:1]:
                    for predicate in {*in_kb, *stated}:
                        own, general = stated.get(predicate, {}), in_kb.get(predicate, {})
                        ranks = {name: own.get(name, general.get(name)) for name in fresh}
                        known = {rank for rank in ranks.values() if rank is not None}
                        if len(known) > 1:
                            choices[predicate] += 1
                            followed[predicate, True] += ranks[offer or ""] == max(known)
                            followed[predicate, False] += ranks[offer or ""] == min(known)
            grounding.add(turn)
    orders = [
        order for order, count in followed.items() if count >= max(5, 0.8 * choices[order[0]])
    ]
    everyday = [word for word, count in unprompted.items() if count >= max(5, 0.75 * uses[word])]
    refusals = [
        words for words, count in refused.most_common() if count >= max(5, 0.7 * openings[words])
    ]
    order = max(sorted(orders), key=followed.__getitem__, default=None)
    return Habits(order, everyday, list(filter(None, refusals)))


def _numbers(triples: Sequence[Triple]) -> Numbers:
    numbers: Numbers = defaultdict(dict)
    for subject, predicate, text in triples:
        if (number := number_of(text)) is not None:
            numbers[predicate][subject] = number
    return numbers
