"""Words back to text, with the case and spacing that the training responses use."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Self, TypeVar

from pydantic import BaseModel

from kcmc.training.examples import Token
from kcmc.training.vocabulary import REPLY_START, UNKNOWN

Form = TypeVar("Form")


def _commonest(counts: dict[str, Counter[Form]]) -> dict[str, Form]:
    return {key: forms.most_common(1)[0][0] for key, forms in counts.items()}


class Spelling(BaseModel):
    forms: dict[str, str] = {}
    """How a word is usually written, where that is not as the vocabulary or the KB has it."""
    joins_previous: set[str] = set()
    joins_next: set[str] = set()
    pairs: dict[str, str] = {}
    """For two words with a tab between: the second with its space, where the above get it wrong."""

    @classmethod
    def learn(cls, responses: Iterable[Sequence[Token]], vocabulary: Collection[str]) -> Self:
        seen = Counter[tuple[str, Token]]()
        for response in responses:
            previous = REPLY_START
            for token in response:
                for part in (token.kind == "word" and token.parts) or (token,):
                    seen[previous, part] += 1
                    previous = part.word if part.word in vocabulary else UNKNOWN
        forms: defaultdict[str, Counter[str]] = defaultdict(Counter)
        before: defaultdict[str, Counter[bool]] = defaultdict(Counter)
        after: defaultdict[str, Counter[bool]] = defaultdict(Counter)
        pairs: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for (previous, token), count in seen.items():
            known, space = token.word in vocabulary, token.space and " "
            # Of a copied word only another spelling is learnt: its case is the KB's to change.
            same = not known and token.text.lower() == token.word
            if known or token.entity:
                forms[token.word][token.word if same else token.text] += count
            if previous != REPLY_START:
                before[token.word if known else UNKNOWN][not space] += count
                after[previous][not space] += count
            key = f"{previous}\t{token.word if known else UNKNOWN}"
            pairs[key][space + (token.text if known else "")] += count
        spelling = cls(
            forms={word: form for word, form in _commonest(forms).items() if form != word},
            joins_previous={word for word, joins in _commonest(before).items() if joins}
            - {UNKNOWN},
            joins_next={word for word, joins in _commonest(after).items() if joins} - {UNKNOWN},
        )
        for key, written in _commonest(pairs).items():
            previous, word = key.split("\t", 1)
            if written != spelling._usual(previous, word):
                spelling.pairs[key] = written
        return spelling

    def write(self, words: Iterable[tuple[str, str | None]]) -> list[str]:
        """Each word's text, after its space. A word outside the vocabulary comes with the text
        that it was copied from."""
        written, previous = [], REPLY_START
        for word, copied in words:
            own = word if copied is None else UNKNOWN
            text = self.pairs.get(f"{previous}\t{own}", self._usual(previous, own))
            written.append(text if copied is None else text + self.forms.get(word, copied))
            previous = own
        return written

    def _usual(self, previous: str, word: str) -> str:
        joined = (
            previous == REPLY_START or previous in self.joins_next or word in self.joins_previous
        )
        return ("" if joined else " ") + ("" if word == UNKNOWN else self.forms.get(word, word))
