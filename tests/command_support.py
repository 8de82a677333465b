"""Running the installed command as a user does."""

import subprocess
import sys
from pathlib import Path

import pytest

from kcmc.app.cli import main

KCMC = str(Path(sys.executable).with_name("kcmc"))


def run_kcmc(*arguments, **options):
    done = subprocess.run([KCMC, *map(str, arguments)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done


def call_kcmc(capsys, *arguments, status=0):
    """The command in this process, which saves importing torch again. Returns its output."""
    with pytest.raises(SystemExit) as stop:
        main(list(map(str, arguments)))
    output = capsys.readouterr()
    assert (stop.value.code or 0) == status, output.err
    return output
