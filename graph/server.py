"""The private Neo4j Community server under KCMC_HOME."""

import json
import logging
import os
import socket
import subprocess
import time
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import platformdirs
import psutil
from filelock import FileLock

from kcmc.errors import GraphUnavailableError
from kcmc.graph import server_files
from kcmc.graph.server_files import HOST

START_SECONDS = 300
STOP_SECONDS = 60

logger = logging.getLogger(__name__)


def kcmc_home() -> Path:
    home = os.environ.get("KCMC_HOME") or platformdirs.user_data_path("kcmc")
    return Path(home).expanduser().resolve()


@dataclass(frozen=True)
class Endpoints:
    pid: int = 0
    bolt_port: int = 0
    http_port: int = 0

    @property
    def bolt(self) -> str:
        return f"bolt://{HOST}:{self.bolt_port}"

    @property
    def browser(self) -> str:
        return f"http://{HOST}:{self.http_port}/browser/"


class PrivateServer:
    """Any number of processes may start, stop and ask about the same server at once."""

    def __init__(self, home: Path | None = None) -> None:
        self.folder = (home or kcmc_home()).resolve() / "neo4j"
        self.password_file = self.folder / "password"
        self._state_file = self.folder / "server.json"
        self._log_file = self.folder / "console.log"

    @property
    def password(self) -> str:
        return self.password_file.read_text().strip()

    def status(self) -> Endpoints | None:
        """Where the server listens, or None if it is not running."""
        endpoints = self._last_endpoints()
        return endpoints if self._is_running(endpoints.pid) else None

    def start(self) -> Endpoints:
        """Start the server unless it is running, and wait until it answers."""
        with self._lock():
            running = self.status()
            endpoints = running or self._launch()
            self._wait_until_ready(endpoints)
        if not running:
            logger.info("Started Neo4j at %s; it runs until `kcmc db stop`.", endpoints.bolt)
        return endpoints

    def stop(self) -> bool:
        """Returns whether there was a server to stop."""
        with self._lock():
            endpoints = self.status()
            if endpoints is None:
                return False
            with suppress(psutil.NoSuchProcess):
                process = psutil.Process(endpoints.pid)
                process.terminate()
                deadline = time.monotonic() + STOP_SECONDS
                while _is_alive(process):
                    if time.monotonic() > deadline:
                        process.kill()  # Safe: the next start replays the transaction log.
                    time.sleep(0.05)
            return True

    def _lock(self) -> FileLock:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return FileLock(self.folder / "server.lock")

    def _last_endpoints(self) -> Endpoints:
        if not self._state_file.exists():
            return Endpoints()
        return Endpoints(**json.loads(self._state_file.read_text()))

    def _is_running(self, pid: int) -> bool:
        # After a reboot the recorded pid may be another program's.
        try:
            return server_files.home_argument(self.folder) in psutil.Process(pid).cmdline()
        except psutil.Error:
            return False

    def _launch(self) -> Endpoints:
        last = self._last_endpoints()
        # A killed server holds its ports and files for a moment after it has stopped running.
        deadline = time.monotonic() + STOP_SECONDS
        while _is_exiting_java(last.pid) and time.monotonic() < deadline:
            time.sleep(0.05)
        bolt_port, http_port = _free_ports(last.bolt_port, last.http_port)
        server_files.write_settings(self.folder, bolt_port, http_port)
        if not self.password_file.exists():
            server_files.create_password(self.folder, self.password_file)
        with self._log_file.open("wb") as log:
            process = subprocess.Popen(
                server_files.java_command(self.folder),
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        endpoints = Endpoints(process.pid, bolt_port, http_port)
        draft = self._state_file.with_suffix(".new")
        draft.write_text(json.dumps(asdict(endpoints)))
        draft.replace(self._state_file)
        return endpoints

    def _wait_until_ready(self, endpoints: Endpoints) -> None:
        # The web server is the last part to start.
        deadline = time.monotonic() + START_SECONDS
        process = psutil.Process(endpoints.pid)
        while not _is_listening(endpoints.http_port):
            if not _is_alive(process) or time.monotonic() > deadline:
                log = self._log_file.read_text(errors="replace").splitlines()
                cause = [line for line in log if line[:1].strip() and " INFO " not in line][:1]
                raise GraphUnavailableError(
                    " ".join([f"Neo4j did not start; see {self._log_file}.", *cause])
                )
            time.sleep(0.05)


def _is_alive(process: psutil.Process) -> bool:
    """A zombie with threads left is still exiting, and still holds its ports and files."""
    try:
        return process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
    except psutil.NoSuchProcess:
        return False


def _is_exiting_java(pid: int) -> bool:
    """Exiting takes away a process's command line first, and leaves its name."""
    try:
        process = psutil.Process(pid)
        found = process.as_dict(["name", "cmdline"])
    except psutil.Error:
        return False
    return found["name"] == "java" and not found["cmdline"] and _is_alive(process)


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def _free_ports(*preferred: int) -> list[int]:
    """The preferred ports where they are free, so that clients outlive a restart."""
    ports = []
    with ExitStack() as held:
        for port in preferred:
            try:
                listener = socket.create_server((HOST, port))
            except OSError:
                listener = socket.create_server((HOST, 0))
            ports.append(held.enter_context(listener).getsockname()[1])
    return ports
