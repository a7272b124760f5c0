"""The pinned Claude Code, talking to a scripted Messages API. No language model runs."""

import json
import subprocess
import uuid
from contextlib import contextmanager
from datetime import UTC, datetime

import inputs
from box import json_lines
from support import PEERS, stand_in

CLIENT = PEERS / "claude/node_modules/@anthropic-ai/claude-code-linux-x64/claude"
DECISION = "We decided to round tax per line, because the ledger rejects invoices whose lines do not add up."


def conversation(box, session, text=DECISION, **fields):
    """Writes a transcript of one turn, and returns the input for its hooks."""
    row = inputs.record(session, 0, box.project, datetime.now(UTC), text)
    transcript = box.write(f"../.claude/projects/-shop/{session}.jsonl", json_lines([row]))
    return box.payload(session_id=session, transcript_path=str(transcript), **fields)


def tool(name, /, **arguments):
    return {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex[:24]}", "name": name, "input": arguments}


def said(request):
    """All that a request shows the model of the conversation."""
    return json.dumps(request.body.get("messages", []), ensure_ascii=False)


def turn(request):
    return sum(message["role"] == "assistant" for message in request.body["messages"])


def is_distilling(request):
    return any(one["name"] == "StructuredOutput" for one in request.body.get("tools", []))


def is_looking(request):
    return '"picks"' in json.dumps(request.body.get("tools", []))


def stream(block):
    """A reply of one block, as server-sent events."""
    if isinstance(block, str):
        opening, delta, reason = {"type": "text", "text": ""}, {"type": "text_delta", "text": block}, "end_turn"
    else:
        delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        opening, reason = block | {"input": {}}, "tool_use"
    usage = {"input_tokens": 100, "output_tokens": 10}
    message = {"id": f"msg_{uuid.uuid4().hex[:24]}", "type": "message", "role": "assistant", "model": "scripted"}
    events = {
        "message_start": {"message": message | {"content": [], "usage": usage}},
        "content_block_start": {"index": 0, "content_block": opening},
        "content_block_delta": {"index": 0, "delta": delta},
        "content_block_stop": {"index": 0},
        "message_delta": {"delta": {"stop_reason": reason}, "usage": usage},
        "message_stop": {},
    }
    return "".join(f"event: {name}\ndata: {json.dumps({'type': name, **data})}\n\n" for name, data in events.items())


class Claude:
    def __init__(self, box):
        self.box, self.requests, self.under = box, [], []
        self.model = lambda request: "Done."

    def answer(self, request):
        if request.path.partition("?")[0] != "/v1/messages":
            return 404, {}, {"type": "error", "error": {"type": "not_found_error", "message": "not here"}}
        self.requests.append(request)
        return 200, {"content-type": "text/event-stream"}, stream(self.model(request))

    def run(self, *args, stdin=""):
        argv = [*self.under, self.box.home / "bin/claude", *args]
        done = subprocess.run(
            argv, input=stdin, cwd=self.box.project, env=self.box.env, capture_output=True, text=True, timeout=180
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def talk(self, prompt, *flags):
        """Returns what the first request of this prompt showed the model."""
        before = len(self.requests)
        self.run("-p", "--permission-mode", "acceptEdits", *flags, stdin=prompt)
        return next(said(request) for request in self.requests[before:] if not is_distilling(request))

    def plugins(self):
        listed = json.loads(self.run("plugin", "list", "--json"))
        return [plugin["id"] for plugin in listed if not plugin["id"].endswith("@builtin")]


@contextmanager
def installed(box, client=CLIENT):
    """Puts the client on the box's PATH, with a key that only the stand-in takes."""
    claude = Claude(box)
    for folder in ("bin", "tmp"):
        (box.home / folder).mkdir(exist_ok=True)
    (box.home / "bin/claude").symlink_to(client)
    with stand_in(claude.answer) as api:
        box.env |= {
            "ANTHROPIC_API_KEY": "a-key-for-the-stand-in",
            "ANTHROPIC_BASE_URL": api.url,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_ENABLE_TODO_TOOLS": "1",
            "CLAUDE_CONFIG_DIR": str(box.home / ".claude"),
            "DISABLE_AUTOUPDATER": "1",
            "ENABLE_TOOL_SEARCH": "false",
            "SHELL": "/bin/bash",
            "TMPDIR": str(box.home / "tmp"),
        }
        yield claude
