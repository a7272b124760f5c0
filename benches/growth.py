"""Times the operations whose work can grow with what is stored, at a usual size and at ten times that."""

import argparse
import json
import random
import resource
import subprocess
import time
from datetime import timedelta
from functools import partial
from pathlib import Path
from statistics import median

from box import Box, Json, json_lines
from inputs import START, write_chat
from speed import milliseconds

RULE = "The ledger rejects invoices whose lines do not add up"
WORDS = [f"{head}{tail}" for head in ("tax", "cart", "label", "rate", "stock") for tail in range(400)]


def sentence(rng: random.Random) -> str:
    return " ".join(rng.choices(WORDS, k=15)) + "."


def turn(box: Box, rng: random.Random, number: int) -> Json:
    role, text = ("user", "assistant")[number % 2], sentence(rng) + f" {RULE}." * (number % 10 == 1)
    return {"type": role, "uuid": str(number), "cwd": str(box.project), "message": {"role": role, "content": text}}


def timed(box: Box, *args: object) -> float:
    began = time.perf_counter()
    box.ok(*args)
    return round(time.perf_counter() - began, 3)


def measure(binary: Path, size: int) -> dict[str, float]:
    box, rng, seconds = Box(binary), random.Random(1), {}
    turns, appending = [turn(box, rng, number) for number in range(3 * size + 10)], []
    for end in range(3 * size, len(turns) + 1, 2):
        transcript = box.write("../talk.jsonl", json_lines(turns[:end]))
        box.hook("session-end", session_id="talk", transcript_path=str(transcript))
        appending.append(timed(box, "sync"))
    seconds["append a turn"] = median(appending[1:])
    seconds["forget"] = timed(box, "forget", box.json("remember", RULE)["id"], "--yes")
    box.load({"name": str(number), "episode_body": sentence(rng)} for number in range(size))
    seconds["curate"] = timed(box, "curate", "--dry-run")
    edges = ({"from": f"Depot {n}", "to": f"Depot {n + 1}", "relationType": "supplies"} for n in range(size))
    seconds["import a graph"] = timed(box, "import", box.write("../graph.jsonl", json_lines(edges)))
    return seconds | {"doctor": vanished(binary, size * 2 // 5), "lessons": lessons(binary, size // 25)}


def vanished(binary: Path, folders: int) -> float:
    """Half of the folders were worktrees of ten repositories, and the rest were projects of their own."""
    box, rng = Box(binary), random.Random(1)
    for number in range(folders):
        folder = f"worktrees/repository{number % 20}/task{number}" if number % 2 else f"code/project{number}"
        write_chat(box.home, box.home / folder, START + timedelta(hours=number), [sentence(rng), sentence(rng)])
    box.ok("ingest", "sessions")
    began = time.perf_counter()
    box.run("doctor")
    return round(time.perf_counter() - began, 3)


def lessons(binary: Path, projects: int) -> float:
    box, rng = Box(binary), random.Random(1)
    box.write(box.store / "config.toml", "[lessons]\nenabled = true\n")
    box.write("requirements.txt", "celery\n")
    texts = [sentence(rng) for _ in range(30 * projects)] + ["celery drops a task whose broker restarts."]
    box.load(
        {"episode_body": text, "group_id": f"p{n % projects}", "category": "quirk"} for n, text in enumerate(texts)
    )
    ask = partial(box.hook, "user-prompt", prompt="why does celery drop a task when the broker restarts?")
    if "celery drops" not in ask():
        raise RuntimeError("the prompt hook did not find the lesson")
    return milliseconds(ask) / 1000


def idle_worker(binary: Path, notes: int) -> float:
    """The CPU seconds of a round with nothing new, git's included, while two worktrees take turns."""
    box, rng, seconds = Box(binary), random.Random(1), []
    git = partial(subprocess.run, cwd=box.project, env=box.env, check=True, capture_output=True)
    for number in range(notes):
        box.write(f"src/part{number}.py", sentence(rng))
    commit = ["git", "-c", "user.name=Developer", "-c", "user.email=developer@shop.example", "commit", "-m", "Work"]
    for command in (["git", "add", "."], commit, ["git", "worktree", "add", "../other"], [*commit, "--allow-empty"]):
        git(command)
    box.load({"episode_body": f"src/part{number}.py has {sentence(rng)}"} for number in range(notes))
    box.ok("ingest", "git")
    for worktree in [box.project, box.home / "other"] * 6:
        box.project = worktree
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        box.ok("worker")
        seconds.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
    return round(median(seconds[4:]), 3)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    args = parser.parse_args()
    for size in (500, 5000):
        print(size, json.dumps(measure(args.binary, size)), flush=True)
    print("an idle worker", idle_worker(args.binary, 700))
