"""The owner's guide, command by command: record, review, calibrate, and a gate that fails and then passes."""

import json
import re
import shlex
from dataclasses import replace
from pathlib import Path

import pytest

import think2
from tests.judges import judge, with_judge
from tests.proxy.conftest import Running
from tests.review.conftest import review  # noqa: F401
from tests.review.test_server import call
from tests.scripted import last_text, wait_until
from tests.test_docs import ROOT, blocks

QUESTIONS = [f"How much is {speed} shipping for order {n}?" for n in range(12) for speed in ("standard", "express")]


def bot(body):
    if graded := re.search(r"request:\n(.*)\n\nThe reply to grade:\n(.*)", last_text(body)):
        return "YES" if graded[1] in graded[2] else "NO"
    speed = "Express" if "express" in last_text(body) else "Standard"
    return re.search(rf"{speed} shipping costs \$\d+\.", body["messages"][0]["content"])[0]


@pytest.fixture
def guide(cli, server, review, tmp_path, monkeypatch):  # noqa: F811
    """Runs the guide's commands in turn. The servers that they start run on threads."""
    proxies = []

    def stop():
        for proxy in proxies[-1:]:
            proxy.stop()
            proxy.join()

    def serve(options):
        stop()
        proxies.append(Running(replace(options, port=0)))

    def results():
        for language, filename, code in blocks(ROOT / "docs/guides/production.md"):
            if filename:
                Path(filename).write_text(code)
            for line in code.splitlines() if language == "sh" else ():
                words = shlex.split(line.replace("$(cat prompt.txt)", Path("prompt.txt").read_text()))[1:]
                yield cli(*words, *(server.flags if words[0] in ("serve", "eval") else ())), proxies[-1]

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("think2.proxy.running.run", serve)
    monkeypatch.setattr("think2.review.serving.serve", lambda run, _, announce: announce(review(run)))
    server.script(with_judge(judge(lambda claim: f"<q>{claim}</q> supported"), bot))
    yield results()
    stop()


def ask(proxy, question):
    system = {"role": "system", "content": Path("prompt.txt").read_text()}
    return proxy.chat([system, {"role": "user", "content": question}])


def test_the_guide(guide, cli, server):
    _, proxy = next(guide)
    replies = [ask(proxy, question) for question in QUESTIONS]
    assert {reply.think2["status"] for reply in replies} == {"checked"}

    link = next(guide)[0].out.strip()
    wait_until(lambda: len(list(think2.Run("runs/live").rows())) == len(replies))
    for number, reply in enumerate(replies):
        mark = {"correct": False, "answer": "18"} if "$15" in reply.choices[0].message.content else {"correct": True}
        assert call(f"{link}/feedback", {"id": reply.id, "feedback": mark})[0] == 200
        if number == 5:
            assert "has 3 and 3" in cli("calibrate", "runs/live", "--out", "early.json").err

    report, fit, (_, proxy) = next(guide)[0], next(guide)[0], next(guide)
    assert (report.code, fit.code, "random sample" in fit.err) == (0, 0, False)
    before, verdict = len(server.requests), ask(proxy, QUESTIONS[1]).think2
    assert (verdict["status"], verdict["calibrated"], len(server.requests) - before) == ("doubtful", True, 2)
    assert verdict["confidence"] == pytest.approx(0.5, abs=0.1)
    wait_until(lambda: len(list(think2.Run("runs/live").rows())) > len(replies))  # that reply has no mark
    assert "random sample" in cli("calibrate", "runs/live", "--out", "later.json").err
    options = {"profile": "profile.json", **server.settings}
    system = Path("prompt.txt").read_text()
    changed = think2.ask(QUESTIONS[1], system=f"{system} Be brief.", **options)
    assert (changed.status, changed.calibrated) == ("checked", False)
    fitted = think2.ask(QUESTIONS[1], system=system, effort="low", **options)  # the judge is not called
    usual = think2.ask(QUESTIONS[1], system=system, effort="low", **server.settings)
    assert (fitted.confidence, fitted.calibrated) == (usual.confidence, False)
    greeting = think2.ask("Hello", profile="profile.json", model=Greeter(verdict["model"]))
    assert (greeting.status, greeting.confidence, greeting.calibrated) == ("unchecked", None, False)

    failing, passing = next(guide)[0], next(guide)[0]
    assert (failing.code, passing.code) == (1, 0), failing.err + passing.err
    assert "<failure" not in Path("results.xml").read_text()
    assert json.loads(Path("profile.json").read_text())["held_out"]["questions"] == len(replies)


class Greeter:
    def __init__(self, name):
        self.name = name

    async def stream(self, request):
        yield think2.Delta("Hello there.")
        yield think2.Finish()
