"""Seeded inputs of any size. Their prose comes from the comments of Python's standard library."""

import json
import os
import random
import re
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

from box import Json, json_lines

NEEDLE = (
    "We decided that the invoice exporter retries the Zephyrine ledger webhook three times, "
    "because the ledger drops connections during its nightly reconciliation."
)
NEEDLE_PROMPT = "how many times does the invoice exporter retry the Zephyrine ledger webhook?"
START = datetime(2026, 1, 1, tzinfo=UTC)
TURNS_PER_SESSION = 100


@cache
def words() -> list[str]:
    sentence = re.compile(r"(?m)^\s*#? ?([A-Za-z][A-Za-z ,.'-]{40,})$")
    sources = sorted(path for path in Path(os.__file__).parent.rglob("*.py") if "site-packages" not in path.parts)
    lines = (line for source in sources for line in sentence.findall(source.read_text(errors="ignore")))
    return " ".join(dict.fromkeys(lines)).split()


def passages(seed: int = 1) -> Iterator[str]:
    """Texts of 60 words, without end."""
    rng, prose = random.Random(seed), words()
    while True:
        starts = [rng.randrange(len(prose) - 20) for _ in range(3)]
        yield " ".join(word for at in starts for word in prose[at : at + 20])


def record(session: str, number: int, project: Path, time: datetime, content: object) -> Json:
    """A transcript line: the user's if `number` is even, else the assistant's."""
    role = ("user", "assistant")[number % 2]
    return {
        "type": role,
        "uuid": f"{session}-{number}",
        "sessionId": session,
        "cwd": str(project),
        "timestamp": time.isoformat(),
        "message": {"role": role, "content": content},
    }


def write_chat(home: Path, project: Path, began: datetime, turns: list[str]) -> None:
    """A conversation that is long over. Its turns are the user's and the assistant's by turns."""
    session = str(uuid.uuid5(uuid.NAMESPACE_URL, turns[0] + began.isoformat()))
    path = home / ".claude/projects" / re.sub(r"\W", "-", str(project)) / f"{session}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = (record(session, n, project, began + timedelta(minutes=n), text) for n, text in enumerate(turns))
    path.write_text(json_lines(rows))
    os.utime(path, (START.timestamp(), START.timestamp()))


def write_history(home: Path, project: Path, turns: int) -> list[Path]:
    """Conversations over 300 days. The turn in the middle is NEEDLE."""
    folder, texts, files = home / ".claude/projects" / re.sub(r"\W", "-", str(project)), passages(), []
    folder.mkdir(parents=True, exist_ok=True)
    for first in range(0, turns, TURNS_PER_SESSION):
        session = str(uuid.uuid5(uuid.NAMESPACE_URL, f"{project.name}/{first}"))
        began = START + timedelta(days=300 * first / turns)
        numbers = range(first, min(first + TURNS_PER_SESSION, turns))
        rows = (record(session, n, project, began, NEEDLE if n == turns // 2 else next(texts)) for n in numbers)
        files.append(folder / f"{session}.jsonl")
        files[-1].write_text(json_lines(rows))
        os.utime(files[-1], (began.timestamp(), began.timestamp()))
    return files


def write_transcript(path: Path, megabytes: int) -> None:
    """One conversation in which, as in real ones, tool results take most of the room."""
    texts, number = passages(), 0
    with path.open("w") as file:
        while file.tell() < megabytes * 1_000_000:
            call = {"type": "tool_use", "id": "t", "name": "Read", "input": {"file_path": f"src/{number}.py"}}
            result = {"type": "tool_result", "tool_use_id": "t", "content": "\n".join([next(texts)] * 25)}
            for content in [next(texts), [call], [result], [call], [result], [call], [result], next(texts)]:
                file.write(json.dumps(record("long", number, path.parent, START, content)) + "\n")
                number += 1
    os.utime(path, (START.timestamp(), START.timestamp()))


def write_mbox(path: Path, megabytes: int) -> None:
    """Threads of four mails, of 20 kB each: 180 words and an attachment."""
    texts, number, attachment = passages(), 0, ("QUJD" * 19 + "\n") * 240
    with path.open("w") as file:
        while file.tell() < megabytes * 1_000_000:
            sent, opening = START + timedelta(minutes=number), number - number % 4
            file.write(
                f"From a@client.example {sent:%a %b %d %H:%M:%S %Y}\nFrom: person{number % 50}@client.example\n"
                f"Subject: Matter {opening}\nDate: {sent:%a, %d %b %Y %H:%M:%S %z}\n"
                f"Message-ID: <{number}@client.example>\nReferences: <{opening}@client.example>\n"
                "Content-Type: multipart/mixed; boundary=b\n\n--b\nContent-Type: text/plain\n\n"
                f"Hello,\n {next(texts)}\n {next(texts)}\n {next(texts)}\n--b\n"
                "Content-Type: application/pdf; name=a.pdf\nContent-Transfer-Encoding: base64\n\n"
                f"{attachment}--b--\n\n"
            )
            number += 1


def write_documents(folder: Path, count: int) -> None:
    """Markdown files of five sections."""
    texts = passages()
    folder.mkdir()
    for number in range(count):
        (folder / f"{number}.md").write_text("".join(f"## Part {part}\n\n{next(texts)}\n\n" for part in range(5)))


def write_slack(folder: Path, days: int) -> None:
    """An export of one channel, with 50 messages a day."""
    texts = passages()
    (folder / "general").mkdir(parents=True)
    (folder / "channels.json").write_text(json.dumps([{"id": "C1", "name": "general"}]))
    for day in (START - timedelta(days=back) for back in range(days)):
        messages = [{"user": "U1", "ts": f"{day.timestamp() + n:.6f}", "text": next(texts)} for n in range(50)]
        (folder / f"general/{day:%Y-%m-%d}.json").write_text(json.dumps(messages))


def write_notes(path: Path, count: int) -> None:
    """Lines of add_memory arguments."""
    texts = passages()
    path.write_text(json_lines({"name": f"Note {number}", "episode_body": next(texts)} for number in range(count)))
