"""Fetch one file: whole and checked, or not at all."""

import logging
import re
from pathlib import Path

import pooch

from kcmc.errors import KcmcError

# pooch would announce every file, with any password that its address holds.
pooch.get_logger().setLevel(logging.WARNING)


def download(url: str, target: Path, sha256: str | None, progress: bool = False) -> None:
    """Does nothing if `target` is there already and has that checksum."""
    store = pooch.create(
        target.parent,
        base_url="",
        registry={target.name: sha256},
        urls={target.name: url},
        retry_if_failed=1,
    )
    try:
        store.fetch(target.name, progressbar=progress)
    except (OSError, ValueError) as error:
        message = f"cannot download {url}: {error}"
        raise KcmcError(re.sub(r"://[^/\s]*@", "://", message)) from error
