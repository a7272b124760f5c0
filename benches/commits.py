"""Times `pbg ingest git` on a generated history, in which every third commit explains itself."""

import argparse
import json
import random
import subprocess
import time
from pathlib import Path

from box import Box

WORDS = [f"{head}{tail}" for head in ("tax", "cart", "label", "rate", "stock") for tail in range(400)]


def write_history(box: Box, commits: int) -> None:
    rng = random.Random(1)
    stream = []
    for number in range(commits):
        message = " ".join(rng.choices(WORDS, k=5))
        if number % 3 == 0:
            message += "\n\nThis is needed because " + " ".join(rng.choices(WORDS, k=40))
        stream.append(f"commit refs/heads/main\ncommitter Dev <dev@shop.example> {1500000000 + number * 600} +0000\n")
        stream.append(f"data {len(message)}\n{message}\n")
        for file in rng.sample(range(3000), 2):
            stream.append(f"M 644 inline src/{file % 60}/{file}.py\ndata {len(str(number))}\n{number}\n")
    git = ["git", "-C", str(box.project)]
    subprocess.run([*git, "fast-import", "--quiet"], input="".join(stream), text=True, check=True, env=box.env)
    subprocess.run([*git, "checkout", "--quiet", "main"], check=True, env=box.env)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("commits", type=int, nargs="*", default=[10_000, 100_000])
    args = parser.parse_args()
    for commits in args.commits:
        box = Box(args.binary)
        write_history(box, commits)
        costs = {run: box.cost("ingest", "git") for run in ("first", "again")}
        began = time.perf_counter()
        said = box.hook("pre-tool", tool_name="Read", tool_input={"file_path": "src/7/7.py"})
        reading = round(1000 * (time.perf_counter() - began), 1)
        print(json.dumps({"commits": commits, "s, MiB": costs, "pre-tool ms": reading, "spoke": bool(said)}))


if __name__ == "__main__":
    main()
