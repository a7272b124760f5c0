"""The seconds and peak MiB that each reader takes for an input, and for one ten times as large."""

import argparse
import json
from collections.abc import Callable
from pathlib import Path

import inputs
from box import Box, Json

# Each reader's command, the name of its input, what writes that, and the usual size.
READERS: dict[str, tuple[list[str], str, Callable[[Path, int], None], int]] = {
    "transcript (MB)": (["ingest", "sessions"], "long.jsonl", inputs.write_transcript, 60),
    "mbox (MB)": (["ingest", "email"], "mail.mbox", inputs.write_mbox, 100),
    "Markdown files": (["ingest", "folder"], "docs", inputs.write_documents, 1000),
    "Slack days": (["ingest", "slack"], "export", inputs.write_slack, 300),
    "imported notes": (["import"], "notes.jsonl", inputs.write_notes, 10_000),
}


def measure(binary: Path, share: float) -> Json:
    figures: Json = {}
    for name, (command, file, write, usual) in READERS.items():
        for size in (max(1, int(share * usual)) * times for times in (1, 10)):
            box = Box(binary)
            write(box.project / file, size)
            figures[f"{size} {name}"] = box.cost(*command, file)
            if not box.json("status")["passages"]:
                raise RuntimeError(f"nothing was read of {file}")
    return figures


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--share", type=float, default=1, help="scales every input")
    print(json.dumps(measure(**vars(parser.parse_args()))))
