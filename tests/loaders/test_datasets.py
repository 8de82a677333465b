import gzip
import hashlib
import zipfile

import pytest
from graph_support import QuietHandler, serving

from kcmc.errors import InputError, KcmcError
from kcmc.loaders.datasets import DATASETS, Dataset, fetch


@pytest.fixture
def published(tmp_path):
    folder = tmp_path / "published"
    folder.mkdir()
    (folder / "kb.tsv").write_text("a\tr\tb\n")
    with zipfile.ZipFile(folder / "talk.zip", "w") as archive:
        archive.writestr("talk/train.txt", "1 hi\tho\n")
    return folder


def dataset(address, folder, **changed):
    files = {f.name: hashlib.sha256(f.read_bytes()).hexdigest() for f in sorted(folder.iterdir())}
    return Dataset("A test", "nobody", "CC0", address, files | changed)


def left_in(folder):
    return [path for path in folder.rglob("*") if path.suffix != ".lock"]


def test_files_are_checked_unpacked_and_fetched_once(published, tmp_path):
    out = tmp_path / "out/set"
    with serving(published) as address:
        files = fetch(dataset(address, published), out)
    assert files == [out / "kb.tsv", out / "talk/train.txt", out / "talk.zip"]
    assert fetch(dataset(address, published), out) == files


@pytest.mark.parametrize(
    ("changed", "message"), [({"talk.zip": "0" * 64}, "SHA256"), ({"absent.txt": None}, "404")]
)
def test_a_failure_leaves_nothing(published, tmp_path, changed, message):
    with serving(published) as address, pytest.raises(KcmcError, match=message):
        fetch(dataset(address, published, **changed), tmp_path / "out/set")
    assert left_in(tmp_path / "out") == []


def test_a_broken_transfer_is_noticed_without_a_checksum(published, tmp_path):
    class HangsUp(QuietHandler):
        def copyfile(self, source, output):
            output.write(source.read(3))

    with serving(published, HangsUp) as address, pytest.raises(KcmcError, match="cannot download"):
        fetch(Dataset("", "", "", address, {"kb.tsv": None}), tmp_path / "out/set")
    assert left_in(tmp_path / "out") == []


def test_a_folder_of_the_users_is_left_alone(published, tmp_path):
    mine = tmp_path / "set"
    mine.mkdir()
    (mine / "notes.txt").write_text("mine")
    with serving(published) as address, pytest.raises(InputError, match="exists but lacks"):
        fetch(dataset(address, published), mine)
    assert left_in(mine) == [mine / "notes.txt"]


@pytest.mark.parametrize("name", ["babi-task5", "dstc2", "conceptnet-100k", "conceptnet-subset"])
def test_pinned_checksums_fit_the_public_files(real_data, tmp_path, name):
    for file in DATASETS[name].files:
        (copy,) = real_data.glob(f"*/{file.replace('train.tsv', 'ccm_triples.tsv')}*")
        is_repacked = copy.suffix == ".gz" and copy.name != file
        content = gzip.decompress(copy.read_bytes()) if is_repacked else copy.read_bytes()
        (tmp_path / file).write_bytes(content)
    with serving(tmp_path) as mirror:
        files = fetch(DATASETS[name], tmp_path / "out", mirror)
    assert {file.name for file in files} == set(DATASETS[name].files)
