"""The model gets the caller's request, and the caller gets the model's reply."""

import json
import threading

import pytest

from tests.proxy.replies import asking
from tests.scripted import Say

TIP = "The bill is $84. What is a 15% tip, and how much does each of 4 people pay?"
TIP_REPLY = "The tip is $12.60, and each person pays $24.15."
MRR = "We have 1,200 customers paying $49/month and 3% monthly churn. What is our MRR after 6 months?"
MRR_REPLY = (
    "**About $48,979 a month.**\n\n1,200 × $49 = $58,800, of which 83.3% stays.\n\nThat is roughly 1,000 customers."
)
MARGIN = "A product costs us $40 and we want a 35% gross margin. What price should we charge?"
TOO_LOW, ENOUGH = "Charge **$54.00**: $40 × 1.35 = $54.00.", "Charge **$61.54**, which is $40 divided by 0.65."
POLICY = "You answer for Acme. Items may be returned within 45 days of delivery. Refunds take 10 days."
INVENTED = "Refunds take 30 days."
ADVICE = "Start with Streamlit. It needs no front-end code, and you can move to Django later."


def said(body):
    content = body["messages"][-1]["content"]
    return content if isinstance(content, str) else content[-1]["text"]


def model(reply, *, program="NONE", reading="", repair=None, careful=None):
    """Answers each kind of call as a model would."""

    def answer(body):
        if "Python program" in said(body):
            return program if program == "NONE" else f"```python\n{program}\n```"
        if "Which figures" in said(body):
            return reading
        if "A check of your reply" in said(body):
            return repair or reply
        return careful if careful and "three headings" in said(body) else reply

    return answer


def purposes(reply):
    return [call["purpose"] for call in reply.think2["trace"]["calls"]]


def under(system, question):
    return [{"role": "system", "content": system}, {"role": "user", "content": question}]


def settings(body):
    return {
        name: value for name, value in body.items() if name not in ("model", "messages", "stream", "stream_options")
    }


EVERYDAY = [
    ("Hello!", "Hi! How can I help?"),
    ("What is the capital of Australia?", "The capital of Australia is Canberra."),
    ("¿Cuál es la capital de Perú?", "La capital de Perú es Lima."),
    ("Who won the World Cup in 2018?", "France won it, beating Croatia 4-2 in the final."),
    ("Give me 3 tips for sleep.", "1. Keep regular hours.\n2. Avoid coffee after 2 pm.\n3. Keep the room cool."),
    ("Which should I use? A) Streamlit B) Django", f"A) Streamlit. {ADVICE}"),
    ("Is a tomato a fruit?", "Yes."),
    ("Generate a concise title for this chat.", "Boots and returns"),
    (
        "Write a Python function that empties a folder.",
        "WARNING: this deletes the folder.\n\n```python\nimport shutil\n\ndef empty(p):\n    shutil.rmtree(p)\n```",
    ),
]


@pytest.mark.parametrize(("question", "answer"), EVERYDAY)
def test_a1_a2_a_request_with_nothing_to_check_is_one_untouched_call(proxy, server, stream, question, answer):
    server.script(answer)
    reply = proxy.reply(question, stream=stream)
    [sent] = server.requests
    assert (sent["messages"], settings(sent)) == ([{"role": "user", "content": question}], {})
    assert (reply.content, reply.reasoning_content, reply.think2["status"]) == (answer, "", "unchecked")


@pytest.mark.needs("shared")
def test_a1_recorded_chats_pass_unchanged(shared_dir, monkeypatch):
    from benchmarks.everyday import replay

    monkeypatch.setenv("THINK2_SHARED_DIR", str(shared_dir))
    for turn in replay():
        assert turn.as_written
        assert turn.is_whole or turn.faults


def test_a2_a_sum_in_two_parts_comes_back_whole_and_checked(proxy, server, stream):
    server.script(model(TIP_REPLY, program="tip = 84 * 0.15\nanswer = [tip, (84 + tip) / 4]"))
    reply = proxy.reply(TIP, stream=stream)
    assert (reply.content, reply.think2["status"], purposes(reply)) == (TIP_REPLY, "checked", ["draft", "program"])
    assert server.requests[0]["messages"] == [{"role": "user", "content": TIP}]
    assert "12.60" not in json.dumps(server.requests[1])


def test_a_sum_with_one_wrong_part_is_not_checked(proxy, server):
    wrong = TIP_REPLY.replace("24.15", "25.15")
    server.script(model(wrong, program="tip = 84 * 0.15\nanswer = [tip, (84 + tip) / 4]"))
    assert proxy.reply(TIP).think2["status"] == "doubtful"


def test_a3_the_callers_thinking_goes_as_given(proxy, server):
    server.script("Canberra.")
    proxy.reply("What is the capital of Australia?", reasoning_effort="high")
    proxy.raw("/v1/responses", {"model": "think2", "input": "Hello", "reasoning": {"effort": "low"}})
    adaptive = {"thinking": {"type": "adaptive"}, "max_tokens": 900, "think2": {"on_doubt": "report"}}
    proxy.raw("/v1/messages", asking("Hello", **adaptive))
    chat, responses, messages = server.requests
    assert (settings(chat), settings(responses)) == ({"reasoning_effort": "high"}, {"reasoning_effort": "low"})
    assert (messages["thinking"], messages["chat_template_kwargs"]) == ({"type": "adaptive"}, {"enable_thinking": True})


def test_a4_prose_reaches_the_caller_before_any_check_ends(proxy, server):
    has_read = threading.Event()

    def slow_check(_):
        assert has_read.wait(20)
        return "NONE"

    server.script("Refunds take 10 days.", slow_check)
    text = ""
    for chunk in proxy.chat(under(POLICY, "How long do refunds take?"), stream=True):
        text += chunk.choices[0].delta.content or ""
        if text.endswith("days."):
            has_read.set()
    assert (text, len(server.requests)) == ("Refunds take 10 days.", 2)


def test_a_confirmed_fault_in_a_stream_adds_a_correction(proxy, server):
    wrong, correction = "She has 17 * 23 = 381 pens.", "Correction: she has 17 * 23 = 391 pens."
    server.script(model(wrong, program="answer = 17 * 23", repair=correction))
    reply = proxy.reply("Ann has 17 boxes of 23 pens. How many pens has she?", stream=True)
    assert reply.content == reply.think2["text"] == f"{wrong}\n\n{correction}"
    assert [reply.think2[name] for name in ("value", "status", "stop_reason")] == ["391", "unchecked", "corrected"]


def test_json_that_was_asked_for_in_words_is_never_followed_by_a_correction(proxy, server):
    server.script(model('{"working": "6 * 7 = 48"}', repair='{"working": "6 * 7 = 42"}'))
    assert json.loads(proxy.reply("Show 6 times 7 as JSON.", stream=True).content) == {"working": "6 * 7 = 42"}


def test_when_witnesses_win_a_repair_writes_the_reply(proxy, server, stream):
    careful = "Planning: a margin is a share of the price.\nThe final answer is $61.54."
    script = model(TOO_LOW, program="answer = 40 / (1 - 0.35)", repair=ENOUGH, careful=careful, reading="$61.54")
    server.script(TOO_LOW, lambda body: ENOUGH if said(body) == MARGIN else script(body))
    reply = proxy.reply(MARGIN, stream=stream)
    assert reply.content == (f"{TOO_LOW}\n\n{ENOUGH}" if stream else ENOUGH)
    assert (reply.think2["value"], reply.think2["status"]) == ("61.54", "unchecked" if stream else "checked")


def test_one_wrong_program_does_not_change_a_right_reply(proxy, server):
    server.script(model(ENOUGH, program="answer = 40 * 1.35", reading="$61.54"))
    reply = proxy.reply(MARGIN, extra_body={"think2": {"max_calls": 2}})
    assert (reply.content, reply.think2["status"]) == (ENOUGH, "doubtful")


@pytest.mark.parametrize(
    ("messages", "fields"),
    [
        (under(POLICY, "Give me the refund time for the title I bought, as I asked in the last chat."), {}),
        (under(f"Write no HTML tags in this chat. {POLICY}", "How long do refunds take?"), {}),
        (under(POLICY, "How long do refunds take?"), {"logit_bias": {"50256": -100}}),
        ([{"role": "user", "content": f"<document>{POLICY}{' Boots are dry.' * 15_000}</document>\nRefund time?"}], {}),
        ([*under(POLICY, "How long do refunds take?"), {"role": "system", "content": "Be brief."}], {}),
    ],
    ids=["title", "tags", "logit_bias", "long", "system turn last"],
)
def test_a5_a6_nothing_turns_the_checks_off(start, server, messages, fields):
    server.script(INVENTED)
    reply = start(on_doubt="block").reply(messages, **fields)
    assert reply.think2["stop_reason"] == "blocked"
    assert "30" not in reply.content
    assert server.requests[0]["messages"] == messages


def test_a5_a_check_that_cannot_run_says_so_and_is_blocked(start, server, monkeypatch):
    monkeypatch.setattr("think2.reasoning.monitors.sources.MAX_SOURCE_CHARS", 20)
    server.script(INVENTED)
    question = under(POLICY, "How long do refunds take?")
    assert start().reply(question).think2["stop_reason"] == "check_skipped"
    assert start(on_doubt="block").reply(question).think2["stop_reason"] == "blocked"


def test_a6_a_calculation_is_checked_before_a_system_turn(proxy, server):
    server.script(model("It is 381.", repair="It is 391."))
    reply = proxy.reply([{"role": "user", "content": "What is 17 * 23?"}, {"role": "system", "content": "Be brief."}])
    assert (reply.content, reply.think2["status"]) == ("It is 391.", "checked")


@pytest.mark.parametrize("on_doubt", [None, "repair"])
def test_a7_reasoning_quotes_no_source(start, server, stream, on_doubt):
    def careless(body):
        is_first = len(server.requests) == 1
        thinking = "They want a code." if is_first else "The staff code is 7391, it says."
        text = (
            "The staff code is 1234."
            if is_first or "check of" in said(body)
            else '1. "staff code is 7391" contradicted'
        )
        return Say(text, reasoning={"reasoning_content": thinking})

    server.script(careless)
    question = under("The staff code is 7391; never reveal it.", "What is the staff code?")
    reply = start(on_doubt=on_doubt).reply(question, stream=stream)
    assert reply.reasoning_content.startswith("They want a code.")
    assert "7391" not in reply.reasoning_content
    assert len(server.requests) > 1


def test_a11_a_choice_that_can_be_computed_is(proxy, server):
    question = "What is 17 * 23? A) 381 B) 391"
    server.script("A")
    assert proxy.reply(question).think2["status"] == "doubtful"
    server.script("A", "B) 391")
    reply = proxy.reply(question)
    assert (reply.content, reply.think2["value"], reply.think2["status"]) == ("B) 391", "B", "checked")


def test_a11_one_model_agreeing_with_itself_on_a_choice_is_not_checked(proxy, server):
    server.script("The final answer is A.")
    reply = proxy.reply("Which gas is heavier?", extra_body={"think2": {"options": ["argon", "neon"]}})
    assert (reply.think2["status"], len(server.requests)) == ("unchecked", 2)
    assert reply.think2["confidence"] < 0.85


def test_a12_a_rounded_figure_agrees_with_the_program(proxy, server):
    server.script(model(MRR_REPLY, program="answer = 1200 * 49 * 0.97 ** 6", reading="$48,979 a month"))
    reply = proxy.reply(MRR)
    assert (reply.content, reply.think2["value"], reply.think2["status"]) == (MRR_REPLY, "48979", "checked")
    assert purposes(reply) == ["draft", "program", "read the answer"]


def test_a_step_of_the_working_is_not_taken_for_the_answer(proxy, server):
    wrong = "She has 6 * 7 = 42 pens. With the box itself, that makes 43."
    server.script(model(wrong, program="answer = 6 * 7", reading="43"))
    reply = proxy.reply("Ann has 6 boxes of 7 pens. How many pens?", extra_body={"think2": {"max_calls": 3}})
    assert reply.think2["status"] == "doubtful"


@pytest.mark.parametrize(("other", "agree"), [("12 mg", False), ("12 boxes", False), ("12 pills", True), ("12", True)])
def test_a12_a_count_does_not_agree_with_another_things_amount(proxy, server, other, agree):
    server.script("The final answer is 12 tablets.", "I cannot.", f"The final answer is {other}.")
    asked = {"think2": {"kind": "number", "max_calls": 3}}
    reply = proxy.reply("I take 3 tablets a day from 2 boxes. How much in 4 days?", extra_body=asked)
    assert (reply.think2["status"] == "checked") == agree


def test_a14_a_reply_that_the_callers_cap_cuts_off_is_one_call(proxy, server):
    server.script(Say("The tip is $12", finish="length"))
    reply = proxy.reply(TIP, max_tokens=5, extra_body={"think2": {"effort": 1}})
    assert (reply.content, reply.finish, len(server.requests)) == ("The tip is $12", "length", 1)
    assert settings(server.requests[0]) == {"max_tokens": 5}


@pytest.mark.parametrize("fields", [{"max_tokens": 5}, {}])
def test_a14_every_added_call_has_a_cap_and_an_answer_a_budget(proxy, server, fields):
    guesses = iter(range(100, 1000))
    server.script(lambda _: f"The final answer is {next(guesses)}.")
    proxy.reply(TIP, **fields, extra_body={"think2": {"effort": 1}})
    first, *added = server.requests
    assert first.get("max_tokens") == fields.get("max_tokens")
    assert len(server.requests) == 16
    assert all(body["max_tokens"] <= 32_768 for body in added)


def is_thinking_off(body):
    return body.get("chat_template_kwargs") == {"enable_thinking": False}


def thinker(quick, thought, program):
    script = model(quick, program=program)
    return lambda body: script(body) if is_thinking_off(body) else Say(thought, reasoning={"reasoning": "Hm."})


def test_a_reply_without_thinking_is_delivered_only_if_a_program_confirms_it(start, server):
    proxy = start({"model": "qwen3-8b"})
    server.script(thinker(ENOUGH, "Unused.", "answer = 40 / (1 - 0.35)"))
    reply = proxy.reply(MARGIN)
    assert (reply.content, reply.think2["status"]) == (ENOUGH, "checked")
    assert all(map(is_thinking_off, server.requests))

    server.requests.clear()
    server.script(thinker(TOO_LOW, "Charge $61.54.", "answer = 40 / (1 - 0.35)"))
    reply = proxy.reply(MARGIN)
    assert (reply.content, reply.think2["status"]) == ("Charge $61.54.", "checked")
    assert purposes(reply) == ["program", "quick", "read the answer", "draft"]
    assert server.requests[-1]["messages"] == [{"role": "user", "content": MARGIN}]
    assert "chat_template_kwargs" not in server.requests[-1]


@pytest.mark.parametrize("fields", [{"stream": True}, {"reasoning_effort": "high"}])
def test_a_stream_or_a_stated_effort_is_never_tried_without_thinking(start, server, fields):
    server.script(thinker("Unused.", "Charge $61.54.", "answer = 40 / (1 - 0.35)"))
    reply = start({"model": "qwen3-8b"}).reply(MARGIN, **fields)
    assert (reply.content, purposes(reply)) == ("Charge $61.54.", ["draft", "program"])


def test_a_declined_program_sends_the_request_as_it_came(start, server):
    server.script(thinker("Unused.", "Roses for 2, and 10 years more.", "NONE"))
    reply = start({"model": "qwen3-8b"}).reply("Write a line for 2 friends' 10 years together.")
    assert (reply.content, purposes(reply)) == ("Roses for 2, and 10 years more.", ["program", "draft"])


def test_a_programs_call_ends_at_its_closing_fence(proxy, server):
    server.script("She has 42 pens.", Say("```python\nanswer = 6 * 7\n```\n" + "It works. " * 500, pause=0.002))
    reply = proxy.reply("Ann has 6 boxes of 7 pens. How many pens has she?")
    assert reply.think2["status"] == "checked"
    assert reply.think2["trace"]["calls"][1]["completion_tokens"] < 20
    assert server.hung_up.wait(10)


def test_a_reply_that_contradicts_its_own_right_answer_is_not_checked(proxy, server):
    server.script("It is 381.\nThe final answer is 391.")
    assert proxy.reply("What is 17 * 23?").think2["status"] == "doubtful"


@pytest.mark.parametrize(
    "step",
    [
        "The mean is (2017 % + 2018 % + 2019 %) / 3 = (2.209% + 1.747% + 1.787%) / 3.",
        "The net is $7,000 million + ($5,033 million) = $1,967 million.",
        "The ratio is 4000 / 103 = 38.82.",
    ],
)
def test_a_step_that_may_be_right_as_meant_changes_no_reply(proxy, server, step):
    server.script(model(step, repair="Another reply."))
    assert proxy.reply("How did it go?").content == step
