import shutil
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

ROOT = Path(__file__).parents[1]
FOLDERS = ("app", "cypher", "graph", "loaders", "models", "training")


def test_the_wheel_holds_every_module_query_and_page_asset_under_kcmc(tmp_path):
    # A copy, since a build writes into its source and trusts what earlier builds left there.
    source = tmp_path / "source"
    for folder in FOLDERS:
        shutil.copytree(
            ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__")
        )
    for path in [*ROOT.glob("*.py"), ROOT / "py.typed"]:
        shutil.copy(path, source)
    expected = {
        f"kcmc/{path.relative_to(source).as_posix()}"
        for path in source.rglob("[!.]*")
        if path.is_file()
    }
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)

    build = "import sys, setuptools.build_meta as backend; backend.build_wheel(sys.argv[1])"
    subprocess.run([sys.executable, "-c", build, tmp_path], cwd=source, check=True)
    (wheel,) = tmp_path.glob("*.whl")
    with ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected
