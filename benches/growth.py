"""Times the operations whose work can grow with what is stored, at a usual size and at ten times that."""

import argparse
import json
import random
import time
from pathlib import Path

from box import Box, Json, json_lines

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
    turns = [turn(box, rng, number) for number in range(size + 2)]
    for part in (turns[:size], turns):
        transcript = box.write("../talk.jsonl", json_lines(part))
        box.hook("session-end", session_id="talk", transcript_path=str(transcript))
        seconds["append a turn"] = timed(box, "sync")
    seconds["forget"] = timed(box, "forget", box.json("remember", RULE)["id"], "--yes")
    box.load({"name": str(number), "episode_body": sentence(rng)} for number in range(size))
    seconds["curate"] = timed(box, "curate", "--dry-run")
    edges = ({"from": f"Depot {n}", "to": f"Depot {n + 1}", "relationType": "supplies"} for n in range(size))
    seconds["import a graph"] = timed(box, "import", box.write("../graph.jsonl", json_lines(edges)))
    return seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    args = parser.parse_args()
    for size in (500, 5000):
        print(size, json.dumps(measure(args.binary, size)), flush=True)
