import json
import signal
import subprocess
import sys
import textwrap
import threading
from contextlib import closing, contextmanager

import openai
import pytest

from tests.proxy.replies import PROBLEM, TOOLS, asking
from tests.scripted import Fail, Say, free_port, wait_until
from think2.proxy import running

PLUGIN = """
    import think2

    class Parrot:
        name = "parrot"

        async def stream(self, request):
            yield think2.Delta(f"The final answer is {4 if len(request.messages) > 1 else 3}.")
            yield think2.Finish()

    class Twice:
        name = "twice"

        async def run(self, query, context):
            if "crash" in query.question:
                raise KeyError(query.question)
            await context.call(context.prompt("cot"))
            return await context.conclude(await context.call(context.prompt("brown")))

    def even(value, text):
        return int(value) % 2 == 0 or "It must be even."

    even.proof = True
    MODELS, STRATEGIES, CHECKS = [Parrot()], [Twice()], [even]
"""


@pytest.fixture
def extended(start, tmp_path):
    (tmp_path / "mine.py").write_text(textwrap.dedent(PLUGIN))
    return start({"plugins": [str(tmp_path / "mine.py")], "model": "parrot"})


def test_plugins_give_models_strategies_and_checks(extended, stream):
    repaired = extended.reply(PROBLEM, stream=stream)
    assert repaired.content == "The final answer is 4."
    assert (repaired.think2["model"], repaired.think2["status"]) == ("parrot", "checked")
    assert "✗ It must be even." in repaired.reasoning_content
    twice = extended.reply(PROBLEM, model="think2/twice", stream=stream).think2
    assert (twice["usage"]["calls"], twice["stop_reason"]) == (2, "check_failed")


def test_a_model_that_cannot_take_a_field_refuses_it(extended):
    with pytest.raises(openai.BadRequestError, match="'tools' is not supported"):
        extended.chat(tools=TOOLS)


def test_a_crash_is_logged_without_its_words(capsys, extended):
    reply = extended.raw(body=asking("crash on my secret", model="think2/twice"))
    assert (reply.status, reply.json["error"]["type"]) == (500, "server_error")
    extended.raw("/healthz")
    log = capsys.readouterr().err
    assert json.loads(log)["exception"] == "KeyError"
    assert "secret" not in log + reply.text


def test_metrics_and_the_log(capsys, start, server):
    proxy = start({"api_key": "sk-upstream"}, serve_key="sesame")
    key = {"Authorization": "Bearer sesame"}
    reply = proxy.raw(body=asking(PROBLEM), headers=key | {"X-Request-ID": "trace-1"})
    calls = len(server.requests)
    server.script(Fail(400, {"error": {"message": "cannot read What is 3 + 4?"}}))
    refused = proxy.raw(body=asking(), headers=key | {"X-Request-ID": 'bad "id"'})
    metrics = proxy.raw("/metrics", headers=key).text
    for line in (
        'think2_requests_total{endpoint="chat/completions",status="400"} 1.0',
        'think2_answers_total{status="checked",strategy="auto"} 1.0',
        'think2_routes_total{route="draft"}',
        "think2_escalations_total 1.0",
        f'think2_tokens_total{{kind="prompt"}} {10 * calls}.0',
        'think2_request_seconds_count{endpoint="chat/completions"} 2.0',
    ):
        assert line in metrics
    log = capsys.readouterr().err
    first, second = map(json.loads, log.splitlines())
    assert (first["request_id"], first["calls"], reply.headers["X-Request-ID"]) == ("trace-1", calls, "trace-1")
    assert second["request_id"] == refused.headers["X-Request-ID"] != 'bad "id"'
    assert not [secret for secret in ("3 + 4", "sesame", "sk-upstream") if secret in log + metrics]


def test_readiness_follows_the_upstream(start):
    assert start().raw("/readyz").status == 200
    orphan = start({"base_url": f"http://127.0.0.1:{free_port()}"})
    assert (orphan.raw("/healthz").status, orphan.raw("/readyz").status) == (200, 503)


def test_probes_may_use_head_and_routes_need_no_v1(proxy):
    assert proxy.raw("/models/think2/vote").json["id"] == "think2/vote"
    for path in ("/healthz", "/readyz"):
        with closing(proxy.connect()) as connection:
            connection.request("HEAD", path)
            assert connection.getresponse().status == 200


def test_other_routes_are_errors(proxy):
    assert proxy.raw("/v1/nothing").json["error"]["code"] == "unknown_route"
    assert proxy.raw("/v1/chat/completions").status == 405


def test_wrong_flags_are_told(cli, server):
    for flags, words in [
        (["--host", "0.0.0.0"], "--allow-anyone"),
        (["--serve-key", ""], "not empty"),
        (["--workers", 0], "--workers must be"),
        (["--pass-field", "model"], "handles itself"),
        (["--port", server.server_port], "Cannot listen"),
        (["--port", 0, "--effort", "huge"], "effort must be"),
    ]:
        result = cli("serve", *server.flags, *flags)
        assert result.code == 2
        assert words in result.err


def test_a_model_that_cannot_be_loaded_ends_the_command(cli, server):
    server.models = ["one", "two"]
    result = cli("serve", "--port", 0, "--base-url", server.url, "--output-price", 1)
    assert result.code == 2
    assert "The prices are for one model" in result.err


def test_a_worker_sends_itself_sigterm_once_its_parent_has_ended(monkeypatch):
    has_ended, raised = threading.Event(), []
    parent = threading.Thread(target=has_ended.wait, daemon=True)
    parent.start()
    monkeypatch.setattr("multiprocessing.parent_process", lambda: parent)
    monkeypatch.setattr("signal.raise_signal", lambda number: raised.append((number, parent.is_alive())))
    for name in ("Proxy", "_spare_the_collector"):
        monkeypatch.setattr(running, name, lambda *_: None)
    with running._json_log():
        running._worker(None)
    has_ended.set()
    wait_until(lambda: raised)
    assert raised == [(signal.SIGTERM, False)]


@contextmanager
def command(server, *flags):
    arguments = [sys.executable, "-m", "think2", "serve", "--port", "0", *server.flags, *flags]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as process:
        try:
            with openai.OpenAI(base_url=json.loads(process.stderr.readline())["url"], api_key="unused") as sdk:
                yield process, sdk
        finally:
            process.terminate()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM")
@pytest.mark.parametrize("workers", ["1", "2"])
def test_sigterm_drains_and_then_ends_what_is_left_with_an_error(server, workers):
    server.script(Say("one two three four", pause=0.1), Say("drip " * 1000, pause=0.1))
    with command(server, "--drain", "1.5", "--workers", workers) as (process, sdk):
        short, endless = (sdk.chat.completions.create(**asking("Hi"), stream=True) for _ in range(2))
        process.send_signal(signal.SIGTERM)
        assert "".join(chunk.choices[0].delta.content or "" for chunk in short) == "one two three four"
        with pytest.raises(openai.APIError, match="shutting down"):
            list(endless)
        wait_until(lambda: process.poll() is not None)
        assert process.returncode == 0
        assert sorted(json.loads(line).get("status", 0) for line in process.stderr)[-2:] == [200, 503]
