"""How often a prompt in one language finds a note in another: first in `recall`, and unasked in the prompt hook."""

import argparse
import json
from pathlib import Path

from box import Box, Json, read_lines

PAIRS = [("en", "en"), ("de", "en"), ("zh", "en"), ("en", "de"), ("en", "zh"), ("de", "de"), ("zh", "zh")]
MULTILINGUAL = "paraphrase-multilingual-MiniLM-L12-v2"


def share(outcomes: list[bool]) -> int:
    return round(100 * sum(outcomes) / len(outcomes))


def score(binary: Path, embedder: str, asked_in: str, written_in: str) -> Json:
    cases = read_lines(Path(__file__).parent / "data/languages/cases.jsonl")
    box = Box(binary, model=embedder)
    notes = {case["prompt"][asked_in]: case["note"][written_in] for case in cases if "note" in case}
    for note in notes.values():
        box.ok("remember", note)
    box.ok("sync")
    first = [[result["text"] for result in box.recall(prompt)][:1] == [note] for prompt, note in notes.items()]
    helped = [note[:20] in box.hook("user-prompt", prompt=prompt) for prompt, note in notes.items()]
    noise = [bool(box.hook("user-prompt", prompt=case["prompt"][asked_in])) for case in cases if "note" not in case]
    return {"first": share(first), "helped": share(helped), "noise": share(noise)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--embedder", default=MULTILINGUAL)
    given = parser.parse_args()
    print(json.dumps({" asks of ".join(pair): score(given.binary, given.embedder, *pair) for pair in PAIRS}))
