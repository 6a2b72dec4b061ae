"""`watch` with no profile, end to end: an evaluation against the replay server, which counts what it generates."""

import json
import socket
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import numpy as np

import think2
from benchmarks.regulator.intervals import table
from benchmarks.watching.recordings import MODELS, shared
from benchmarks.watching.rules import outcome
from think2.reasoning.watchers.stop_rule import BUILTIN_STOP_RULE

# The server waits only briefly at each break, so a client that is busy elsewhere is charged for tokens past it.
_CONCURRENCY = 1
# The server reports no cached tokens, so with no prices its probes would be spaced as if paid for. These figures are
# for a server with a prompt cache, where they are not.
_FREE_PROMPTS = {"input_price": 1e-9, "output_price": 1}


def _generated(url):
    with urllib.request.urlopen(f"{url}/spent") as reply:
        return json.load(reply)["generated"]


@contextmanager
def _serving(name, questions):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    script, recording = shared("tools/thought_server.py"), shared(f"recorded/{name}.jsonl.gz")
    url = f"http://127.0.0.1:{port}"
    with subprocess.Popen([sys.executable, script, recording, questions, str(port)]) as server:
        try:
            while server.poll() is None:
                try:
                    _generated(url)
                    break
                except urllib.error.URLError:
                    time.sleep(0.5)
            yield url
        finally:
            server.terminate()


def _run(name, every):
    with tempfile.TemporaryDirectory() as folder, _serving(name, questions := Path(folder) / "q.jsonl") as url:
        asked = [json.loads(line) for line in questions.read_text(encoding="utf-8").splitlines()[::every]]
        with think2.Client(model="replay", base_url=url, concurrency=_CONCURRENCY, **_FREE_PROMPTS) as client:
            run = client.evaluate(asked, strategies=["watch"], kind="math", out=Path(folder) / "run")
            return list(run.rows()), _generated(url)


def report(recorded, every):
    body = []
    for model, whole in recorded.items():
        (rows, generated), traces = _run(MODELS[model], every), whole[::every]
        length = sum(trace.tokens for trace in traces)
        right, tokens, _ = np.sum([outcome(trace, BUILTIN_STOP_RULE) for trace in traces], axis=0)
        counts = [len(rows), sum(t.ends_right for t in traces), sum(row["outcome"] == "correct" for row in rows)]
        shares = [generated, sum(row["usage"]["completion_tokens"] for row in rows)]
        offline = f"{right:.0f} at {100 * tokens / length:.1f}"
        body.append([model, *map(str, counts), *(f"{100 * each / length:.1f}" for each in shares), offline])
    header = ["Model", "Traces", "Right to the end", "Right with watch", "Server's tokens, %", "In usage, %", "Offline"]
    table("End to end, with free prompt tokens", header, body)
