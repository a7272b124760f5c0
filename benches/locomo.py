"""Retrieval on LoCoMo's questions of categories 1 to 4. A day's chat is an episode, and a turn a passage."""

import argparse
import json
import re
from datetime import UTC, datetime
from pathlib import Path
from statistics import mean

from box import Box, Json

LAST_CATEGORY = 4


def plain(text: str) -> str:
    return " ".join(text.split())


def episode(talk: Json, chat: str, group: str) -> Json:
    held = datetime.strptime(talk[f"{chat}_date_time"], "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
    return {
        "name": chat,
        "episode_body": "\n".join(f"{turn['speaker']}: {plain(turn['text'])}" for turn in talk[chat]),
        "group_id": group,
        "source": "message",
        "source_description": f"{group}/{chat}",
        "reference_time": held.isoformat(),
    }


def score(binary: Path, data: Path, *, model: bool | str) -> dict[str, float]:
    box, recalls, firsts = Box(binary, model=model), [], []
    for path in sorted(data.glob("*.json")):
        talk, group = json.loads(path.read_text()), f"talk{path.stem}"
        chats = [key for key in talk if re.fullmatch(r"session_\d+", key)]
        turns = {turn["dia_id"]: (chat, plain(turn["text"])) for chat in chats for turn in talk[chat]}
        box.load(episode(talk, chat, group) for chat in chats)
        box.ok("sync")
        for case in talk["qa"]:
            cited = {f"D{int(a)}:{int(b)}" for a, b in re.findall(r"D:?(\d+):(\d+)", " ".join(case["evidence"] or []))}
            evidence = [turns[turn] for turn in cited & turns.keys()]
            if evidence and case["category"] <= LAST_CATEGORY:
                found = [(one["name"], plain(one["text"])) for one in box.recall(case["question"], "--group-id", group)]
                recalls.append(mean(turn in found for turn in evidence))
                firsts.append(any(found[0][0] == chat for chat, _ in evidence) if found else False)
    return {
        "questions": len(recalls),
        "recall@10": round(100 * mean(recalls), 1),
        "episode@1": round(100 * mean(firsts), 1),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("data", type=Path, help="a folder with one JSON file for each conversation")
    parser.add_argument("--model", nargs="?", const=True, default=False, metavar="NAME")
    print(json.dumps(score(**vars(parser.parse_args()))))
