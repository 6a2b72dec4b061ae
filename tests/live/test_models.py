"""Every back end and strategy on a real model. It is too small to be right, so these check the machinery."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import urllib.request
from dataclasses import replace
from pathlib import Path

import pytest

import think2
from tests.live.models import SMALL_MODEL, small_gguf, with_template
from tests.scripted import free_port, wait_until
from think2 import errors
from think2.models.base import Delta, Request
from think2.models.completion import complete
from think2.models.opening import close_model, open_model
from think2.reasoning.strategies.registry import BUILT_IN
from think2.reasoning.watchers.base import Probe
from think2.reasoning.watchers.model import WatchedModel
from think2.settings import Endpoint, Settings

pytestmark = pytest.mark.live

QUESTION = "Ann has 3 pears and buys 4 more. How many pears does she have?"
CAPITAL = "What is the capital of France?"
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


@pytest.mark.parametrize("strategy", BUILT_IN)
def test_every_strategy_in_the_embedded_engine(embedded, strategy):
    events = list(embedded.stream(QUESTION, strategy=strategy, samples=2, effort="low"))
    answer = events[-1].answer
    assert answer.model == SMALL_MODEL
    assert answer.text.strip()
    is_witnessed = strategy == "auto" and answer.stop_reason != "truncated"
    assert answer.usage.calls >= (2 if is_witnessed or strategy.startswith(("dual", "vote")) else 1)
    for call in answer.trace.calls:
        assert call.prompt_tokens > 20
        assert 0 < call.completion_tokens <= 60
        assert "".join(e.text for e in events if e.type == "text" and e.call == call.index) == call.text


def test_the_converted_model_makes_sense_and_gives_logprobs(embedded):
    answer = embedded.ask(CAPITAL, strategy="plain", temperature=0, logprobs=True)
    assert "Paris" in answer.text
    assert -3 < answer.trace.calls[0].logprob < 0
    assert not answer.usage.estimated


def test_a_question_too_long_for_the_context(embedded):
    with pytest.raises(errors.ContextOverflowError, match="too long"):
        embedded.ask("word " * 10_000, strategy="plain")


def engines_of(pid):
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            parent = stat.read_text().rpartition(")")[2].split()[1]
            if parent == str(pid) and b"embedded.engine" in stat.with_name("cmdline").read_bytes():
                found.append(int(stat.parent.name))
    return found


def is_running(pid):
    try:
        return bool(Path(f"/proc/{pid}/cmdline").read_bytes())
    except OSError:
        return False


@linux_only
def test_repeated_asks_share_one_engine_and_outlive_its_crash():
    def ask():
        return think2.ask(CAPITAL, model=SMALL_MODEL, strategy="plain", max_tokens=4, context=512)

    before = set(engines_of(os.getpid()))
    ask()
    ask()
    [engine] = set(engines_of(os.getpid())) - before
    os.kill(engine, signal.SIGKILL)
    wait_until(lambda: not is_running(engine))
    with contextlib.suppress(errors.TransportError):
        ask()  # may find the engine still dying
    assert ask().text


@linux_only
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_no_engine_is_left_behind(ending):
    small_gguf()
    command = [sys.executable, "-m", "think2", "ask", "Write a long story.", "-v", "-m", SMALL_MODEL]
    with subprocess.Popen(command, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
        process.stderr.read(120)
        [engine] = engines_of(process.pid)
        process.send_signal(ending)
        assert b"Traceback" not in process.stderr.read()
    wait_until(lambda: not is_running(engine), 20)


def test_offline_the_command_prints_the_answer_and_no_engine_log():
    small_gguf()
    command = [sys.executable, "-m", "think2", "ask", CAPITAL, "-s", "plain", "--temperature", "0", "-m", SMALL_MODEL]
    result = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"HF_HUB_OFFLINE": "1"})
    assert (result.returncode, result.stderr) == (0, "")
    assert "Paris" in result.stdout


def test_a_damaged_model_file_is_explained(tmp_path):
    damaged = tmp_path / "cut.gguf"
    with small_gguf().open("rb") as whole:
        damaged.write_bytes(whole.read(5_000_000))
    with think2.Client(str(damaged)) as client, pytest.raises(errors.ModelError, match="damaged"):
        client.ask("hi")


@pytest.mark.needs("transformers")
def test_transformers(cli):
    result = cli("ask", CAPITAL, "-s", "plain", "--json", "--max-tokens", 16, "-m", f"transformers:{SMALL_MODEL}")
    assert result.code == 0, result.err
    answer = json.loads(result.out)
    assert "Paris" in answer["text"]
    assert (answer["stop_reason"], answer["usage"]["estimated"]) == ("answered", False)


# Makes the small model behave like a reasoning one: it is forced to think unless the switch is off.
# llama.cpp learns the tags from how the template writes earlier reasoning.
THINKING_TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n"
    "{% if m.reasoning_content %}<think>\n{{ m.reasoning_content }}\n</think>\n\n{% endif %}"
    "{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n"
    "{% if enable_thinking is false %}<think>\n\n</think>\n\n{% else %}<think>\n{% endif %}{% endif %}"
)


@contextlib.contextmanager
def llama_server(*flags):
    def is_ready():
        assert process.poll() is None
        with contextlib.suppress(OSError), urllib.request.urlopen(f"{url}/health"):
            return True
        return False

    port = free_port()
    url = f"http://127.0.0.1:{port}"
    command = ["llama-server", "-m", small_gguf(), "--port", str(port), "-c", "1024", "-t", "1", "--api-key", "right"]
    with subprocess.Popen([*command, *flags], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(is_ready)
            yield url
        finally:
            process.kill()


@pytest.mark.needs("llama-server")
def test_llama_server():
    with llama_server() as url:
        with think2.Client(base_url=url, api_key="right", max_tokens=16, temperature=0) as client:
            assert "Paris" in client.ask(CAPITAL, strategy="plain").text
            with pytest.raises(errors.ContextOverflowError):
                client.ask("word " * 2000, strategy="plain")
        with pytest.raises(errors.AuthError):
            think2.ask(CAPITAL, model="any", base_url=url, api_key="wrong")


@pytest.mark.needs("llama-server")
def test_llama_server_with_thinking_on_and_off():
    with (
        llama_server("--chat-template", THINKING_TEMPLATE, "--jinja") as url,
        think2.Client(base_url=url, api_key="right", max_tokens=8, temperature=0, strategy="plain") as client,
    ):
        on, off = client.ask(CAPITAL, thinking=True), client.ask(CAPITAL, thinking=False)
    assert (bool(on.trace.thinking), on.text, on.status) == (True, "", "doubtful")
    assert (off.trace.thinking, bool(off.text)) == ("", True)


def test_a_tiny_evaluation_and_its_report(embedded, cli, tmp_path):
    run = embedded.evaluate(
        "demo", strategies=["standard", "dual:cot"], limit=2, judge=SMALL_MODEL, out=tmp_path / "run"
    )
    rows = list(run.rows())
    assert (len(rows), run.finished) == (4, True)
    assert all(row["text"] and row["usage"]["completion_tokens"] for row in rows)
    assert cli("report", run.path, "--html", tmp_path / "report.html").code == 0
    assert SMALL_MODEL in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("backend", ["", pytest.param("transformers:", marks=pytest.mark.needs("transformers"))])
async def test_a_prefill_is_continued_from_the_cache_with_logprobs(backend):
    await check_prefill(Endpoint(backend + SMALL_MODEL))


@pytest.mark.needs("llama-server")
async def test_llama_server_continues_a_prefill_from_the_cache_with_logprobs():
    with llama_server() as url:
        await check_prefill(Endpoint("any", (f"{url}/v1",), api_key="right"))


async def check_prefill(endpoint):
    model = open_model(endpoint, Settings())
    question = [{"role": "user", "content": CAPITAL}]
    begun = [*question, {"role": "assistant", "content": "The capital of France is"}]
    try:
        await complete(model, Request(messages=question, max_tokens=3, temperature=0))
        request = Request(messages=begun, prefill=True, max_tokens=2, temperature=0, logprobs=True)
        *chunks, finish = [chunk async for chunk in model.stream(request)]
    finally:
        await close_model(model)
    first = next(chunk for chunk in chunks if isinstance(chunk, Delta))
    assert first.text == " Paris"
    assert -1 < first.logprobs[0] < 0
    assert finish.cached_tokens > 20


def qwen3_style(opening):
    """As Qwen3's does, this template writes a closed think block before a last assistant message."""
    return (
        "{% for m in messages %}<|im_start|>{{ m.role }}\n"
        "{% if m.role == 'assistant' and loop.last %}<think>\n{{ m.reasoning_content or '' }}\n</think>\n\n{% endif %}"
        "{{ m.content }}<|im_end|>\n{% endfor %}"
        "{% if add_generation_prompt %}<|im_start|>assistant\n" + opening + "{% endif %}"
    )


# SmolLM2's tokens for "<think>\nOnce". Given the letters, a grammar may spell them with other tokens.
THINK_FIRST = "root ::= <[44]> <[17400]> <[46]> <[198]> <[6403]> [a-zA-Z ,.]*"


class ProbesOnce:
    def __init__(self):
        self.pieces = []

    def feed(self, delta, *_):
        self.pieces += [delta.text] * delta.thinking
        if len(self.pieces) != 20:
            return None
        # The model closes the last brace, which shows that the prefill was taken.
        return Probe("".join(self.pieces) + " {x} {x} {x} {x", 2, lambda reply: ({"reply": reply}, None))


async def check_resumed_thinking(model, opening):
    """The small model thinks only if the template opens the block. Otherwise a grammar makes it write the tag."""
    forced = {} if opening else {"grammar": THINK_FIRST}
    request = Request(messages=[{"role": "user", "content": "Tell a story."}], thinking=True, temperature=0)
    try:
        chunks = [c async for c in model.stream(replace(request, max_tokens=24, extra=forced))]
        thinking = "".join(chunk.text for chunk in chunks if isinstance(chunk, Delta) and chunk.thinking)
        begun = [*request.messages, {"role": "assistant", "content": f"<think>{thinking}"}]
        resumed = await complete(model, replace(request, messages=begun, prefill=True, max_tokens=2, logprobs=True))
        first = chunks[-1]
        assert resumed.prompt_tokens == first.prompt_tokens + first.completion_tokens
        assert resumed.cached_tokens == resumed.prompt_tokens - 1
        assert (bool(resumed.thinking), resumed.text, resumed.logprob < 0) == (True, "", True)
        if opening:
            watched = await complete(WatchedModel(model, lambda: [ProbesOnce()]), replace(request, max_tokens=100))
            assert watched.probes[0]["cached_tokens"] >= first.prompt_tokens + 19
            assert watched.thinking.startswith(thinking.strip())
    finally:
        await close_model(model)


OPENINGS = pytest.mark.parametrize("opening", ["", "<think>\n"], ids=["the model opens", "the template opens"])


@OPENINGS
@pytest.mark.needs("llama-server")
async def test_a9_llama_server_resumes_exactly_what_the_model_wrote(opening):
    with llama_server("--chat-template", qwen3_style(opening), "--jinja") as url:
        await check_resumed_thinking(open_model(Endpoint("any", (f"{url}/v1",), "right"), Settings()), opening)


@OPENINGS
async def test_a9_the_embedded_engine_resumes_exactly_what_the_model_wrote(opening, tmp_path):
    path = with_template(qwen3_style(opening), tmp_path / "thinker.gguf")
    await check_resumed_thinking(open_model(Endpoint(str(path)), Settings(context=512)), opening)


@pytest.mark.needs("transformers")
async def test_a9_transformers_resumes_exactly_what_the_model_wrote():
    model = open_model(Endpoint(f"transformers:{SMALL_MODEL}"), Settings())
    await model.load()
    model._tokenizer.chat_template = qwen3_style("<think>\n")
    request = Request(messages=[{"role": "user", "content": "Tell a story."}], max_tokens=8)
    try:
        *deltas, first = [chunk async for chunk in model.stream(request)]
        begun = [*request.messages, {"role": "assistant", "content": "".join(delta.text for delta in deltas)}]
        resumed = await complete(model, replace(request, messages=begun, prefill=True, max_tokens=1))
    finally:
        await close_model(model)
    assert resumed.prompt_tokens == resumed.cached_tokens + 1 == first.prompt_tokens + first.completion_tokens
