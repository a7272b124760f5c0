"""Replays real Claude Code histories through the hooks, and scores what Claude would have been told.

A history is NAME.jsonl.xz: one project's transcript records in time order. NAME.labels.jsonl says which
prompts needed an earlier fact and which needed nothing, NAME.fixes.jsonl which errors had which fix,
and NAME.distilled.jsonl holds a model's memories.
The transcripts grow record by record, under a clock that `faketime` sets to each record's time.
"""

import argparse
import glob
import json
import lzma
import re
from collections import defaultdict
from pathlib import Path
from statistics import mean

from box import Box, Json, json_lines

TOOLS = ("Read", "Edit", "MultiEdit", "Write", "NotebookEdit", "Bash", "Agent", "Task")
NOT_TYPED = re.compile(
    r"\s*(<(local-command|task-notification|bash-|system-reminder|teammate-message|ide_|user-memory)"
    r"|\[Request interrupted|Caveat:|This session is being continued|Base directory for this skill)"
)
FIGURES = ("helped", "noise", "fixed", "fixed_ahead", "fix_noise", "characters")
Outcomes = dict[str, list[int]]


def beside(history: Path, kind: str) -> list[Json]:
    path = history.with_name(history.name.replace(".jsonl.xz", f".{kind}.jsonl"))
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def blocks(record: Json) -> list[Json]:
    content = record.get("message", {}).get("content", [])
    return [{"type": "text", "text": content}] if isinstance(content, str) else list(content)


def prompt_in(record: Json) -> str:
    """What the prompt hook was given, if the record is a prompt."""
    if record["type"] != "user" or record.get("isMeta") or record.get("isCompactSummary"):
        return ""
    text = "\n".join(block["text"] for block in blocks(record) if block["type"] == "text")
    if name := re.search(r"<command-name>(.*?)</command-name>", text):
        arguments = re.search(r"<command-args>(.+?)</command-args>", text, re.DOTALL)
        return f"{name[1]} {arguments[1]}" if arguments and name[1] not in ("/model", "/compact") else ""
    return "" if NOT_TYPED.match(text) else text.strip()


def holds(text: str, facts: list[str]) -> bool:
    return all(re.search(fact, " ".join(text.split()), re.IGNORECASE) for fact in facts)


class Replay:
    """With `signals`, the prompt hook says nothing, and each call gets the spans that it weighed."""

    def __init__(self, box: Box, history: Path, *, distilled: bool, tools: bool, signals: bool) -> None:
        self.box, self.tools, self.signals = box, tools, signals
        self.memories = beside(history, "distilled") if distilled else []
        self.labels = {label["prompt"]: label for label in beside(history, "labels")}
        self.calls: list[Json] = []
        self.due: dict[str, list[Json]] = defaultdict(list)
        self.uncaptured: set[str] = set()
        self.uses: dict[str, Json] = {}
        clock = glob.glob("/usr/lib/*/faketime/libfaketime.so.1")[0]
        box.env.update(LD_PRELOAD=clock, NO_FAKE_STAT="1", DONT_FAKE_MONOTONIC="1", TZ="UTC")
        box.env["PB_GRAPHITI_LLM"] = "off" if distilled else "rules"
        with lzma.open(history, "rt") as lines:
            records = [json.loads(line.replace(f"/code/{box.project.name}", str(box.project))) for line in lines]
        last = {record["sessionId"]: record["uuid"] for record in records}
        for record in records:
            self.play(record)
            if last[record["sessionId"]] == record["uuid"]:
                self.capture("session-end", record["sessionId"])

    def transcript(self, session: str) -> Path:
        return self.box.home / f".claude/projects/-project/{session}.jsonl"

    def ask(self, event: str, session: str, **fields: object) -> Json:
        payload = {"session_id": session, "transcript_path": str(self.transcript(session)), **fields}
        call: Json = {"event": event, "session": session, **fields, "said": ""}
        if self.signals and event == "user-prompt":
            call["weighed"] = json.loads(self.box.ok("hook", event, "--signals", stdin=json.dumps(payload)))
        else:
            call["said"] = self.box.hook(event, **payload)
        self.calls.append(call)
        return call

    def capture(self, event: str, session: str) -> None:
        self.box.hook(event, session_id=session, transcript_path=str(self.transcript(session)))
        self.uncaptured.discard(session)
        if due := self.due.pop(session, []):
            self.box.load(due)
        self.box.ok("sync")

    def play(self, record: Json) -> None:
        session, time, prompt = record["sessionId"], record["timestamp"], prompt_in(record)
        path = self.transcript(session)
        self.box.env["FAKETIME"] = f"@{time[:10]} {time[11:19]}"
        if record.get("gitBranch"):
            self.box.write(".git/HEAD", f"ref: refs/heads/{record['gitBranch']}\n")
        if prompt or not path.exists():
            for other in sorted(self.uncaptured - {session}):
                self.capture("stop", other)
        if not path.exists():
            self.ask("session-start", session, source="startup")
            self.box.write(path, "")
        elif record.get("subtype") == "compact_boundary":
            self.box.hook("precompact", session_id=session, transcript_path=str(path))
            self.ask("session-start", session, source="compact")
        if prompt:
            label = self.labels.get(record["uuid"][:8], {})
            self.ask("user-prompt", session, prompt=prompt).update(label=label.get("label"), facts=label.get("facts"))
        with path.open("a") as file:
            file.write(json.dumps(record) + "\n")
        self.uncaptured.add(session)
        cited = {"source_description": f"claude-code-session://{session} [session-end {time[:10]}]"}
        for memory in (one for one in self.memories if one["source"] == record["uuid"][:8]):
            own = {"name": memory["name"], "episode_body": memory["text"], "category": memory["kind"]}
            self.due[session].append({**own, **cited, "branch": record.get("gitBranch"), "reference_time": time})
        for block in blocks(record) if self.tools else []:
            if block["type"] == "tool_use" and block["name"] in TOOLS:
                self.uses[block["id"]] = {"tool_name": block["name"], "tool_input": block["input"]}
                self.ask("pre-tool", session, **self.uses[block["id"]])
            elif (
                block.get("is_error") and block["tool_use_id"] in self.uses and block["content"].startswith("Exit code")
            ):
                self.ask("tool-failure", session, **self.uses[block["tool_use_id"]], error=block["content"])


def judge(calls: list[Json]) -> Outcomes:
    outcomes: Outcomes = defaultdict(list)
    said: dict[str, list[str]] = defaultdict(list)
    for call in calls:
        said[call["session"]] += filter(None, [call["said"]])
        if call.get("label") == "silent":
            outcomes["noise"].append(bool(call["said"]))
        elif call.get("label"):
            outcomes["helped"].append(any(holds(text, call["facts"]) for text in said[call["session"]]))
    outcomes["characters"] = [sum(map(len, texts)) for texts in said.values()]
    return outcomes


def judge_fixes(calls: list[Json], fixes: list[Json]) -> Outcomes:
    """A label is two patterns: an error, and its fix. An error counts from its second conversation on."""
    outcomes: Outcomes = defaultdict(list)
    lines: dict[str, list[str]] = defaultdict(list)
    first: dict[str, str] = {}
    for call in calls:
        if call["event"] == "tool-failure":
            label = next((one for one in fixes if re.search(one["error"], call["error"])), None)
            if not label:
                outcomes["fix_noise"].append(bool(call["said"]))
            elif first.setdefault(label["error"], call["session"]) != call["session"]:
                warned = any(holds(line, [label["error"], label["fix"]]) for line in lines[call["session"]])
                outcomes["fixed_ahead"].append(warned)
                outcomes["fixed"].append(warned or holds(call["said"], [label["fix"]]))
        lines[call["session"]] += call["said"].splitlines()
    return outcomes


def figures(*histories: Outcomes) -> dict[str, float]:
    pooled = {name: [one for each in histories for one in each[name]] for name in FIGURES}
    return {name: round(mean(all) * (1 if name == "characters" else 100), 1) for name, all in pooled.items() if all}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("histories", nargs="+", type=Path)
    parser.add_argument("--model", action="store_true", help="use the embedding model")
    parser.add_argument("--distilled", action="store_true", help="import the model's memories, and use no rules")
    parser.add_argument("--no-tools", action="store_true", help="leave out the tool hooks")
    parser.add_argument("--signals", action="store_true", help="log what fit.py needs, in place of answers")
    parser.add_argument("--log", type=Path, help="a folder for every call and what it said")
    args, scored = parser.parse_args(), []
    for history in args.histories:
        name = history.name.split(".")[0]
        box = Box(args.binary, name, model=args.model)
        calls = Replay(box, history, distilled=args.distilled, tools=not args.no_tools, signals=args.signals).calls
        if args.log:
            box.write(args.log.resolve() / f"{name}{'.distilled' * args.distilled}.jsonl", json_lines(calls))
        scored.append(defaultdict(list, judge(calls) | judge_fixes(calls, beside(history, "fixes"))))
        print(name, json.dumps(figures(scored[-1])), flush=True)
    print(json.dumps(figures(*scored)))
