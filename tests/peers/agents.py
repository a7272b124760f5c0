"""The pinned Codex and Gemini CLI, each talking to a scripted model server. No language model runs."""

import json
import subprocess
import uuid
from contextlib import contextmanager
from dataclasses import dataclass

from support import PEERS, stand_in

MODULES = PEERS / "agents/node_modules"


@dataclass
class Shell:
    """A scripted model's wish to run a command."""

    command: str


@dataclass
class Call:
    """The same for any other tool."""

    name: str
    arguments: dict
    namespace: str | None = None


class Agent:
    """`model` is given each request's text, and answers with words, a `Shell` or a `Call`."""

    def __init__(self, box):
        self.box, self.requests, self.model = box, [], lambda shown: "Done."

    def run(self, *args, stdin=""):
        argv = [self.box.home / "bin" / self.name, *args]
        done = subprocess.run(
            argv, input=stdin, cwd=self.box.project, env=self.box.env, capture_output=True, text=True, timeout=180
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    def talk(self, prompt, *flags):
        """Returns what the last request of this prompt showed the model."""
        self.run(*self.headless, *flags, stdin=prompt)
        return self.shown(self.requests[-1])


class Codex(Agent):
    name, program = "codex", MODULES / "@openai/codex/bin/codex.js"
    headless = ("exec", "--sandbox", "danger-full-access")

    def configure(self, url):
        self.box.write(
            "../.codex/config.toml",
            '# The user wrote this.\nmodel = "scripted"\nmodel_provider = "scripted"\n'
            "check_for_update_on_startup = false\n\n"
            "[analytics]\nenabled = false\n\n[features]\nplugins = false\napps = false\ndaemon_auto_start = false\n\n"
            f'[model_providers.scripted]\nname = "scripted"\nbase_url = "{url}/v1"\nwire_api = "responses"\n',
        )

    def shown(self, request):
        return json.dumps(request.body["input"], ensure_ascii=False)

    def answer(self, request):
        if request.path != "/v1/responses":
            return 404, {}, {}
        self.requests.append(request)
        said, mark = self.model(self.shown(request)), uuid.uuid4().hex
        if isinstance(said, Shell):
            said = Call("exec_command", {"cmd": said.command})
        if isinstance(said, Call):
            item = {"type": "function_call", "name": said.name, "call_id": f"call_{mark}"}
            item |= {"namespace": said.namespace, "arguments": json.dumps(said.arguments)}
        else:
            content = [{"type": "output_text", "text": said}]
            item = {"type": "message", "role": "assistant", "id": f"msg_{mark}", "content": content}
        usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
        events = [
            {"type": "response.created", "response": {"id": mark}},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": mark, "usage": usage}},
        ]
        return 200, {"content-type": "text/event-stream"}, "".join(f"data: {json.dumps(one)}\n\n" for one in events)

    def ask_server(self, method, params):
        """One request to the server that Codex's own interface talks to."""
        argv, pipe = [self.box.home / "bin/codex", "app-server"], subprocess.PIPE
        with subprocess.Popen(
            argv, stdin=pipe, stdout=pipe, cwd=self.box.project, env=self.box.env, text=True
        ) as server:
            for number, call in enumerate(
                [("initialize", {"clientInfo": {"name": "t", "version": "1"}}), (method, params)]
            ):
                print(json.dumps({"id": number, "method": call[0], "params": call[1]}), file=server.stdin, flush=True)
                reply = next(reply for reply in map(json.loads, server.stdout) if reply.get("id") == number)
        return reply["result"]

    def trust_hooks(self):
        """What the user does under /hooks."""
        hooks = self.ask_server("hooks/list", {"cwds": [str(self.box.project)]})["data"][0]["hooks"]
        state = {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in hooks}
        self.ask_server(
            "config/batchWrite", {"edits": [{"keyPath": "hooks.state", "value": state, "mergeStrategy": "upsert"}]}
        )


class Gemini(Agent):
    name, program = "gemini", MODULES / "@google/gemini-cli/bundle/gemini.js"
    headless = ("--yolo", "--prompt", "")

    def configure(self, url):
        self.box.env |= {"GEMINI_API_KEY": "a-key-for-the-stand-in", "GOOGLE_GEMINI_BASE_URL": url}
        settings = {
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "model": {"name": "gemini-2.5-pro"},
            "privacy": {"usageStatisticsEnabled": False},
            "security": {
                "auth": {"selectedType": "gemini-api-key"},
            },
            "telemetry": {"enabled": False},
        }
        self.box.write("../.gemini/settings.json", json.dumps(settings, indent=2))
        self.box.write("../.gemini/trustedFolders.json", json.dumps({str(self.box.project): "TRUST_FOLDER"}))

    def shown(self, request):
        return json.dumps(request.body["contents"], ensure_ascii=False)

    def answer(self, request):
        if ":streamGenerateContent" not in request.path:
            return 404, {}, {}
        self.requests.append(request)
        said = self.model(self.shown(request))
        if isinstance(said, Shell):
            said = Call("run_shell_command", {"command": said.command})
        call = isinstance(said, Call) and {"name": said.name, "args": said.arguments}
        content = {"role": "model", "parts": [{"functionCall": call} if call else {"text": said}]}
        usage = {"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110}
        chunk = {"candidates": [{"content": content, "finishReason": "STOP"}], "usageMetadata": usage}
        return 200, {"content-type": "text/event-stream"}, f"data: {json.dumps(chunk)}\n\n"


@contextmanager
def installed(box, kind):
    """Puts the agent on the box's PATH, with settings that send it to the stand-in alone."""
    agent = kind(box)
    (box.home / "bin").mkdir(exist_ok=True)
    (box.home / "bin" / kind.name).symlink_to(kind.program)
    with stand_in(agent.answer) as api:
        agent.configure(api.url)
        yield agent
