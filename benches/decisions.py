"""Given a bug report, is Claude told the rule that the project once settled?

The folder holds tasks.jsonl, decoys.jsonl and commits.jsonl. A task's rule was settled in a chat, amended in a second
one, or explained in a commit. Half of the tasks are in the memory at a time, among the decoys. `delivered` is the share
of those whose whole rule is told, and `noise` the share of the others at which the prompt hook speaks.
"""

import argparse
import json
import shutil
import subprocess
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import mean

from box import Box, Json, read_lines
from inputs import write_chat
from sessions import holds

KINDS = ("chat", "amended", "commit")
START = datetime(2026, 1, 5, tzinfo=UTC)
# The decoys discuss this library's own functions, so a word on one of those is no noise.
DISCUSSED = "boltons/"


def write_commits(box: Box, commits: list[Json]) -> None:
    stream = ""
    for number, commit in enumerate(commits):
        stream += f"commit refs/heads/main\ncommitter Dev <dev@example.com> {commit['time']} +0000\n"
        stream += f"data {len(commit['message'].encode())}\n{commit['message']}\n"
        for file in commit["files"]:
            stream += f"M 644 inline {file}\ndata <<END\n{number}\nEND\n"
    git = ["git", "-C", str(box.project)]
    subprocess.run([*git, "fast-import", "--quiet", "--force"], input=stream, text=True, check=True, env=box.env)
    subprocess.run([*git, "checkout", "--quiet", "--force", "main"], check=True, env=box.env)


def learn(box: Box, data: Path, tasks: list[Json]) -> None:
    commits = []
    for number, task in enumerate(tasks):
        for later, chat in enumerate(task.get("chats", [])):
            began = START + timedelta(days=7 * number + 60 * later)
            write_chat(box.home, box.project, began, [turn["text"] for turn in chat])
        if task["kind"] == "commit":
            time = int((START + timedelta(days=number)).timestamp())
            commits.append({"time": time, "message": task["message"], "files": [task["file"]]})
    if commits:
        write_commits(box, read_lines(data / "commits.jsonl") + commits)
        box.ok("ingest", "git")
    box.ok("ingest", "sessions")
    box.ok("sync")


def trials(binary: Path, data: Path, *, model: bool) -> Iterator[tuple[Box, Json, bool]]:
    """Each task twice, with a memory that holds its rule and with one that does not."""
    box = Box(binary, "boltons", model=model)
    for day, chat in enumerate(map(json.loads, (data / "decoys.jsonl").read_text().splitlines())):
        write_chat(box.home, box.project, START + timedelta(days=day), [turn["text"] for turn in chat])
    learn(box, data, [])
    changing = [box.store, box.home / ".claude"]
    for folder in changing:
        shutil.copytree(folder, f"{folder}.decoys")
    for kind in KINDS:
        tasks = [task for task in read_lines(data / "tasks.jsonl") if task["kind"] == kind]
        for known in (tasks[::2], tasks[1::2]):
            for folder in changing:
                shutil.rmtree(folder)
                shutil.copytree(f"{folder}.decoys", folder)
            learn(box, data, known)
            for task in tasks:
                if task in known or not task["file"].startswith(DISCUSSED):
                    yield box, task, task in known


def score(binary: Path, data: Path, *, model: bool) -> dict[str, dict[str, int]]:
    outcomes: dict[str, dict[str, list[bool]]] = {kind: {"delivered": [], "noise": []} for kind in KINDS}
    for box, task, is_known in trials(binary, data, model=model):
        said = box.hook("user-prompt", prompt=task["prompt"])
        if is_known:
            outcomes[task["kind"]]["delivered"].append(holds(said, task["rule"]))
        else:
            outcomes[task["kind"]]["noise"].append(bool(said))
    return {kind: {name: round(100 * mean(seen)) for name, seen in own.items()} for kind, own in outcomes.items()}


def weighed(binary: Path, data: Path) -> list[Json]:
    """What `fit.py` needs of each trial."""
    calls = []
    for box, task, is_known in trials(binary, data, model=True):
        label = {"label": "needs", "facts": task["rule"]} if is_known else {"label": "silent"}
        calls.append({**label, "kind": task["kind"], "weighed": box.weighed(prompt=task["prompt"])})
    return calls


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", action="store_true", help="use the embedding model")
    print(json.dumps(score(**vars(parser.parse_args()))))
