"""The OpenAI SDK against `think2 serve` on a real model. The model is tiny, so only the machinery is judged."""

import json
import os
import subprocess
import sys
from typing import Literal

import openai
import pydantic
import pytest

from tests.live.models import with_template
from tests.scripted import wait_until

pytestmark = pytest.mark.live

QUESTION = [{"role": "user", "content": "What is 3 + 4?"}]
GREETING = [{"role": "user", "content": "Hello!"}]

MODEL = "small.gguf"
# SmolLM2's own template leaves tools out, so its weights are given one that has them.
TEMPLATE = """
{%- if tools %}<|im_start|>system
Tools:{% for tool in tools %} {{ tool.function | tojson }}{% endfor %}<|im_end|>
{% endif %}
{%- for message in messages %}<|im_start|>{{ message.role }}
{{ message.content or "" }}
{%- for call in message.tool_calls or [] -%}
<tool_call>{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}</tool_call>
{%- endfor %}<|im_end|>
{% endfor %}
{%- if add_generation_prompt %}<|im_start|>assistant
{% endif %}"""


class Sum(pydantic.BaseModel):
    total: Literal[6, 7, 8]


class Report(pydantic.BaseModel):
    result: Sum


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    folder = tmp_path_factory.mktemp("serve")
    log = folder / "log"
    model = with_template(TEMPLATE, folder / MODEL)
    flags = ["--port", "0", "-m", model, "--max-tokens", "40", "--max-calls", "3", "--seed", "0"]
    kept = ("THINK2_CACHE_DIR", "THINK2_THREADS")
    variables = {name: value for name, value in os.environ.items() if not name.startswith("THINK2_") or name in kept}
    (folder / "empty.toml").touch()
    command = [sys.executable, "-m", "think2", "serve", "--config", folder / "empty.toml", *flags]
    with log.open("w") as sink, subprocess.Popen(command, stderr=sink, env=variables) as process:
        try:
            wait_until(lambda: '"event":"ready"' in log.read_text() or process.poll() is not None, 900)
            assert process.poll() is None, log.read_text()
            yield json.loads(log.read_text().splitlines()[-1])["url"]
        finally:
            process.terminate()


@pytest.fixture
def sdk(url):
    with openai.OpenAI(base_url=url, api_key="unused", _strict_response_validation=True) as client:
        yield client


def test_a_streamed_answer_is_regulated(sdk):
    *chunks, last = sdk.chat.completions.create(
        model="think2", messages=QUESTION, temperature=0, stream=True, stream_options={"include_usage": True}
    )
    pieces = [text for chunk in chunks if (text := chunk.choices[0].delta.content)]
    assert len(pieces) > 1
    calls = chunks[-1].think2["trace"]["calls"]
    assert calls[0]["purpose"] == "draft"
    assert "".join(pieces).strip().startswith(calls[0]["text"].strip())
    assert chunks[-1].think2["findings"]
    assert last.usage.completion_tokens == sum(call["completion_tokens"] for call in calls)


async def test_a_greeting_passes_through_with_its_limit_and_logprobs(url):
    async with openai.AsyncOpenAI(base_url=url, api_key="unused") as client:
        reply = await client.chat.completions.create(
            model=MODEL, messages=GREETING, max_completion_tokens=3, logprobs=True, top_logprobs=2
        )
    [choice] = reply.choices
    assert (choice.finish_reason, reply.usage.completion_tokens, reply.think2["usage"]["calls"]) == ("length", 3, 1)
    assert "".join(entry.token for entry in choice.logprobs.content) == choice.message.content


def test_parsed_output(sdk):
    reply = sdk.chat.completions.parse(model="think2/standard", messages=QUESTION, response_format=Report)
    assert reply.choices[0].message.parsed.result.total in (6, 7, 8)
    assert [call["purpose"] for call in reply.think2["trace"]["calls"]] == ["answer", "repair"]


def test_a_tool_loop(sdk):
    cities = {"type": "object", "properties": {"city": {"enum": ["Oslo", "Lima"]}}, "required": ["city"]}
    tools = [{"type": "function", "function": {"name": "weather", "parameters": cities, "strict": True}}]
    example = {"id": "1", "type": "function", "function": {"name": "weather", "arguments": '{"city": "Lima"}'}}
    messages = [
        {"role": "user", "content": "Weather in Lima?"},
        {"role": "assistant", "tool_calls": [example]},
        {"role": "tool", "tool_call_id": "1", "content": "Sun."},
        {"role": "user", "content": "Weather in Oslo?"},
    ]
    fields = {"model": "think2", "tools": tools, "temperature": 0, "parallel_tool_calls": False}
    with sdk.chat.completions.stream(messages=messages, tool_choice="required", **fields) as events:
        [choice] = events.get_final_completion().choices
    assert choice.finish_reason == "tool_calls"
    [call] = choice.message.tool_calls
    assert json.loads(call.function.arguments) == {"city": "Oslo"}
    messages += [choice.message, {"role": "tool", "tool_call_id": call.id, "content": "Snow."}]
    second = sdk.chat.completions.create(messages=messages, tool_choice="none", max_tokens=8, **fields)
    assert second.choices[0].message.content


def test_responses(sdk):
    with sdk.responses.stream(model="think2", input=QUESTION, reasoning={"effort": "none"}) as events:
        seen = list(events)
    response = seen[-1].response
    assert [item.type for item in response.output] == ["message"]
    assert response.output_text == "".join(event.delta for event in seen if event.type == "response.output_text.delta")
    assert sdk.responses.create(model="think2", input="Hello!", max_output_tokens=4).output_text
