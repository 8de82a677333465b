"""How `kcmc serve` does on loopback with many conversations at once, against one client.

python benchmarks/serving.py runs/demo/run runs/demo/data/generated-test.jsonl
"""

import json
import re
import secrets
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPException
from itertools import count
from os import environ
from pathlib import Path
from statistics import quantiles
from typing import Any, NamedTuple

import psutil
import typer

from kcmc.loaders.dialogue import SILENCE
from kcmc.loaders.dialogues import read_dialogues

HOST = "127.0.0.1"
MEMORY_SAMPLES = 6

Script = list[str]
Answer = tuple[str, dict[str, str], list[str]]  # the text, the constraints and the API calls


class Server(NamedTuple):
    port: int
    key: str
    process: psutil.Process


@contextmanager
def serving(run: Path) -> Iterator[Server]:
    key = secrets.token_hex(16)
    command = [str(Path(sys.executable).with_name("kcmc")), "serve", str(run), "--port", "0"]
    environment = {**environ, "KCMC_API_KEY": key}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as process:
        try:
            for line in process.stderr or ():
                print(line, end="", file=sys.stderr)
                if address := re.search(rf"Chat at http://{HOST}:(\d+)", line):
                    yield Server(int(address[1]), key, psutil.Process(process.pid))
                    return
            raise SystemExit("the server did not start")
        finally:
            process.terminate()


def converse(server: Server, script: Script) -> Iterator[Answer]:
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {server.key}"}
    messages = []
    with closing(HTTPConnection(HOST, server.port, timeout=60)) as connection:
        for text in script:
            messages.append({"role": "user", "content": text})
            body = json.dumps({"messages": messages}).encode()
            connection.request("POST", "/v1/chat/completions", body, headers)
            response = connection.getresponse()
            if response.status != 200:
                raise HTTPException(response.status, response.read())
            reply = json.load(response)["kcmc"]
            messages.append({"role": "assistant", "content": reply["text"]})
            yield reply["text"], reply["constraints"], reply["api_calls"]


def load(
    server: Server, alone: list[tuple[Script, list[Answer]]], clients: int, seconds: float
) -> dict[str, Any]:
    """A mix-up is any reply other than the one that its conversation got alone."""
    numbers, start = count(), time.perf_counter()
    latencies: list[float] = []
    faults: list[str] = []

    def client() -> None:
        while (asked := time.perf_counter()) < start + seconds:
            script, expected = alone[next(numbers) % len(alone)]
            try:
                for answer, right in zip(converse(server, script), expected, strict=True):
                    latencies.append(time.perf_counter() - asked)
                    if answer != right:
                        faults.append("mix_ups")
                    if (asked := time.perf_counter()) > start + seconds:
                        return
            except (HTTPException, OSError):
                faults.append("errors")

    with ThreadPoolExecutor(clients) as pool:
        running, memory = [pool.submit(client) for _ in range(clients)], []
        for _ in range(MEMORY_SAMPLES):
            time.sleep(seconds / MEMORY_SAMPLES)
            memory.append(round(server.process.memory_info().rss / 1e6))
        for finished in running:
            finished.result()
    percentiles, faults_of = quantiles(latencies, n=100), Counter(faults)
    return {
        "clients": clients,
        "replies": len(latencies),
        "replies_per_second": round(len(latencies) / (time.perf_counter() - start), 1),
        "latency_ms": {f"p{p}": round(1000 * percentiles[p - 1], 1) for p in (50, 95, 99)},
        "memory_mb": memory,
        "errors": faults_of["errors"],
        "mix_ups": faults_of["mix_ups"],
    }


def main(run: Path, dialogues: Path, clients: int = 32, seconds: float = 60) -> None:
    """Each client plays the user's side of one dialogue after another."""
    scripts = [
        [turn.text for turn in dialogue if turn.speaker == "user" and turn.text != SILENCE]
        for dialogue in read_dialogues(dialogues)[:100]
    ]
    with serving(run) as server:
        alone = [(script, list(converse(server, script))) for script in scripts]
        one, many = load(server, alone, 1, seconds / 3), load(server, alone, clients, seconds)
    gain = round(many["replies_per_second"] / one["replies_per_second"], 2)
    print(json.dumps({"one": one, "many": many, "gain": gain}))


if __name__ == "__main__":
    typer.run(main)
