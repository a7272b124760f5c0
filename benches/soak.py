"""Kills pbg at seeded moments of its work, and checks that nothing is lost or doubled.

Each round kills a command twice, lets it finish, and compares the result with an undisturbed run's.
"""

import argparse
import json
import random
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

import inputs
from box import Box

ACKNOWLEDGED = "The warehouse closes at noon on Fridays."
KILLS_PER_ROUND = 2


@dataclass
class Work:
    command: list[str]
    # Every home whose content is compared.
    homes: list[Box]


@contextmanager
def capture(box: Box) -> Iterator[Work]:
    box.env["PB_GRAPHITI_LLM"] = "rules"
    for transcript in inputs.write_history(box.home, box.project, 600):
        box.hook("session-end", session_id=transcript.stem, transcript_path=str(transcript))
    yield Work(["sync"], [box])


@contextmanager
def ingest(box: Box) -> Iterator[Work]:
    inputs.write_documents(box.project / "docs", 450)
    yield Work(["ingest", "folder", "docs"], [box])


@contextmanager
def delivery(box: Box) -> Iterator[Work]:
    server = Box(box.binary)
    with server.serving() as (url, token):
        box.env |= {"GRAPHITI_URL": f"{url}/mcp", "GRAPHITI_TOKEN": token}
        inputs.write_notes(box.project / "notes.jsonl", 40)
        box.ok("import", "notes.jsonl")
        yield Work(["sync", "--resend"], [box, server])


@contextmanager
def migration(box: Box) -> Iterator[Work]:
    """From no store to the current format."""
    box.store.rename(box.home / "earlier")
    yield Work(["remember", ACKNOWLEDGED], [box])


@contextmanager
def erase(box: Box) -> Iterator[Work]:
    inputs.write_history(box.home, box.project, 1000)
    box.ok("ingest", "sessions")
    yield Work(["erase", "--matching", "Zephyrine", "--yes"], [box])
    if any(b"zephyrin" in file.read_bytes().lower() for file in box.store.rglob("*") if file.is_file()):
        raise AssertionError("erased text is still in a file")


Scenario = Callable[[Box], AbstractContextManager[Work]]
SCENARIOS: list[Scenario] = [capture, ingest, delivery, migration, erase]


def content(box: Box) -> list[str]:
    box.ok("verify")
    status = box.json("status")
    hashes = sorted(episode["sha256"] for episode in box.episodes())
    return [*hashes, *(f"{status[field]} {field}" for field in ("passages", "pending_jobs", "undelivered"))]


def killed(box: Box, command: list[str], after: float) -> bool:
    with box.start(*command) as process:
        try:
            process.wait(after)
        except subprocess.TimeoutExpired:
            process.kill()
    if process.returncode not in (0, -signal.SIGKILL):
        raise AssertionError(f"pbg {command} exited {process.returncode} after an earlier kill")
    return process.returncode != 0


def play(binary: Path, scenario: Scenario, moments: list[float]) -> tuple[list[list[str]], float, int]:
    """What the homes hold in the end, how long the last run took, and how many kills hit."""
    box = Box(binary)
    box.ok("remember", ACKNOWLEDGED)
    with scenario(box) as work:
        hits = sum(killed(box, work.command, moment) for moment in moments)
        began = time.perf_counter()
        box.ok(*work.command)
        took = time.perf_counter() - began
        box.ok("sync")
        return [content(home) for home in work.homes], took, hits


def soak(binary: Path, scenario: Scenario, kills: int, seed: int) -> int:
    """Returns how many rounds it took for `kills` kills to hit a running process."""
    rng, (expected, duration, _), rounds = random.Random(seed), play(binary, scenario, []), 0
    while kills > 0:
        moments = [rng.uniform(0, duration) for _ in range(KILLS_PER_ROUND)]
        found, _, hits = play(binary, scenario, moments)
        if found != expected:
            raise AssertionError(f"{scenario.__name__} ends otherwise when killed after {moments} s")
        kills, rounds = kills - hits, rounds + 1
    return rounds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    each = args.kills // len(SCENARIOS)
    for one in SCENARIOS:
        print(json.dumps({"work": one.__name__, "kills": each, "rounds": soak(args.binary, one, each, args.seed)}))
