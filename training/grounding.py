"""Turns to lines: the one way from text to linked tokens, for training, evaluation and chat."""

from kcmc.graph.integration import Integrator
from kcmc.loaders.dialogue import SILENCE, Dialogue, Turn
from kcmc.training.constraints import with_unknown_values
from kcmc.training.examples import Example, Line
from kcmc.training.facts import subjects_of
from kcmc.training.settings import Settings
from kcmc.training.state import DialogueState
from kcmc.training.tagging import Domain, Tagger


class Grounding:
    """One dialogue so far. A line depends only on its own turn and those before it."""

    def __init__(self, domain: Domain, settings: Settings) -> None:
        self._settings = settings
        self._tracks = settings.track_state and settings.kbi == "intersect"
        self.tagger = Tagger(domain, settings.copy_only_names)
        self.state = DialogueState(self.tagger)
        self._integrator = Integrator(
            domain.kb, settings.kbi, settings.history, self.tagger.token_of, settings.max_subjects
        )
        self.lines: list[Line] = []

    def add(self, turn: Turn) -> Line:
        if turn.is_target and not self.lines:
            self.add(Turn("user", SILENCE))  # A response needs something to attend to.
        tagger, state = self.tagger, self.state
        if turn.results is not None:
            tagger.add_results(turn.results)
            state.receive(turn.results)
        said = tagger.tag(turn.text, state.is_on_offer)
        if tagger.domain.has_task and turn.speaker == "user":
            said = with_unknown_values(said, tagger)
            state.hear_user(said)
        elif tagger.domain.has_task and turn.speaker == "system":
            state.hear_system(said, turn.is_api_call)
        line = Line(turn.speaker, turn.text, turn.is_target, said, results=turn.results)
        self.lines.append(self._integrate(line) if turn.speaker == "user" else line)
        return self.lines[-1]

    def _integrate(self, line: Line) -> Line:
        if self._settings.kbi == "none" and not self._settings.history:
            return line
        if self._tracks:
            appended, cut = self.state.summary(self._settings.max_subjects)
        else:
            entities = (token.entity for token in line.said)
            results = None if line.results is None else subjects_of(line.results)
            appended = tuple(self._integrator.appended(line.said, entities, results))
            cut = self._integrator.cut
        return line._replace(appended=appended, subjects_cut=cut)


def ground(dialogue: Dialogue, domain: Domain, settings: Settings) -> Example:
    grounding = Grounding(domain, settings)
    for turn in dialogue:
        grounding.add(turn)
    return tuple(grounding.lines)
