"""The run folder. It holds JSON and safetensors only, so opening one runs no code."""

import json
import shutil
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

import torch
from pydantic import BaseModel
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from kcmc.errors import InputError
from kcmc.models.network import Network
from kcmc.models.products import fastest_dtype
from kcmc.models.sizes import Sizes
from kcmc.training.corpus import Preprocessing
from kcmc.training.examples import MARK_COUNT
from kcmc.training.files import parse_model, replacing, write_model
from kcmc.training.settings import Settings
from kcmc.training.vectors import GraphVectors, NamedVectors

FORMAT_VERSION = 1
MANIFEST, PREPROCESSING, LOGS = "settings.json", "vocabulary.json", "logs"
VECTORS, WEIGHTS, CHECKPOINT = (
    f"{name}.safetensors" for name in ("vectors", "weights", "checkpoint")
)
FILES = {MANIFEST, PREPROCESSING, VECTORS, WEIGHTS, CHECKPOINT}


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    kb: str
    kb_fingerprint: str
    data_fingerprint: str
    settings: Settings


def build_model(settings: Settings, vocabulary: int) -> Network:
    return Network(
        Sizes(
            vocabulary=vocabulary,
            word=settings.word_size,
            entity=settings.entity_size,
            hidden=settings.hidden_size,
            layers=settings.layers,
            dropout=settings.dropout,
            marks=MARK_COUNT if settings.marks else 0,
            design=settings.design,
        )
    )


def product_dtype(settings: Settings, device: torch.device) -> torch.dtype:
    chosen = {"bf16": torch.bfloat16, "fp32": torch.float32}
    return chosen.get(settings.precision) or fastest_dtype(device)


def default_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


class Run:
    def __init__(self, folder: Path | str) -> None:
        self.folder = Path(folder)
        path = self.folder / MANIFEST
        if not path.is_file():
            raise InputError(f"{self.folder} is not a run folder: it has no {MANIFEST}")
        self.manifest = parse_model(Manifest, path.read_bytes(), path, FORMAT_VERSION)
        self.settings = self.manifest.settings

    @classmethod
    def create(
        cls, folder: Path, manifest: Manifest, preprocessing: Preprocessing, vectors: GraphVectors
    ) -> "Run":
        """Replaces any run in `folder`. Until the manifest is written, it is no run at all."""
        shutil.rmtree(folder / LOGS, ignore_errors=True)
        for name in (CHECKPOINT, WEIGHTS, MANIFEST):
            (folder / name).unlink(missing_ok=True)
        write_model(folder / PREPROCESSING, preprocessing)
        tables = {"entities": vectors.entities, "relations": vectors.relations}
        write_tensors(
            folder / VECTORS,
            # The names go in as bytes, since the header of a safetensors file has a size limit.
            {name: table.matrix for name, table in tables.items()}
            | {f"{name}.names": _as_bytes(table.names) for name, table in tables.items()},
        )
        write_model(folder / MANIFEST, manifest, indent=2)
        return cls(folder)

    @cached_property
    def preprocessing(self) -> Preprocessing:
        path = self.folder / PREPROCESSING
        return parse_model(Preprocessing, path.read_bytes(), path)

    def vectors(self) -> GraphVectors:
        tensors, _ = read_tensors(self.folder / VECTORS)
        return GraphVectors(
            *(
                NamedVectors(json.loads(tensors[f"{name}.names"].numpy().tobytes()), tensors[name])
                for name in ("entities", "relations")
            )
        )

    def model(self, device: torch.device | None = None) -> Network:
        """The model with the weights that did best on the validation split."""
        path = self.folder / WEIGHTS
        if not path.is_file():
            raise InputError(f"{self.folder} has no weights yet; go on with `kcmc train --resume`")
        model = build_model(self.settings, len(self.preprocessing.vocabulary))
        try:
            model.load_state_dict(read_tensors(path)[0])
        except RuntimeError as error:
            raise InputError(f"{path} does not fit the run's settings and vocabulary") from error
        return model.to(device or default_device()).eval()


def write_tensors(path: Path, tensors: Mapping[str, Tensor], note: str = "") -> None:
    with replacing(path) as partial:
        on_host = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
        save_file(on_host, partial, metadata={"note": note})


def read_tensors(path: Path) -> tuple[dict[str, Tensor], str]:
    try:
        with safe_open(path, "pt") as file:
            return {name: file.get_tensor(name) for name in file.keys()}, file.metadata()["note"]  # noqa: SIM118
    except (SafetensorError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged: {error}") from error


def _as_bytes(names: list[str]) -> Tensor:
    return torch.frombuffer(bytearray(json.dumps(names).encode()), dtype=torch.uint8)
