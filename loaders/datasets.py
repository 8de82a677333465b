"""The public data sets: where they are published, and under what licence."""

# A file's name and its checksum belong on one line.
# ruff: noqa: E501

import shutil
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from kcmc.errors import InputError

GITHUB = "https://raw.githubusercontent.com"
BABI = f"{GITHUB}/HLTCHKUST/Mem2Seq/4224ccf9e14956115cfdc98814d340d9bd7b953e/data/dialog-bAbI-tasks"


@dataclass(frozen=True)
class Dataset:
    about: str
    credit: str
    licence: str
    address: str
    """The folder that the files are in."""
    files: dict[str, str | None]
    """Each file's SHA-256, where it is known."""


DATASETS = {
    "conceptnet": Dataset(
        "ConceptNet 5.7, whole: 34 million assertions in all languages",
        "Speer, Chin and Havasi 2017",
        "CC BY-SA 4.0",
        "https://s3.amazonaws.com/conceptnet/downloads/2019/edges",
        {"conceptnet-assertions-5.7.0.csv.gz": None},
    ),
    "conceptnet-subset": Dataset(
        "The KCMC paper's 120,850 ConceptNet triples",
        "Zhou et al. 2018",
        "CC BY-SA 4.0",
        f"{GITHUB}/mj2984/CCM_Complex/b262894533b72dfa8384751f8c91f20874df24bd"
        "/Data/Knowledge_Data/RelationFiles/non_Augmented",
        {"train.tsv": "93464694fee23f2c43db08be752b1c11f8608e457ff33809fda91ee7c67732b4"},
    ),
    "conceptnet-100k": Dataset(
        "100,000 weighted ConceptNet rows, most with phrases",
        "Li et al. 2016",
        "CC BY-SA 4.0",
        "https://ttic.uchicago.edu/~kgimpel/comsense_resources",
        {"train100k.txt.gz": "a44a27fc0c6f5d4a426a935cdb6c02c101efba69f34346b0b627ee7c7d17a64e"},
    ),
    "dailydialog": Dataset(
        "13,118 everyday dialogues",
        "Li et al. 2017",
        "CC BY-NC-SA 4.0",
        "http://yanran.li/files",
        {
            "ijcnlp_dailydialog.zip": "c641e88cbf21fd7c1b57289387f9107d33fe8685a2b37fe8066b82776535ea89"
        },
    ),
    "convai2": Dataset(
        "Dialogues between people who were given personas",
        "Dinan et al. 2019",
        "CC BY 4.0",
        "http://parl.ai/downloads/convai2",
        {"convai2_fix_723.tgz": "d0ae89defe2fd0b0a4221eaa642a457d7d40cef475f54798119c7f3b8dd9361d"},
    ),
    "babi-task5": Dataset(
        "Dialog bAbI task 5, restaurant bookings, with its KB",
        "Bordes et al. 2017",
        "CC BY 3.0",
        BABI,
        {
            "dialog-babi-kb-all.txt": "26eac3e259b4c84e8babaed71deefc960637989963d789feafeb30112f5f53b2",
            "dialog-babi-task5dev.txt": "1b5c95aee4b3120872af02840537508f9c585daea95e893c1ee7bc85c320d0e3",
            "dialog-babi-task5trn.txt": "4200d60e301a94ba5a3f0675179d0f5f51ea1ac52d8cc855cd62a2e7e2a6b2d9",
            "dialog-babi-task5tst-OOV.txt": "e009111ff20308c0abdb3356d2449f140939ded022623578b2e1e4263b1a8350",
            "dialog-babi-task5tst.txt": "584d16f1931de4793a983fbf0bfbfc3adb5f2feff974005eaddf7459debce8af",
        },
    ),
    "dstc2": Dataset(
        "DSTC2 as dialog bAbI task 6, with its KB",
        "Henderson et al. 2014; Bordes et al. 2017",
        "CC BY 3.0",
        BABI,
        {
            "dialog-babi-task6-dstc2-kb.txt": "cae1e86f50c4bc40d0cc1b5429ea0fa6245a83d99ce6a68b120634b373328552",
            "dialog-babi-task6dev.txt": "24e8827b8889ef9bc9f1a0c625cef2ca6e3b7097f765ce71d186e2bdef27074b",
            "dialog-babi-task6trn.txt": "bd7c5728825edba23e308cba5b9b24412ea363cd54c3d2fd6a99854447585852",
            "dialog-babi-task6tst.txt": "794890f7190c77af0ed0d5855f6c9ed015671a9790ec44ec3f29ff5455da24ff",
        },
    ),
}


def find_dataset(name: str) -> Dataset:
    if name.lower() not in DATASETS:
        raise InputError(f"there is no data set named {name!r}; choose from {', '.join(DATASETS)}")
    return DATASETS[name.lower()]


def fetch(dataset: Dataset, folder: Path, mirror: str | None = None) -> list[Path]:
    """Download and unpack into `folder`, which appears whole or not at all. Returns its files."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    draft = folder.with_name(f".{folder.name}.partial")
    with FileLock(folder.with_name(f".{folder.name}.lock")):
        if not folder.exists() or not any(folder.iterdir()):
            try:
                _download_all(dataset, draft, mirror)
                draft.replace(folder)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
    if missing := [name for name in dataset.files if not (folder / name).exists()]:
        raise InputError(f"{folder} exists but lacks {missing[0]}; move it away and try again")
    return sorted(path for path in folder.rglob("*") if path.is_file())


def _download_all(dataset: Dataset, folder: Path, mirror: str | None) -> None:
    from kcmc.graph.download import download

    shutil.rmtree(folder, ignore_errors=True)  # What a killed download left.
    address = (mirror or dataset.address).rstrip("/")
    for name, sha256 in dataset.files.items():
        download(f"{address}/{name}", folder / name, sha256, progress=True)
        if name.endswith((".zip", ".tgz")):
            shutil.unpack_archive(folder / name, folder)  # Trusted: its checksum is pinned.
