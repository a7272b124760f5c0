"""What pairing through a folder costs, in seconds, for a history of some size and one of a tenth of that."""

import argparse
import json
from datetime import UTC, datetime
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import median

from box import Box, Json
from inputs import passages, write_chat, write_history
from speed import milliseconds

CONVERSATIONS = 9


def measure(binary: Path, turns: int) -> Json:
    laptop, desktop = Box(binary), Box(binary)
    target = laptop.home / "synced"
    for box in (laptop, desktop):
        box.env["PB_GRAPHITI_PASSPHRASE"] = "pallet anchor velvet comet harbour"
    write_history(laptop.home, laptop.project, turns)
    figures: Json = {"ingest": laptop.cost("ingest", "sessions")[0], "pair": laptop.cost("pair", target)[0]}
    figures["join"] = desktop.cost("pair", target)[0]
    figures["target (MiB)"] = round(sum(file.stat().st_size for file in target.iterdir()) / 2**20, 1)
    for box in (desktop, laptop):
        box.ok("sync")
    figures["nothing new"] = milliseconds(partial(laptop.ok, "sync")) / 1000
    sending, receiving, texts = [], [], passages(seed=7)
    for _ in range(CONVERSATIONS):
        write_chat(laptop.home, laptop.project, datetime.now(UTC), list(islice(texts, 50)))
        laptop.ok("ingest", "sessions", "--settle-minutes", 0)
        sending.append(laptop.cost("sync")[0])
        receiving.append(desktop.cost("sync")[0])
    if len(desktop.episodes()) != len(laptop.episodes()):
        raise RuntimeError("not everything has arrived")
    return figures | {"send a conversation": median(sending), "receive it": median(receiving)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("turns", type=int)
    given = parser.parse_args()
    print(json.dumps({turns: measure(given.binary, turns) for turns in (given.turns // 10, given.turns)}))
