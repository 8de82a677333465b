"""DailyDialog: a dialogue a line, each turn closed by `__eou__`."""

import re
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from kcmc.errors import InputError
from kcmc.loaders.dialogue import Dialogue, Turn
from kcmc.loaders.text import Line, bad_line, check_is_file, format_suffix, number_lines, read_lines

END_OF_TURN = "__eou__"
SPLIT_FILE = re.compile(r"(^|/)dialogues_(train|validation|test)\.txt$")


def read_dailydialog(path: Path) -> Iterator[Dialogue]:
    lines = _zipped_lines(path) if format_suffix(path) == ".zip" else read_lines(path)
    for number, line in lines:
        if not line.strip():
            continue
        if END_OF_TURN not in line:
            raise bad_line(path, number, f"expected turns that end in {END_OF_TURN}")
        texts = filter(None, map(str.strip, line.split(END_OF_TURN)))
        yield tuple(
            Turn("system" if position % 2 else "user", text, is_target=position > 0)
            for position, text in enumerate(texts)
        )


def _zipped_lines(path: Path) -> Iterable[Line]:
    check_is_file(path)
    try:
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if SPLIT_FILE.search(name)]
            if len(names) != 1:
                raise InputError(
                    f"{path}: expected the zip of one DailyDialog split, such as train.zip; "
                    "unpack this one and name the file to read"
                )
            with zipfile.Path(archive, names[0]).open(encoding="utf-8-sig") as file:
                return list(number_lines(path, file))
    except zipfile.BadZipFile as error:
        raise InputError(f"{path}: {error}") from error
