"""Counts the instructions of each hook and of a small ingest with callgrind, which gives the same on any day.

With --record it writes them to data/instructions.json, to which the second test tier holds them.
"""

import argparse
import json
import re
from datetime import timedelta
from itertools import islice
from pathlib import Path

from box import Box, Json, read_lines
from inputs import NEEDLE, START, write_chat
from speed import CALLS

RECORD = Path(__file__).parent / "data/instructions.json"
CONVERSATIONS = 30
TURNS = 40
OTHER_CALLS: dict[str, tuple[str, Json]] = {
    "second-look": ("second-look --signals", CALLS["common words"][1]),
    "guard": ("pre-tool", {"tool_name": "Bash", "tool_input": {"command": "cd web && CI=1 npm i"}}),
    **{event: (event, {}) for event in ("disk-memory-nudge", "subagent-start", "subagent-stop")},
    **{event: (event, {}) for event in ("stop", "precompact", "task-completed")},
}


def counted(box: Box, *args: object, stdin: str = "") -> float:
    """In millions."""
    under = ["valgrind", "--tool=callgrind", "--callgrind-out-file=/dev/null"]
    done = box.run(*args, stdin=stdin, under=under)
    collected = re.search(r"Collected : (\d+)", done.stderr)
    if done.returncode or not collected or (box.store / "logs/failures.log").exists():
        raise RuntimeError(f"pbg {args} failed: {done.stderr[-1500:]}")
    return round(int(collected[1]) / 1e6, 1)


def measure(binary: Path) -> dict[str, float]:
    box = Box(binary)
    box.env["PB_GRAPHITI_PATIENCE"] = "20"
    # The texts are the project's own, since Python's library differs from one machine to the next.
    notes = [note["episode_body"] for note in read_lines(Path(__file__).parent / "data/coding/memories.jsonl")]
    texts = (f"{notes[n % len(notes)]} {notes[n * 7 % 101]}" for n in range(CONVERSATIONS * TURNS))
    for number in range(CONVERSATIONS):
        write_chat(box.home, box.project, START + timedelta(days=number), list(islice(texts, TURNS)))
    counts = {"ingest": counted(box, "ingest", "sessions")}
    box.load({"episode_body": text} for text in [*notes, NEEDLE])
    box.ok("rule", "add", "Use pnpm, never npm.", "--command", "npm")
    box.ok("sync")
    counts["idle worker"] = counted(box, "worker")
    for name, (event, fields) in (CALLS | OTHER_CALLS).items():
        counts[name] = counted(box, "hook", *event.split(), stdin=box.payload(**fields))
    return counts


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--record", action="store_true")
    given = parser.parse_args()
    report = json.dumps(measure(given.binary), indent=2)
    print(report)
    if given.record:
        RECORD.write_text(report + "\n")
