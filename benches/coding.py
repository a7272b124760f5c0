"""How often the prompt hook brings the right note (helped), and how often it speaks for nothing (noise)."""

import argparse
import json
import re
from collections import defaultdict
from pathlib import Path

from box import Box, Json
from inputs import write_history

MOST_SHOWN = 5


def read(path: Path) -> list[Json]:
    return [json.loads(line) for line in path.read_text().splitlines()]


def score(binary: Path, data: Path, *, model: bool | str, turns: int = 0) -> dict[str, float]:
    notes = read(data / "memories.jsonl")
    box, names = Box(binary, notes[0]["group_id"], model=model), {note["name"] for note in notes}
    box.load(notes)
    if turns:
        write_history(box.home, box.project, turns)
        box.ok("ingest", "sessions")
    box.ok("sync")
    outcomes = defaultdict(list)
    for case in read(data / "prompts.jsonl"):
        context = box.hook("user-prompt", prompt=case["prompt"])
        shown = names.intersection(re.findall(r"[\w-]+", context))
        if case["expect"]:
            outcomes["helped"].append(len(shown) <= MOST_SHOWN and not shown.isdisjoint(case["expect"]))
        else:
            outcomes["noise"].append(bool(context))
    return {name: round(100 * sum(seen) / len(seen), 1) for name, seen in outcomes.items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("data", type=Path, help="a folder with memories.jsonl and prompts.jsonl")
    parser.add_argument("--model", nargs="?", const=True, default=False, metavar="NAME")
    parser.add_argument("--turns", type=int, default=0, help="unrelated conversation to store beside the notes")
    print(json.dumps(score(**vars(parser.parse_args()))))
