"""The two papers' experiments, each as many trials that resume and can be split up."""

from typing import TYPE_CHECKING

from kcmc.lazy import lazy_attributes

if TYPE_CHECKING:
    from kcmc.training.experiments.comparison import compare_models
    from kcmc.training.experiments.grid import compare_integration

__all__ = ["compare_integration", "compare_models"]
__getattr__ = lazy_attributes(
    __name__, {"compare_integration": "grid", "compare_models": "comparison"}
)
