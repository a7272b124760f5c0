"""How often a prompt in one language finds a note in another: first in `recall`, and unasked in the prompt hook."""

import argparse
import json
from pathlib import Path

from box import Box, Json
from coding import read

PAIRS = [("en", "en"), ("de", "en"), ("zh", "en"), ("en", "de"), ("en", "zh"), ("de", "de"), ("zh", "zh")]
MULTILINGUAL = "paraphrase-multilingual-MiniLM-L12-v2"


def share(outcomes: list[bool]) -> int:
    return round(100 * sum(outcomes) / len(outcomes))


def score(binary: Path, embedder: str, asked_in: str, written_in: str) -> Json:
    cases = read(Path(__file__).parent / "data/languages/cases.jsonl")
    box = Box(binary, model=embedder)
    # The names are numbers, since English ones would give the answer away.
    notes = {f"n{nth:03}": case for nth, case in enumerate(cases) if "note" in case}
    box.load(
        {"name": name, "episode_body": case["note"][written_in], "group_id": "shop"} for name, case in notes.items()
    )
    box.ok("sync")
    first, helped = [], []
    for name, case in notes.items():
        prompt = case["prompt"][asked_in]
        first.append([result["name"] for result in box.recall(prompt)][:1] == [name])
        helped.append(case["note"][written_in][:12] in box.hook("user-prompt", prompt=prompt))
    noise = [bool(box.hook("user-prompt", prompt=case["prompt"][asked_in])) for case in cases if "note" not in case]
    return {"first": share(first), "helped": share(helped), "noise": share(noise)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--embedder", default=MULTILINGUAL)
    given = parser.parse_args()
    print(json.dumps({" asks of ".join(pair): score(given.binary, given.embedder, *pair) for pair in PAIRS}))
