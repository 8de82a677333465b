"""Everything that decides how a run is prepared, built and trained."""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from kcmc.errors import InputError
from kcmc.models.design import DESIGNS, Design, ModelName

Preset = Literal["paper", "small", "task"]


class Settings(BaseModel):
    """The defaults are preset `paper`. docs/training.md describes each setting."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    preset: Preset = "paper"
    model: ModelName = "kcmc"
    seed: int = Field(0, ge=0, lt=2**32)

    # What the model is shown.
    kbi: Literal["none", "all", "intersect"] = "none"
    history: int = Field(0, ge=0, le=100)
    context_turns: int = Field(8, ge=1)
    max_tokens: int = Field(50, ge=1)
    max_triples: int = Field(20, ge=0)
    max_subjects: int = Field(20, ge=1)
    min_count: int = Field(4, ge=1)
    max_vocabulary: int = Field(30_000, ge=1)

    # The network.
    word_size: int = Field(300, ge=1)
    entity_size: int = Field(100, ge=1)
    hidden_size: int = Field(512, ge=2)
    layers: int = Field(2, ge=1)
    dropout: float = Field(0.1, ge=0, lt=1)

    # KCMC's ablations.
    fusion: bool = True
    graph_attention: bool = True
    copying: bool = True

    # Additions to the paper's model.
    copy_only_names: bool = False
    hide_values: float = Field(0.0, ge=0, le=1)
    hide_facts: float = Field(0.0, ge=0, le=1)
    role_vectors: bool = False
    track_state: bool = False
    marks: bool = False
    learn_aliases: bool = False
    order_results: bool = False
    constraints: tuple[str, ...] | None = None
    order_by: str | None = None

    # The optimiser.
    batch_size: int = Field(32, ge=1)
    learning_rate: float = Field(1e-3, gt=0)
    decay: bool = False
    clip: float = Field(5.0, gt=0)
    epochs: int = Field(20, ge=1)
    steps: int | None = Field(None, ge=1)
    min_steps: int = Field(0, ge=0)
    validate_every: int = Field(1000, ge=1)
    select_by: Literal["perplexity", "accuracy"] = "perplexity"
    patience: int = Field(4, ge=1)
    transe_epochs: int = Field(20, ge=1)
    precision: Literal["auto", "bf16", "fp32"] = "auto"

    @property
    def design(self) -> Design:
        parts = self.fusion, self.graph_attention, self.copying
        return Design.kcmc(*parts) if self.model == "kcmc" else DESIGNS[self.model]

    def planned_steps(self, batches_an_epoch: int, processes: int = 1) -> int:
        return self.steps or max(-(-self.epochs * batches_an_epoch // processes), self.min_steps)

    @model_validator(mode="after")
    def _settings_fit_together(self) -> Self:
        if self.model != "kcmc" and not (self.fusion and self.graph_attention and self.copying):
            raise ValueError("fusion, graph_attention and copying are parts of model kcmc only")
        if (self.copy_only_names or self.hide_values) and not self.design.copies_context:
            raise ValueError(
                "copy_only_names and hide_values, which preset task has, need a model that "
                "copies from the context; choose preset small or paper, or turn both off"
            )
        if self.history and self.track_state and self.kbi == "intersect":
            raise ValueError(
                "track_state carries the subjects itself, so history has no effect; "
                "choose preset small or paper for the paper's rule"
            )
        return self

    @classmethod
    def of(cls, preset: str | None = None, **changes: Any) -> Self:
        """A preset with changes; None leaves a setting as the preset has it."""
        changes = {name: value for name, value in changes.items() if value is not None}
        for_a_task = changes.get("kbi") == "intersect" and changes.get("model", "kcmc") == "kcmc"
        preset = preset or ("task" if for_a_task else "small")
        try:
            return cls(**{"preset": preset, **_PRESETS.get(preset, {}), **changes})
        except ValidationError as error:
            problem = error.errors()[0]
            if not problem["loc"]:
                raise InputError(str(problem["ctx"]["error"])) from error
            name = ".".join(map(str, problem["loc"]))
            reason = "there is none" if problem["type"] == "extra_forbidden" else problem["msg"]
            raise InputError(f"setting {name}: {reason}") from error


_PRESETS: dict[str, dict[str, Any]] = {
    "small": {"layers": 1, "hidden_size": 256, "word_size": 128, "entity_size": 64},
    "task": {
        "kbi": "intersect",
        "layers": 1,
        "hidden_size": 128,
        "word_size": 64,
        "entity_size": 32,
        "dropout": 0.2,
        "max_subjects": 3,
        "min_count": 2,
        "copy_only_names": True,
        "hide_values": 0.3,
        "hide_facts": 0.1,
        "role_vectors": True,
        "track_state": True,
        "marks": True,
        "learn_aliases": True,
        "order_results": True,
        "learning_rate": 3e-3,
        "decay": True,
        "epochs": 5,
        "min_steps": 1000,
        "validate_every": 500,
        "select_by": "accuracy",
        "patience": 10,
    },
}
