"""How the next word is chosen: greedily, by beam search or by sampling."""

from dataclasses import dataclass

import torch
from torch import Tensor

from kcmc.models.batch import END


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

    def choose(
        self, log_p: Tensor, scores: Tensor, said: Tensor, random: torch.Generator
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Extend the hypotheses, `beams` in a row per response. Returns (parent, word, score).

        `log_p` is [hypotheses, words], `scores` [hypotheses] and `said` [hypotheses, steps].
        """
        if said.shape[1] < self.min_tokens:
            log_p[:, END] = -torch.inf
        if 0 < self.no_repeat <= said.shape[1]:
            self._block_repeats(log_p, said)
        if said.shape[1] < len(self.opening):
            log_p.fill_(-torch.inf)[:, self.opening[said.shape[1]]] = 0.0
        if said.shape[1]:
            # A finished hypothesis repeats END at no cost.
            finished = said[:, -1] == END
            log_p.masked_fill_(finished[:, None], -torch.inf)
            log_p[:, END].masked_fill_(finished, 0.0)
        hypotheses, words = log_p.shape
        own = torch.arange(hypotheses, device=log_p.device)
        if self.beams == 1:
            word = self._sample(log_p, random) if self.temperature else log_p.argmax(1)
            return own, word, scores + log_p[own, word]
        best, place = (scores[:, None] + log_p).view(-1, self.beams * words).topk(self.beams)
        parent = own[:: self.beams, None] + place // words
        return parent.flatten(), (place % words).flatten(), best.flatten()

    def _block_repeats(self, log_p: Tensor, said: Tensor) -> None:
        grams = said.unfold(1, self.no_repeat, 1)  # [hypotheses, grams, n]
        tail = said[:, said.shape[1] - self.no_repeat + 1 :]
        repeats = (grams[:, :, :-1] == tail[:, None]).all(2)
        penalty = torch.zeros_like(repeats, dtype=log_p.dtype).masked_fill_(repeats, -torch.inf)
        log_p.scatter_add_(1, grams[:, :, -1], penalty)

    def _sample(self, log_p: Tensor, random: torch.Generator) -> Tensor:
        p, word = (log_p / self.temperature).softmax(1).sort(1, descending=True)
        p.masked_fill_(p.cumsum(1) - p >= self.top_p, 0.0)
        # The exponential race draws as `multinomial` does, without waiting for the device.
        race = p / torch.empty_like(p).exponential_(generator=random).clamp_(min=1e-20)
        return word.gather(1, race.argmax(1, keepdim=True))[:, 0]
