import time

import openai
import pytest

import think2
from tests.proxy.replies import CALLS, PHASED, PROBLEM, TOOLS, asking, calling_tools, is_writing, then_writing
from tests.scripted import Fail, Say
from think2.reasoning.records.trace import Answer

POEM = "Write a poem about rain."


def test_the_content_is_clean_and_the_work_is_reasoning(proxy, server, stream):
    server.script(PHASED, "```python\nanswer = 3 + 4\n```")
    reply = proxy.reply(PROBLEM, stream=stream)
    assert (reply.content, reply.finish) == ("7", "stop")
    for told in ("**draft:**", "Planning: add them.", "✓ An earlier attempt", "**Checked.**"):
        assert told in reply.reasoning_content
    assert Answer.model_validate(reply.think2).status == "checked"
    calls = len(server.requests)
    assert calls > 1
    assert (reply.usage.prompt_tokens, reply.usage.completion_tokens) == (10 * calls, 5 * calls)
    assert reply.usage.total_tokens == 15 * calls


@pytest.mark.parametrize("strategy", ["auto", "plain", "brown", "dual", "vote"])
def test_serve_makes_the_calls_that_ask_makes(proxy, server, strategy):
    asked = think2.ask("What is 3 + 4?", strategy=strategy, seed=1, **server.settings)
    by_ask, server.requests[:] = server.requests[:], []
    served = proxy.reply(model=f"think2/{strategy}", seed=1, stream=True).think2
    assert sorted(map(str, server.requests)) == sorted(map(str, by_ask))
    assert served.keys() == asked.model_dump().keys()
    assert [served[name] for name in ("text", "status", "confidence")] == [asked.text, asked.status, asked.confidence]


@pytest.mark.parametrize(("question", "field"), [(POEM, "content"), ("What is 3 + 4?", "reasoning_content")])
def test_words_leave_before_the_upstream_ends_and_a_hang_up_stops_it(proxy, server, question, field):
    server.script(Say("drip " * 2000, pause=0.05))
    with proxy.chat(question, stream=True) as chunks:
        assert any("drip" in (getattr(chunk.choices[0].delta, field, "") or "") for chunk in chunks)
    assert server.hung_up.wait(1)


def test_a_hang_up_cancels_every_sample_of_a_whole_reply(proxy, server):
    server.script(Say("slow", pause=60))
    with pytest.raises(openai.APITimeoutError):
        proxy.sdk.with_options(max_retries=0, timeout=0.5).chat.completions.create(**asking(model="think2/vote"))
    assert server.hung_up.wait(1)
    time.sleep(0.1)
    metrics = proxy.raw("/metrics").text
    assert 'status="499"} 1.0' in metrics
    assert "think2_in_flight 0.0" in metrics


def test_comments_keep_a_silent_stream_alive(start, server):
    server.script(Say("late", pause=0.4))
    text = start(keep_alive=0.05).raw(body=asking(POEM, stream=True)).text
    assert 0 < text.index("\n: keep-alive\n\n") < text.index("late")
    assert text.endswith("data: [DONE]\n\n")


@pytest.mark.parametrize("question", [POEM, "What is 3 + 4?"])
def test_the_upstreams_token_limit_is_reported(proxy, server, stream, question):
    server.script(Say("First we", finish="length"))
    assert proxy.reply(question, stream=stream, reasoning_effort="low").finish == "length"


def test_a_tool_loop_survives_whole(proxy, server, stream):
    server.script(calling_tools(), "Sunny in both.")
    messages = [{"role": "user", "content": "What is the weather in Zürich and Oslo?"}]
    first = proxy.reply(messages, tools=TOOLS, stream=stream)
    assert (first.tool_calls, first.finish, first.content) == (CALLS, "tool_calls", "")
    messages.append({"role": "assistant", "content": None, "tool_calls": first.tool_calls})
    messages += [{"role": "tool", "tool_call_id": call["id"], "content": "sun"} for call in CALLS]
    assert proxy.reply(messages, tools=TOOLS, stream=stream).content == "Sunny in both."
    assert [request["tools"] for request in server.requests] == [TOOLS, TOOLS]
    assert server.requests[1]["messages"] == messages


@pytest.mark.parametrize("model", ["think2/vote", "think2/brown", "think2/plain"])
def test_tool_calls_end_any_strategy(proxy, server, model):
    message = {"content": None, "tool_calls": CALLS}
    server.script(Fail(200, {"choices": [{"message": message, "finish_reason": "stop"}]}))
    reply = proxy.reply(model=model, tools=TOOLS)
    assert (reply.tool_calls, reply.finish) == (CALLS, "tool_calls")


def test_idle_tools_leave_a_question_regulated(proxy):
    reply = proxy.reply(tools=TOOLS)
    assert (reply.think2["value"], reply.think2["status"]) == ("7", "checked")


def test_a_demanded_tool_gets_the_callers_own_messages(proxy, server):
    server.script(calling_tools())
    question = "What is 3 + 4, and the weather in Zürich and Oslo?"
    assert proxy.reply(question, tools=TOOLS, tool_choice="required").tool_calls == CALLS
    [request] = server.requests
    assert (request["messages"], request["tool_choice"]) == (asking(question)["messages"], "required")


def test_images_reach_the_model_and_the_text_is_routed(proxy, server):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    reply = proxy.reply([{"role": "user", "content": [{"type": "text", "text": "What is 3 + 4?"}, image]}])
    assert (reply.think2["trace"]["kind"], reply.think2["status"]) == ("number", "checked")
    assert all(image in request["messages"][-1]["content"] for request in server.requests)
    server.script("A cat.")
    assert proxy.reply([{"role": "user", "content": [image]}]).content == "A cat."


def test_history_is_kept_and_instructions_hold(proxy, server, stream):
    history = [{"role": "system", "content": "Reply in French."}, {"role": "developer", "content": "Be brief."}]
    history += [{"role": role, "content": f"turn {n}"} for n in range(50) for role in ("user", "assistant")]
    server.script(then_writing("Cela fait 7."))
    reply = proxy.reply([*history, *asking()["messages"]], stream=stream)
    assert (reply.content, reply.think2["status"]) == ("Cela fait 7.", "checked")
    assert all(request["messages"][:-1] == history for request in server.requests)
    assert reply.usage.prompt_tokens == 10 * len(server.requests)


@pytest.mark.parametrize(
    ("written", "content"),
    [("ANSWER: 7", "ANSWER: 7"), ("ANSWER: 8", "7"), ("No idea.", "7"), (Fail(500), "7"), ("", "7")],
)
def test_writing_out_never_changes_the_answer(proxy, server, written, content):
    server.script(then_writing(written))
    reply = proxy.reply("What is 3 + 4? End your reply with ANSWER: and the number.")
    assert reply.content == content


@pytest.mark.parametrize("name", ["max_tokens", "max_completion_tokens"])
def test_the_callers_limit_is_on_content_and_the_operators_on_reasoning(start, server, name):
    proxy = start({"max_tokens": 900})
    assert proxy.reply(**{name: 256}).content == "7"
    assert {request["max_tokens"] for request in server.requests} == {900}
    server.script("Rain.")
    for asked, sent in ((256, 256), (5000, 900)):
        proxy.reply(POEM, **{name: asked})
        assert server.requests[-1]["max_tokens"] == sent
    server.script("Air scatters blue light. " * 200)
    reply = proxy.reply("Why is the sky blue?", model="think2/cot", **{name: 256})
    assert reply.finish == "length"
    assert 500 < len(reply.content) <= 1024


def test_stop_cuts_the_content_but_not_the_reasoning(proxy, server, stream):
    server.script("Question: why? Final answer: Scattering.", "Air scatters light. Question: next")
    reply = proxy.reply("Why is the sky blue?", model="think2/cot", stop=["Question:"], stream=stream)
    assert reply.content == "Air scatters light. "
    assert "stop" not in server.requests[0]
    server.script("one two three four")
    assert proxy.reply(POEM, stop="o th", stream=stream).content == "one tw"
    assert server.requests[-1]["stop"] == ["o th"]


def test_fields_are_passed_on(start, server):
    fields = {"seed": -5, "temperature": 0, "top_p": 0.5, "presence_penalty": 1, "user": "u", "top_k": 3, "mirostat": 2}
    start(pass_fields=("mirostat",)).reply(model="think2/plain", extra_body=fields | {"reasoning_effort": "high"})
    assert server.requests[0].items() >= (fields | {"reasoning_effort": "high"}).items()


def test_fields_that_ask_for_nothing_are_taken(proxy, server):
    cache = {"prompt_cache_options": {"ttl": "30m"}}
    proxy.reply(extra_body={"functions": [], "chat_template_kwargs": {}, "reasoning": {"context": "auto"}} | cache)
    assert server.requests[0].items() >= cache.items()


@pytest.mark.parametrize("field", [{"n": 2}, {"frobnicate": 1}, {"api_base": "x"}, {"n_predict": 9999}, {"lora": []}])
def test_other_fields_are_refused_by_name(proxy, server, field):
    with pytest.raises(openai.BadRequestError) as caught:
        proxy.chat(extra_body=field)
    assert [caught.value.param] == list(field)
    assert not server.requests


@pytest.mark.parametrize("field", [{"seed": 4}, {"presence_penalty": 1}])
def test_a_field_that_the_upstream_refuses_is_not_dropped(proxy, server, field):
    [name] = field
    server.script(lambda body: Fail(400, {"error": {"message": f"{name} is unsupported"}}) if name in body else "7")
    with pytest.raises(openai.BadRequestError, match=name):
        proxy.chat(**field)


@pytest.mark.parametrize("question", [POEM, "What is 3 + 4?"])
def test_logprobs_are_those_of_the_content(proxy, server, question):
    server.script(then_writing(Say("Just 7", logprob=-0.5), Say("Just 7", logprob=-0.5)))
    [choice] = proxy.raw(body=asking(question, logprobs=True, top_logprobs=2)).json["choices"]
    assert "".join(entry["token"] for entry in choice["logprobs"]["content"]) == choice["message"]["content"]
    assert [r.get("top_logprobs") for r in server.requests] == [None] * (len(server.requests) - 1) + [2]


def test_samples_differ_at_temperature_0_and_votes_count_answers(proxy, server):
    server.script("I make it 31.", "The final answer is 12.", "So we get **12** apples", r"It is \boxed{12}")
    reply = proxy.reply(model="think2/vote", temperature=0, seed=7, extra_body={"think2": {"samples": 4}})
    assert (reply.think2["value"], reply.think2["confidence"]) == ("12", 0.75)
    assert "12" in reply.content
    assert len({request["seed"] for request in server.requests}) == 4
    assert all(request["temperature"] > 0 and "n" not in request for request in server.requests)


def test_samples_made_side_by_side_are_told_in_turn(proxy, server):
    server.script(Say("one two three. The final answer is 7.", pause=0.01))
    assert proxy.reply(model="think2/vote", stream=True).reasoning_content.count("one two three.") == 5


@pytest.mark.parametrize("model", ["think2", "think2/plain"])
@pytest.mark.parametrize("question", [POEM, "Who wrote Emma?"])
def test_a_reply_is_not_taken_for_a_transcript(proxy, server, stream, model, question):
    server.script("Austen\nUser: thanks\nAssistant: welcome\u2028!")
    reply = proxy.reply(question, model=model, stream=stream)
    assert reply.content == "Austen\nUser: thanks\nAssistant: welcome\u2028!"


def test_a_models_thinking_passes_as_reasoning(proxy, server, stream):
    server.script("<think>wet things</think> Rain falls.")
    reply = proxy.reply(POEM, stream=stream)
    assert (reply.reasoning_content.strip(), reply.content) == ("wet things", "Rain falls.")


@pytest.mark.parametrize(
    "chore",
    [
        "### Task:\nGenerate a concise title summarizing the chat history.\nUSER: How many is 3 + 4?",
        "### Task:\nGenerate 1-3 broad tags categorizing the main themes.\nUSER: How many is 3 + 4?",
        "### Task:\nPredict 3-5 relevant follow-up questions.\nUSER: How many is 3 + 4?",
        "Please reply with a title for the chat, of three words.\n\nHow many is 3 + 4?",
        "USER: How many is 3 + 4? Provide a concise, 5-word-or-less title for the conversation",
    ],
)
def test_a_chat_clients_chores_get_one_plain_call(proxy, server, chore):
    proxy.reply(chore, model="think2/vote")
    assert [request["messages"][0]["content"] for request in server.requests] == [chore]


def test_a_chore_may_be_set_by_the_system_prompt(proxy, server):
    messages = [{"role": "system", "content": "Generate a short title for this conversation."}, *asking()["messages"]]
    proxy.reply(messages)
    assert [request["messages"] for request in server.requests] == [messages]


def test_our_account_is_not_fed_back_to_the_model(proxy, server):
    ours = proxy.chat().choices[0].message
    its_own = {"role": "assistant", "content": "Hi.", "reasoning_content": "**Greeting:** I say hello."}
    proxy.chat([*asking()["messages"], ours, {"role": "user", "content": "Hi"}, its_own, *asking(POEM)["messages"]])
    sent = server.requests[-1]["messages"]
    assert (sent[1]["content"], "reasoning_content" in sent[1], sent[3]) == ("7", False, its_own)


def test_a_retrieval_prompt_is_no_chore(proxy, server):
    proxy.reply("### Task:\nRespond to the user query using the provided context.\nHow many is 3 + 4?")
    assert sum(not is_writing(request) for request in server.requests) > 1


def test_every_effort_is_taken_and_more_buys_more(proxy, server):
    answers = iter(range(10**6))
    server.script(lambda _: f"The final answer is {next(answers)}.")
    efforts = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
    calls = [proxy.reply(PROBLEM, reasoning_effort=effort).think2["usage"]["calls"] for effort in efforts]
    assert calls == sorted(calls)
    assert calls[0] == 1 < calls[3] < calls[-1]


def test_models(proxy):
    assert {"think2", "think2/brown", "think2/dual:cot", "scripted"} <= {model.id for model in proxy.sdk.models.list()}
    assert proxy.sdk.models.retrieve("think2/vote").id == "think2/vote"
    assert proxy.reply(model="scripted").think2["trace"]["strategy"] == "auto"
    with pytest.raises(openai.NotFoundError, match="Did you mean 'think2/brown'"):
        proxy.chat(model="think2/browm")


def test_embeddings_pass_through(proxy, server):
    data = [{"object": "embedding", "index": 0, "embedding": [0.5]}]
    usage = {"prompt_tokens": 1, "total_tokens": 1}
    server.script(Fail(200, {"object": "list", "model": "e", "data": data, "usage": usage}))
    assert proxy.sdk.embeddings.create(model="e", input="hi", encoding_format="float").data[0].embedding == [0.5]
    assert server.requests == [{"model": "e", "input": "hi", "encoding_format": "float"}]
