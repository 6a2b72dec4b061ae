"""`watch` over HTTP, against mocks of how each server takes a prefill and labels what follows it."""

from functools import partial

import pytest

import think2
from tests.servers import TEMPLATES, LlamaCpp, SGLang, Vllm, refuse, stream
from tests.thinker import Thinker, steps
from think2.models.base import Delta, Request
from think2.reasoning.watchers.settled import ANSWER_LEAD

QUESTION = "A box holds 3 red pens and 4 blue pens. How many pens does it hold?"
SETTLES, WAVERS = steps("5?", "7", "7", "7"), steps("5?", "6?", "7?")


def begun(body):
    return body["messages"][-1]["content"] if body["messages"][-1]["role"] == "assistant" else ""


def written(body, *, continues):
    """What the model writes. After a sure answer in its thinking, it goes on to its reply."""
    model = Thinker(WAVERS if "hard" in body["messages"][0]["content"] else SETTLES)
    request = Request(messages=body["messages"], prefill=bool(begun(body)) and continues)
    deltas = model._output(request)
    if deltas[-1].text == "}\n":
        deltas.append(Delta("The final answer is 7.", False, [-0.1]))
    return deltas[: body.get("max_tokens")]


def repeats_the_prefill(body):
    thinking = begun(body).removeprefix("<think>\n").removesuffix("</think>")
    return stream([Delta(thinking, True), *written(body, continues=True)], "reasoning_content")


def vllm(body, *, needs_tag=False, drops_thinking=False):
    continues = body.get("continue_final_message", False)
    if continues and body.get("add_generation_prompt", True):
        return refuse("Cannot set both `continue_final_message` and `add_generation_prompt` to True.")
    if continues and drops_thinking and "</think>" in begun(body):
        return refuse("continue_final_message is set but the final message does not appear in the chat")
    deltas = written(body, continues=continues)
    if continues and not needs_tag and "</think>" in begun(body):
        deltas = [Delta(delta.text, True) for delta in deltas]
    return stream(deltas, None if continues and needs_tag else "reasoning", logprobs=body.get("logprobs"))


def sglang(body):
    deltas = written(body, continues=body.get("continue_final_message", False))
    if body.get("separate_reasoning", True):
        return stream(deltas, "reasoning_content", logprobs=False)
    return stream(deltas, None, logprobs=body.get("logprobs"))


def ask_in_turn(server, mock):
    server.script(mock)
    with think2.Client(**server.settings, strategy="watch") as client:
        client.ask(QUESTION, strategy="plain")
        answers = [client.ask(question) for question in (QUESTION, f"A hard one. {QUESTION}")]
        server.requests.clear()
        return [*answers, client.ask(QUESTION)]


@pytest.mark.parametrize(
    "mock",
    [repeats_the_prefill, vllm, partial(vllm, needs_tag=True), partial(vllm, drops_thinking=True), sglang],
    ids=["repeats the prefill", "vllm", "vllm, parser needs the tag", "vllm, R1's template", "sglang"],
)
def test_behind_a_gateway_thinking_is_probed_taken_up_again_and_stopped(server, mock, caplog):
    first, hard, again = answers = ask_in_turn(server, mock)
    assert {answer.text for answer in answers} == {"The final answer is 7."}
    for answer in (first, again):
        assert [(p.answer, p.stopped) for p in answer.trace.calls[0].probes] == [("5", False), ("7", True)]
    assert (hard.trace.thinking, len(hard.trace.calls[0].probes)) == (WAVERS, 2)
    assert len(server.requests) == 5
    assert not caplog.messages


def refuses_prefills(body):
    return refuse("The last message must be the user's.") if begun(body) else vllm(body)


def ignores_prefills(body):
    return stream(written(body, continues=False), "reasoning")


def gives_no_logprobs(body):
    return vllm(body | {"logprobs": False})


def refuses_logprobs(body):
    return refuse("logprobs is not supported", param="logprobs") if "logprobs" in body else vllm(body)


@pytest.mark.parametrize("mock", [refuses_prefills, ignores_prefills, gives_no_logprobs, refuses_logprobs])
def test_a_server_that_cannot_be_probed_is_named_once_and_thinks_to_the_end(server, mock, caplog):
    answers = ask_in_turn(server, mock)
    assert [answer.trace.thinking for answer in answers] == [SETTLES, WAVERS, SETTLES]
    assert {answer.text for answer in answers} == {"The final answer is 7."}
    assert len(server.requests) == 1
    assert sum("not stopped early" in said for said in caplog.messages) == 1


def write(question, begun):
    messages = [{"role": "user", "content": question}, *[{"role": "assistant", "content": begun}] * bool(begun)]
    return written({"messages": messages}, continues=True)


@pytest.mark.parametrize("parses", [True, False], ids=["thinking parsed", "thinking inline"])
@pytest.mark.parametrize("template", TEMPLATES)
@pytest.mark.parametrize("software", [LlamaCpp, Vllm, SGLang])
def test_a9_every_prompt_is_the_first_one_and_what_the_model_wrote(server, software, template, parses, caplog):
    mock = software(server, write, TEMPLATES[template], parses=parses)
    with think2.Client(**server.settings, strategy="watch", thinking=True) as client:
        client.ask(QUESTION, strategy="plain")
        answer = client.ask(QUESTION)
    _, first, *later = mock.prompts
    start = first if TEMPLATES[template] else f"{first}<think>\n"
    one, two, _, _ = SETTLES.split("Wait")
    assert later == [
        f"{start}{one}{ANSWER_LEAD}",
        f"{start}{one}Wait,",
        f"{start}{one}Wait{two}{ANSWER_LEAD}",
        f"{start}{one}Wait{two}{ANSWER_LEAD}{{7}}\n</think>",
    ]
    assert (answer.text, caplog.messages) == ("The final answer is 7.", [])


def test_a10_a_server_known_to_cache_is_probed_more_than_an_unknown_one(server, monkeypatch):
    monkeypatch.setattr(f"{__name__}.WAVERS", steps(*["5?"] * 20))

    def probes(owner, *, reports_cache=True):
        SGLang(server, write, reports_cache=reports_cache).owner = owner
        with think2.Client(**server.settings, strategy="watch") as client:
            return len(client.ask(f"A hard one. {QUESTION}").trace.calls[0].probes)

    assert probes("sglang") > probes("sglang", reports_cache=False) > probes("", reports_cache=False)


def thinks_to_the_end(server, mock, caplog, model="scripted"):
    with think2.Client(model, base_url=server.url, strategy="watch") as client:
        thoughts = {client.ask(QUESTION).trace.thinking for _ in range(2)}
    warnings = sum("not stopped early" in said for said in caplog.messages)
    return (thoughts, len(set(mock.prompts)), warnings) == ({SETTLES}, 1, 1)


@pytest.mark.parametrize(
    ("software", "route"),
    [(LlamaCpp, "/apply-template"), (Vllm, "/tokenize"), (Vllm, "/v1/completions"), (SGLang, "/detokenize")],
)
def test_a9_a_server_that_lacks_a_route_gets_no_probe(server, software, route, caplog):
    mock = software(server, write)
    mock.missing_routes.add(route)
    assert thinks_to_the_end(server, mock, caplog)


def test_a9_qwen3_behind_a_gateway_gets_no_probe(server, caplog):
    mock = Vllm(server, write)
    mock.owner = "gateway"
    assert thinks_to_the_end(server, mock, caplog, "Qwen/Qwen3-8B")


def test_a9_a_model_with_other_tags_gets_no_probe(server, caplog):
    class Mistral(LlamaCpp):
        def render(self, body):
            return super().render(body).replace("<think>", "[THINK]")

    assert thinks_to_the_end(server, Mistral(server, write), caplog)


def test_a9_a_question_with_an_image_gets_no_probe(server):
    mock = LlamaCpp(server, write)
    parts = [{"type": "text", "text": QUESTION}, {"type": "image_url", "image_url": {"url": "data:image/png;base64,"}}]
    answer = think2.ask([{"role": "user", "content": parts}], **server.settings, strategy="watch")
    assert (answer.trace.thinking, len(mock.prompts)) == (SETTLES, 1)
