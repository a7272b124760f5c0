"""A server that stands where the second look's model stands. It keeps each request, and picks nothing."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

ANSWER = json.dumps({"choices": [{"message": {"content": json.dumps({"picks": []})}}]}).encode()


@contextmanager
def listening(inputs: list[str]) -> Iterator[dict[str, str]]:
    """Yields the variables that make pbg ask it. What the model is given is added to `inputs`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["content-length"])))
            inputs.append(request["messages"][-1]["content"])
            self.send_response(200)
            self.send_header("content-length", str(len(ANSWER)))
            self.end_headers()
            self.wfile.write(ANSWER)

        def log_message(self, *_: object) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield {"PB_GRAPHITI_LLM": "openai-compatible", "OPENAI_BASE_URL": f"http://127.0.0.1:{server.server_port}"}
        finally:
            server.shutdown()
