"""How often the prompt hook brings the right note (helped), and how often it speaks for nothing (noise)."""

import argparse
import json
import re
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from pathlib import Path

from box import Box, Json, read_lines
from inputs import write_chat, write_history

MOST_SHOWN = 5


def holding(binary: Path, notes: list[Json], *, model: bool | str, turns: int = 0) -> Box:
    box = Box(binary, notes[0]["group_id"], model=model)
    box.load(notes)
    if turns:
        write_history(box.home, box.project, turns)
        box.ok("ingest", "sessions")
    box.ok("sync")
    return box


def having_heard(binary: Path, notes: list[Json]) -> Box:
    """The same facts as the replies in short conversations, one a day. It stands for a project's first weeks."""
    box = Box(binary, notes[0]["group_id"], model=True)
    for days, note in enumerate(notes):
        question = f"What about {note['name'].replace('-', ' ')}?"
        write_chat(box.home, box.project, datetime.now(UTC) - timedelta(days), [question, note["episode_body"]])
    box.ok("ingest", "sessions")
    box.ok("sync")
    return box


def score(binary: Path, data: Path, *, model: bool | str, turns: int = 0) -> dict[str, float]:
    notes = read_lines(data / "memories.jsonl")
    box = holding(binary, notes, model=model, turns=turns)
    names = {note["name"] for note in notes}
    outcomes = defaultdict(list)
    for case in read_lines(data / "prompts.jsonl"):
        context = box.hook("user-prompt", prompt=case["prompt"])
        shown = names.intersection(re.findall(r"[\w-]+", context))
        if case["expect"]:
            outcomes["helped"].append(len(shown) <= MOST_SHOWN and not shown.isdisjoint(case["expect"]))
        else:
            outcomes["noise"].append(bool(context))
    return {name: round(100 * sum(seen) / len(seen), 1) for name, seen in outcomes.items()}


def weighed(box: Box, notes: list[Json], prompts: list[Json]) -> list[Json]:
    """What `fit.py` needs of each prompt. One whose note is not among `notes` is left out."""
    calls = []
    for case in prompts:
        sources = [note["episode_body"] for note in notes if note["name"] in case["expect"]]
        if sources or not case["expect"]:
            label = "needs" if sources else "silent"
            calls.append({"label": label, "sources": sources, "weighed": box.weighed(prompt=case["prompt"])})
    return calls


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("data", type=Path, help="a folder with memories.jsonl and prompts.jsonl")
    parser.add_argument("--model", nargs="?", const=True, default=False, metavar="NAME")
    parser.add_argument("--turns", type=int, default=0, help="unrelated conversation to store beside the notes")
    print(json.dumps(score(**vars(parser.parse_args()))))
