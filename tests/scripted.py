"""An OpenAI-compatible server on loopback that says what a test tells it to. It is for faults and protocol."""

import json
import re
import select
import socket
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Say:
    text: str = ""
    finish: str | None = "stop"
    reasoning: dict = field(default_factory=dict)
    """A first delta, such as {"reasoning_content": "..."}."""
    usage: tuple | None = (10, 5)
    cached: int | None = None
    """Of the prompt's tokens."""
    logprob: float | None = None
    pause: float = 0
    """Before each word."""
    then: bytes = b""
    """Sent after the words, in place of the end of the stream."""


@dataclass
class Fail:
    status: int
    body: object = "failed"
    headers: dict = field(default_factory=dict)


def last_text(body):
    return body["messages"][-1]["content"]


def arithmetic(body):
    """Routes FAST, and adds the two numbers in "What is 3 + 4?"."""
    text = " ".join(str(message["content"]) for message in body["messages"])
    if "FAST or SLOW" in text:
        return "FAST"
    first, second = re.search(r"(\d+) \+ (\d+)", text).groups()
    return f"The final answer is {int(first) + int(second)}."


class Scripted(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests, self.headers = [], []
        self.models = ["scripted"]
        self.hung_up = threading.Event()
        self.script(arithmetic)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def script(self, *replies):
        """Each is a string, `Say`, `Fail`, or a function of the request that gives one. The last repeats."""
        self._replies = list(replies)

    def next_reply(self, body):
        reply = self._replies.pop(0) if len(self._replies) > 1 else self._replies[0]
        reply = reply(body) if callable(reply) else reply
        return Say(reply) if isinstance(reply, str) else reply

    @property
    def settings(self):
        return {"model": "scripted", "base_url": self.url}

    @property
    def flags(self):
        return ["-m", "scripted", "--base-url", self.url]

    def stop(self):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        self.hung_up.set()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self._whole(Fail(200, {"data": [{"id": name} for name in self.server.models]}))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(body)
        self.server.headers.append(dict(self.headers))
        reply = self.server.next_reply(body)
        if isinstance(reply, Fail):
            return self._whole(reply)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        if reply.reasoning:
            self._event({"choices": [{"delta": reply.reasoning}]})
        for word in re.findall(r"\S+\s*|\s+", reply.text):
            if reply.pause and select.select([self.connection], [], [], reply.pause)[0]:
                return self.server.hung_up.set()
            logprobs = None if reply.logprob is None else {"content": [{"token": word, "logprob": reply.logprob}]}
            self._event({"choices": [{"delta": {"content": word}, "logprobs": logprobs}]})
        if reply.then or reply.finish is None:
            return self.wfile.write(reply.then)
        self._event({"choices": [{"delta": {}, "finish_reason": reply.finish}]})
        if reply.usage:
            usage = {"prompt_tokens": reply.usage[0], "completion_tokens": reply.usage[1]}
            details = {} if reply.cached is None else {"prompt_tokens_details": {"cached_tokens": reply.cached}}
            self._event({"choices": [], "usage": usage | details})
        return self.wfile.write(b"data: [DONE]\n\n")

    def _event(self, payload):
        self.wfile.write(f"data: {json.dumps(payload)}\n\n".encode())

    def _whole(self, reply):
        self.send_response(reply.status)
        for name, value in reply.headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write((reply.body if isinstance(reply.body, str) else json.dumps(reply.body)).encode())


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=120):
    deadline, pause = time.monotonic() + seconds, 0.001
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(pause := min(2 * pause, 0.02))
