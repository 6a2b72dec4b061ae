"""Runs and studies with known contents, and a rater's side of the HTTP interface."""

import http.client
import json
import subprocess
import sys
import threading
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

import uvicorn

from tests.evaluation.report.made import item, make_run
from tests.scripted import wait_until
from think2.reasoning.records.events import Call
from think2.reasoning.records.trace import Answer, Trace, Usage
from think2.study import assignments, briefing, store
from think2.study.records import Design, Pair, Section, Texts
from think2.study.web.app import make_app, paths

MODEL = "acme/Zephyrus-7B-Instruct"
SOUND = {"error": "no", "awareness": "none", "diagnosis": "absent", "fix": "no", "improved": "no"}
COMPARISONS = ("trust", "self_awareness", "preference")


def call(text, index=0, thinking="", finish="stop", purpose="answer"):
    return Call(
        index=index, purpose=purpose, model=MODEL, messages=[], settings={}, text=text, thinking=thinking,
        finish_reason=finish, prompt_tokens=1, completion_tokens=1, estimated=False, seconds=0,
    )  # fmt: skip


def answer(*calls, **trace):
    empty = {"routes": [], "findings": [], "revisions": [], "attempts": [], "answer_call": calls[-1].index}
    return Answer(
        text=calls[-1].text, value=None, status="unchecked", confidence=None, calibrated=False, model=MODEL,
        stop_reason="answered", usage=Usage(),
        trace=Trace(strategy="", kind="number", calls=list(calls), conclusion="", **empty | trace),
    )  # fmt: skip


def reply(number, strategy):
    if strategy == "brown":
        return answer(call(f"**Planning:** add.\n\n**Monitoring:** sum {number}.", thinking="Let me see."))
    return answer(call(f"It is {number}{'!' * len(strategy)}"))


def run(folder, size=12, tasks=("sums",), answers=reply, items=item, **letters):
    strategies = dict.fromkeys(("standard", "cot", "brown"), "+" * size) | letters
    return make_run(folder, dict.fromkeys(tasks, strategies), answers=answers, items=items, model=MODEL)


def pair(number, **fields):
    usual = Pair(number, "sums", f"q{number}", number, "cot", False, 1.0, 1, "ab"[number % 2], 100, 100, None, None)
    return usual._replace(**fields)


def study(folder, pairs, per_rater=10, texts=None):
    """The studied strategy's trace says "alpha", the baseline's "beta"."""
    baselines = list(dict.fromkeys(each.baseline for each in pairs))
    design = Design(model=MODEL, strategy="brown", baselines=baselines, tasks=["sums"], per_rater=per_rater)
    folder.mkdir()
    usual = [("Question", "Number {}?"), ("Reply", "alpha {}"), ("Reply", "beta {}")]
    made = [(each, texts or Texts(*([Section(label, t.format(each.id))] for label, t in usual))) for each in pairs]
    store.write_new(folder, {"design": design.model_dump(), "invitation": "come-in", "researcher": "mine"}, made)
    briefing.write_default(folder, per_rater)
    return folder


def answers(side="a", winner="strategy", strategy=SOUND, baseline=SOUND):
    """A rating of a pair whose studied strategy stands on `side`."""
    other = "b" if side == "a" else "a"
    choice = {"strategy": side, "baseline": other, "tie": "tie"}[winner]
    return {side: dict(strategy), other: dict(baseline), "pair": dict.fromkeys(COMPARISONS, choice)}


def rate_all(folder, judge):
    """Raters come until the pool is empty. `judge(pair, side)` gives the arguments of `answers`."""
    with store.opened(folder, writes=True) as opened:
        opened.db.execute("PRAGMA synchronous = OFF")
        pairs = opened.pairs()
        while assignments.progress(opened).ratings_missing:
            token = assignments.join(opened)
            while turn := assignments.status(opened, token).current:
                [number] = opened.db.execute("SELECT pair FROM assignments WHERE id = ?", (turn.id,)).fetchone()
                assignments.submit(opened, token, turn.id, answers(turn.side, **judge(pairs[number], turn.side)))
    return folder


def fetch(url, body=None, token=""):
    """The status and the body of a GET, or with a body, of a POST."""
    parts = urlsplit(url)
    with closing(http.client.HTTPConnection(parts.netloc, timeout=60)) as connection:
        data = body if body is None or isinstance(body, bytes) else json.dumps(body)
        connection.request("GET" if body is None else "POST", parts.path, data, {"Authorization": f"Bearer {token}"})
        response = connection.getresponse()
        text = response.read().decode()
    return response.status, json.loads(text) if "json" in response.getheader("Content-Type") else text


@contextmanager
def served(folder, port=0):
    """In this process. Gives the invitation link and the researcher's."""
    with store.opened(folder, writes=True) as opened:
        server = uvicorn.Server(uvicorn.Config(make_app(opened), port=port, log_config=None, ws="none"))
        thread = threading.Thread(target=server.run, daemon=True)
        thread.start()
        try:
            wait_until(lambda: server.started)
            origin = f"http://127.0.0.1:{server.servers[0].sockets[0].getsockname()[1]}"
            yield [origin + path for path in paths(opened)]
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def command_serving(folder, port=0):
    """As a process of its own, which is killed at the end. Gives it and the invitation link."""
    command = [sys.executable, "-m", "think2", "study", "serve", str(folder), "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process, process.stdout.readline().split()[-1]
        finally:
            process.kill()
