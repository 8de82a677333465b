"""How the next word is chosen: greedily, by beam search or by sampling."""

from dataclasses import dataclass

import torch
from torch import Tensor

from kcmc.models.batch import END, START


@dataclass(frozen=True)
class Search:
    """The defaults are the paper's greedy search."""

    max_tokens: int = 50
    min_tokens: int = 1
    beams: int = 1
    temperature: float = 0.0
    """Above 0, words are sampled."""
    top_p: float = 1.0
    no_repeat: int = 0
    """Above 0, no n-gram of this length is said twice."""
    seed: int | None = None
    never_say: tuple[int, ...] = ()
    opening: tuple[int, ...] = ()
    """Every response begins with these words."""


class Hypotheses:
    """A search under way, with `beams` hypotheses in a row per response.

    Its tensors are replaced and never overwritten, so a copy of a greedy search goes its own way.
    """

    def __init__(self, search: Search, responses: int, device: torch.device) -> None:
        self._search, self._length = search, 0
        self._barred, self._barred_early = (
            torch.tensor(words, dtype=torch.long, device=device)
            for words in (search.never_say, (*search.never_say, END))
        )
        self._random = torch.Generator(device)
        self._random.seed() if search.seed is None else self._random.manual_seed(search.seed)
        first = torch.tensor([0.0] + [-torch.inf] * (search.beams - 1), device=device)
        self._scores = first.repeat(responses)
        self.words = torch.full_like(self._scores, START, dtype=torch.long)
        """Each hypothesis's last word. One that has ended goes on saying END."""
        self._said = self.words.new_empty(len(self.words), 0)

    @property
    def steps_left(self) -> int:
        return self._search.max_tokens - self._length

    def extend(self, p: Tensor) -> Tensor | None:
        """Choose by P(y) [hypotheses, words], which is overwritten. Returns any beams' parents."""
        search, ended, parents = self._search, self.words == END, None
        self._constrain(p)
        if search.beams == 1:
            words = self._sample(p) if search.temperature else _argmax(p)
            self.words = words.masked_fill_(ended, END)
        else:
            parents = self._extend_beams(p, ended)
        if search.no_repeat:
            said = self._said if parents is None else self._said[parents]
            self._said = torch.cat([said, self.words[:, None]], 1)
        self._length += 1
        return parents

    def keep(self, hypotheses: Tensor) -> None:
        self.words, self._scores, self._said = (
            part[hypotheses] for part in (self.words, self._scores, self._said)
        )

    def _constrain(self, p: Tensor) -> None:
        search, length = self._search, self._length
        p.index_fill_(1, self._barred_early if length < search.min_tokens else self._barred, 0.0)
        if 0 < search.no_repeat <= length:
            grams = self._said.unfold(1, search.no_repeat, 1)  # [hypotheses, grams, n]
            tail = self._said[:, length - search.no_repeat + 1 :]
            differs = (grams[:, :, :-1] != tail[:, None]).any(2)
            p.scatter_reduce_(1, grams[:, :, -1], differs.to(p.dtype), "amin")
        if length < len(search.opening):
            p.zero_()[:, search.opening[length]] = 1.0

    def _extend_beams(self, p: Tensor, ended: Tensor) -> Tensor:
        beams, (hypotheses, words) = self._search.beams, p.shape
        p.masked_fill_(ended[:, None], 0.0)[:, END].masked_fill_(ended, 1.0)
        best, place = (self._scores[:, None] + p.log_()).view(-1, beams * words).topk(beams)
        self._scores, self.words = best.flatten(), (place % words).flatten()
        firsts = torch.arange(0, hypotheses, beams, device=p.device)
        return (firsts[:, None] + place // words).flatten()

    def _sample(self, p: Tensor) -> Tensor:
        p, word = (p.log_() / self._search.temperature).softmax(1).sort(1, descending=True)
        p.masked_fill_(p.cumsum(1) - p >= self._search.top_p, 0.0)
        # The exponential race draws as `multinomial` does, without waiting for the device.
        race = p / torch.empty_like(p).exponential_(generator=self._random).clamp_(min=1e-20)
        return word.gather(1, race.argmax(1, keepdim=True))[:, 0]


def _argmax(p: Tensor) -> Tensor:
    # NumPy's is vectorised: seven times as fast as torch's on a batch.
    return torch.from_numpy(p.numpy().argmax(1)) if p.is_cpu and len(p) > 1 else p.argmax(1)
