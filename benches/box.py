"""Runs a pbg binary in a scratch home, with none of the caller's settings or keys."""

import json
import os
import subprocess
import tempfile
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

Json = dict[str, Any]
PASSED_ON = ("SSL_CERT_FILE", "SSL_CERT_DIR", "PB_GRAPHITI_MODELS")


def json_lines(items: Iterable[Json]) -> str:
    return "".join(json.dumps(item) + "\n" for item in items)


def read_lines(path: Path) -> list[Json]:
    return [json.loads(line) for line in path.read_text().splitlines()]


class Box:
    def __init__(self, binary: Path, project: str = "shop", *, model: bool | str = False) -> None:
        """`model` is the name of an embedding model, or says whether to use the default one."""
        self.binary = binary.resolve()
        self.scratch = tempfile.TemporaryDirectory(prefix="pbg-", ignore_cleanup_errors=True)
        self.home = Path(self.scratch.name).resolve()
        self.store = self.home / ".pb-graphiti"
        self.env = {name: os.environ[name] for name in PASSED_ON if name in os.environ} | {
            "HOME": str(self.home),
            "PATH": f"{self.home}/bin:/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "PB_GRAPHITI_LLM": "off",
            "PB_GRAPHITI_WORKER": "off",
        }
        self.project = self.checkout(project)
        if model:
            self.ok("model", "install", *[model] if isinstance(model, str) else [])
        else:
            self.env["PB_GRAPHITI_EMBEDDER"] = "off"

    def checkout(self, name: str) -> Path:
        subprocess.run(["git", "init", "--quiet", self.home / name], check=True, env=self.env)
        return self.home / name

    def write(self, path: str | Path, text: str) -> Path:
        """Writes a file, by its path from the project."""
        file = self.project / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        return file

    def run(self, *args: object, stdin: str = "", under: Iterable[str] = ()) -> subprocess.CompletedProcess[str]:
        """`under` is a command that runs pbg for us, such as `time` or `prlimit`."""
        argv = [*under, str(self.binary), *map(str, args)]
        return subprocess.run(
            argv, input=stdin, cwd=self.project, env=self.env, capture_output=True, text=True, check=False
        )

    def ok(self, *args: object, stdin: str = "") -> str:
        done = self.run(*args, stdin=stdin)
        if done.returncode:
            raise RuntimeError(f"pbg {args} exited {done.returncode}: {done.stdout[-500:]}{done.stderr[-1500:]}")
        return done.stdout

    def json(self, *args: object) -> Json:
        report: Json = json.loads(self.ok(*args, "--json"))
        return report

    def start(self, *args: object) -> subprocess.Popen[str]:
        argv = [str(self.binary), *map(str, args)]
        quiet = subprocess.DEVNULL
        return subprocess.Popen(
            argv, cwd=self.project, env=self.env, stdin=quiet, stdout=subprocess.PIPE, stderr=quiet, text=True
        )

    def cost(self, *args: object, stdin: str = "") -> tuple[float, float]:
        """The seconds and the peak MiB of one command, which must succeed."""
        began = time.perf_counter()
        done = self.run(*args, stdin=stdin, under=["/usr/bin/time", "--format=%M"])
        if done.returncode:
            raise RuntimeError(done.stderr[-1500:])
        return round(time.perf_counter() - began, 2), round(int(done.stderr.split()[-1]) / 1024, 1)

    def load(self, episodes: Iterable[Json]) -> Json:
        return self.json("import", self.write("../episodes.jsonl", json_lines(episodes)))

    def episodes(self, *args: object) -> list[Json]:
        episodes: list[Json] = self.json("list", "--all-groups", "--limit", 0, *args)["episodes"]
        return episodes

    def recall(self, *args: object) -> list[Json]:
        results: list[Json] = self.json("recall", *args)["results"]
        return results

    def payload(self, **fields: object) -> str:
        """A hook's input. It is for a new conversation, unless `fields` names one."""
        session = str(uuid.uuid4())
        transcript = str(self.home / f"{session}.jsonl")
        return json.dumps({"session_id": session, "cwd": str(self.project), "transcript_path": transcript} | fields)

    def hook(self, event: str, **fields: object) -> str:
        """What a hook adds to Claude's context."""
        output = json.loads(self.ok("hook", event, stdin=self.payload(**fields)) or "{}")
        return str(output.get("hookSpecificOutput", {}).get("additionalContext", ""))

    def weighed(self, event: str = "user-prompt", **fields: object) -> Json:
        """The lines that a hook ranks for a prompt, with their signals: with the embedding model, and without."""
        payload = self.payload(**fields)
        with_model = json.loads(self.ok("hook", event, "--signals", stdin=payload))
        with self.variables(PB_GRAPHITI_EMBEDDER="off"):
            without = json.loads(self.ok("hook", event, "--signals", stdin=payload))
        return {"meaning": with_model, "keywords": without}

    @contextmanager
    def variables(self, **values: str) -> Iterator[None]:
        before = self.env
        self.env = before | values
        try:
            yield
        finally:
            self.env = before

    @contextmanager
    def serving(self) -> Iterator[tuple[str, str]]:
        """Runs `pbg serve` on a free port, and yields its address and its token."""
        with self.start("serve", "--port", 0, "--json") as server:
            try:
                announced = json.loads(server.stdout.readline() if server.stdout else "")
                yield announced["dashboard_url"], Path(announced["token_file"]).read_text().strip()
            finally:
                server.kill()
