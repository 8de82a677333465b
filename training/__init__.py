"""Examples, vocabulary, batching, the training loop, run folders, snapshots and metrics."""

from typing import TYPE_CHECKING

from kcmc.lazy import lazy_attributes

if TYPE_CHECKING:
    from kcmc.training.custom import open_loader
    from kcmc.training.evaluation import evaluate
    from kcmc.training.launch import train
    from kcmc.training.settings import Settings

__all__ = ["Settings", "evaluate", "open_loader", "train"]
__getattr__ = lazy_attributes(
    __name__,
    {"Settings": "settings", "evaluate": "evaluation", "open_loader": "custom", "train": "launch"},
)
