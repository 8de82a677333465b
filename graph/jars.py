"""Neo4j's jars. Neo4j is GPL-3.0, so they are fetched on first use and never bundled."""

import logging
import os
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from pathlib import Path
from xml.etree import ElementTree

import platformdirs
from filelock import FileLock

from kcmc.errors import KcmcError

NEO4J_VERSION = "5.26.30"
PARALLEL_DOWNLOADS = 8

logger = logging.getLogger(__name__)


def class_path() -> list[Path]:
    """The server's and Browser's jars, downloading any that the cache lacks."""
    cache = Path(os.environ.get("KCMC_CACHE") or platformdirs.user_cache_path("kcmc"))
    folder = cache.expanduser().resolve() / f"neo4j-{NEO4J_VERSION}"
    listing = files("kcmc.graph").joinpath("neo4j_jars.txt").read_text(encoding="utf-8")
    checksums = dict(line.split() for line in listing.splitlines() if not line.startswith("#"))
    jars = {artifact: folder / Path(artifact).name for artifact in checksums}
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "download.lock"):
        missing = {name: checksums[name] for name, jar in jars.items() if not jar.exists()}
        if missing:
            logger.info("Downloading Neo4j Community %s (GPL-3.0) to %s", NEO4J_VERSION, folder)
            _download(missing, folder)
    return list(jars.values())


def maven_repository() -> str:
    """KCMC_MAVEN_MIRROR, or else Maven's own mirror setting, or else Maven Central."""
    from jgo.constants import MAVEN_CENTRAL_URL

    mirror = os.environ.get("KCMC_MAVEN_MIRROR") or _mirror_in(Path.home() / ".m2/settings.xml")
    return (mirror or MAVEN_CENTRAL_URL).rstrip("/")


def _mirror_in(settings: Path) -> str | None:
    if not settings.is_file():
        return None
    try:
        mirrors = ElementTree.parse(settings).findall("{*}mirrors/{*}mirror")
    except ElementTree.ParseError as error:
        raise KcmcError(f"{settings}: {error}") from error
    for wanted in ({"central"}, {"*", "external:*"}):
        for mirror in mirrors:
            mirrored = {name.strip() for name in mirror.findtext("{*}mirrorOf", "").split(",")}
            if mirrored & wanted and "!central" not in mirrored:
                return mirror.findtext("{*}url", "").strip()
    return None


def _download(checksums: dict[str, str], folder: Path) -> None:
    from kcmc.graph.download import download

    repository = maven_repository()

    def fetch(artifact: str) -> None:
        download(f"{repository}/{artifact}", folder / Path(artifact).name, checksums[artifact])

    try:
        with ThreadPoolExecutor(PARALLEL_DOWNLOADS) as pool:
            list(pool.map(fetch, checksums))
    except KcmcError as error:
        raise KcmcError(
            f"{error}\nSet KCMC_MAVEN_MIRROR to a Maven repository that you can reach, "
            "or NEO4J_URI to a server of your own."
        ) from error
