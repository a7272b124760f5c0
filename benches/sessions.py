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
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

from box import Box, Json, json_lines, read_lines
from listener import listening

TOOLS = ("Read", "Edit", "MultiEdit", "Write", "NotebookEdit", "Bash", "Agent", "Task")
NOT_TYPED = re.compile(
    r"\s*(<(local-command|task-notification|bash-|system-reminder|teammate-message|ide_|user-memory)"
    r"|\[Request interrupted|Caveat:|This session is being continued|Base directory for this skill)"
)
FIGURES = ("helped", "noise", "fixed", "fixed_ahead", "fix_noise", "shortlisted", "characters", "look_characters")
# A fact is on the shortlist if this many neighbouring lines hold it.
NEIGHBOURS = 4
Outcomes = dict[str, list[int]]


def beside(history: Path, kind: str) -> list[Json]:
    path = history.with_name(history.name.replace(".jsonl.xz", f".{kind}.jsonl"))
    return read_lines(path) if path.exists() else []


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


@dataclass
class Options:
    model: bool = False
    distilled: bool = False
    tools: bool = True
    # The second look runs too, against a model that picks nothing.
    look: bool = False
    # The prompt hook says nothing, and each labelled prompt gets the lines that were ranked for it.
    signals: bool = False


class Replay:
    def __init__(self, binary: Path, history: Path, options: Options) -> None:
        self.box = box = Box(binary, history.name.split(".")[0], model=options.model)
        self.options = options
        self.memories = beside(history, "distilled") if options.distilled else []
        self.labels = {label["prompt"]: label for label in beside(history, "labels")}
        self.calls: list[Json] = []
        self.due: dict[str, list[Json]] = defaultdict(list)
        self.uncaptured: set[str] = set()
        self.uses: dict[str, Json] = {}
        clock = glob.glob("/usr/lib/*/faketime/libfaketime.so.1")[0]
        box.env.update(LD_PRELOAD=clock, NO_FAKE_STAT="1", DONT_FAKE_MONOTONIC="1", TZ="UTC")
        box.env["PB_GRAPHITI_LLM"] = "off" if options.distilled else "rules"
        with lzma.open(history, "rt") as lines:
            records = [json.loads(line.replace(f"/code/{box.project.name}", str(box.project))) for line in lines]
        last = {record["sessionId"]: record["uuid"] for record in records}
        self.look_inputs: list[str] = []
        with listening(self.look_inputs) as self.look_variables:
            for record in records:
                self.play(record)
                if last[record["sessionId"]] == record["uuid"]:
                    self.capture("session-end", record["sessionId"])

    def transcript(self, session: str) -> Path:
        return self.box.home / f".claude/projects/-project/{session}.jsonl"

    def ask(self, event: str, session: str, **fields: object) -> Json:
        said = self.box.hook(event, session_id=session, transcript_path=str(self.transcript(session)), **fields)
        self.calls.append({"event": event, "session": session, **fields, "said": said})
        return self.calls[-1]

    def prompt(self, session: str, prompt: str, label: Json) -> None:
        fields = {"session_id": session, "transcript_path": str(self.transcript(session)), "prompt": prompt}
        call: Json = {"event": "user-prompt", "session": session, "prompt": prompt, "said": ""}
        call |= {"label": label.get("label"), "facts": label.get("facts")}
        if self.options.signals:
            call["weighed"] = self.box.weighed(**fields) if label else {}
            call["wide"] = self.box.weighed("second-look", **fields) if call["facts"] else {}
        elif self.options.look:
            with self.box.variables(**self.look_variables):
                call["said"] = self.box.hook("user-prompt", **fields)
                self.box.hook("second-look", **fields)
            call["request"] = self.look_inputs.pop() if self.look_inputs else ""
        else:
            call["said"] = self.box.hook("user-prompt", **fields)
        self.calls.append(call)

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
            self.prompt(session, prompt, self.labels.get(record["uuid"][:8], {}))
        with path.open("a") as file:
            file.write(json.dumps(record) + "\n")
        self.uncaptured.add(session)
        cited = {"source_description": f"claude-code-session://{session} [session-end {time[:10]}]"}
        for memory in (one for one in self.memories if one["source"] == record["uuid"][:8]):
            own = {"name": memory["name"], "episode_body": memory["text"], "category": memory["kind"]}
            self.due[session].append({**own, **cited, "branch": record.get("gitBranch"), "reference_time": time})
        for block in blocks(record) if self.options.tools else []:
            if block["type"] == "tool_use" and block["name"] in TOOLS:
                self.uses[block["id"]] = {"tool_name": block["name"], "tool_input": block["input"]}
                self.ask("pre-tool", session, **self.uses[block["id"]])
            elif (
                block.get("is_error") and block["tool_use_id"] in self.uses and block["content"].startswith("Exit code")
            ):
                self.ask("tool-failure", session, **self.uses[block["tool_use_id"]], error=block["content"])


def is_shortlisted(request: str, facts: list[str]) -> bool:
    lines = [line["text"] for line in json.loads(request[request.index("{") :])["lines"]] if request else []
    return any(holds(" ".join(lines[first : first + NEIGHBOURS]), facts) for first in range(len(lines)))


def judge(calls: list[Json]) -> Outcomes:
    outcomes: Outcomes = defaultdict(list)
    said: dict[str, list[str]] = defaultdict(list)
    sent: dict[str, int] = defaultdict(int)
    for call in calls:
        said[call["session"]] += filter(None, [call["said"]])
        if "request" in call:
            sent[call["session"]] += len(call["request"])
        if call.get("label") == "silent":
            outcomes["noise"].append(bool(call["said"]))
        elif call.get("label"):
            is_helped = any(holds(text, call["facts"]) for text in said[call["session"]])
            outcomes["helped"].append(is_helped)
            if "request" in call:
                outcomes["shortlisted"].append(is_helped or is_shortlisted(call["request"], call["facts"]))
    outcomes["characters"] = [sum(map(len, texts)) for texts in said.values()]
    outcomes["look_characters"] = list(sent.values())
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
    scale = {name: 1 if name.endswith("characters") else 100 for name in FIGURES}
    return {name: round(mean(values) * scale[name], 1) for name, values in pooled.items() if values}


def score(binary: Path, history: Path, options: Options, log: Path | None = None) -> Outcomes:
    calls = Replay(binary, history, options).calls
    if log:
        log.mkdir(parents=True, exist_ok=True)
        (log / history.name.replace(".xz", "")).write_text(json_lines(calls))
    return defaultdict(list, judge(calls) | judge_fixes(calls, beside(history, "fixes")))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("histories", nargs="+", type=Path)
    parser.add_argument("--model", action="store_true", help="use the embedding model")
    parser.add_argument("--distilled", action="store_true", help="import the model's memories, and use no rules")
    parser.add_argument("--no-tools", action="store_true", help="leave out the tool hooks")
    parser.add_argument("--look", action="store_true", help="measure the second look's shortlists")
    parser.add_argument("--log", type=Path, help="a folder for every call and what it said")
    args = parser.parse_args()
    options = Options(model=args.model, distilled=args.distilled, tools=not args.no_tools, look=args.look)
    scored = []
    for history in args.histories:
        scored.append(score(args.binary, history, options, args.log))
        print(history.name, json.dumps(figures(scored[-1])), flush=True)
    print(json.dumps(figures(*scored)))
