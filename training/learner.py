"""One optimiser step, on one process or many, and the state that resuming needs."""

from collections.abc import Mapping

import torch
from accelerate import Accelerator
from torch import Tensor

from kcmc.models.batch import DialogueBatch
from kcmc.models.products import Products
from kcmc.training.memory import tune_memory
from kcmc.training.run import build_model, product_dtype
from kcmc.training.settings import Settings


def make_accelerator() -> Accelerator:
    """CUDA if there is one. Accelerate joins CPU processes only if told that it is on the CPU."""
    return Accelerator(cpu=not torch.cuda.is_available())


class Learner:
    def __init__(self, settings: Settings, vocabulary: int, accelerator: Accelerator) -> None:
        self.accelerator, self._settings = accelerator, settings
        tune_memory()
        torch.manual_seed(settings.seed)
        self.model = build_model(settings, vocabulary)
        self._parallel = accelerator.prepare_model(self.model)
        self.dtype = product_dtype(settings, accelerator.device)
        self._optimizer = torch.optim.Adam(
            self.model.parameters(), settings.learning_rate, fused=True
        )
        # Every process starts from the same weights, and draws dropout of its own.
        torch.manual_seed(settings.seed + accelerator.process_index)

    def backward(self, batch: DialogueBatch) -> tuple[Tensor, Tensor]:
        """The gradient of the mean loss over all processes' words. Returns (loss, words)."""
        self.model.train()
        self._optimizer.zero_grad()
        losses = self._parallel(batch, Products(self.dtype))
        total = losses.sum()
        own = torch.stack([total.detach(), total.new_tensor(len(losses))])
        loss, words = self.accelerator.reduce(own, "sum")
        # The processes' gradients are averaged, not summed.
        self.accelerator.backward(total * self.accelerator.num_processes / words)
        return loss / words, words

    def step(self, batch: DialogueBatch, rate: float = 1.0) -> tuple[float, int]:
        """Learn from a batch at `rate` times the learning rate. Returns (loss, words)."""
        loss, words = self.backward(batch)
        parameters = list(self.model.parameters())
        norm = torch.nn.utils.get_total_norm([p.grad for p in parameters if p.grad is not None])
        if norm > self._settings.clip:
            torch.nn.utils.clip_grads_with_norm_(parameters, self._settings.clip, norm)
        self._optimizer.param_groups[0]["lr"] = rate * self._settings.learning_rate
        self._optimizer.step()
        return float(loss), int(words)

    def state(self) -> dict[str, Tensor]:
        """Weights, optimiser and every process's random state. All processes must call it."""
        state = {f"model.{name}": tensor for name, tensor in self.model.state_dict().items()}
        for number, moments in self._optimizer.state_dict()["state"].items():
            state |= {f"optimizer.{number}.{name}": tensor for name, tensor in moments.items()}
        random = self._generator().get_state()[None].to(self.accelerator.device)
        return state | {"random": self.accelerator.gather(random)}

    def restore(self, state: Mapping[str, Tensor]) -> None:
        weights, moments = {}, dict[int, dict[str, Tensor]]()
        for key, tensor in state.items():
            kind, _, name = key.partition(".")
            if kind == "model":
                weights[name] = tensor
            elif kind == "optimizer":
                number, _, name = name.partition(".")
                moments.setdefault(int(number), {})[name] = tensor.clone()
        self.model.load_state_dict(weights)
        self._optimizer.load_state_dict(self._optimizer.state_dict() | {"state": moments})
        self._generator().set_state(state["random"][self.accelerator.process_index].clone())

    def _generator(self) -> torch.Generator:
        device = self.accelerator.device
        if device.type == "cuda":
            return torch.cuda.default_generators[device.index or torch.cuda.current_device()]
        return torch.default_generator
