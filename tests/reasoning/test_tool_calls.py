"""Tool calls under the checks that need no judge, and under agreement."""

import json

import pytest

import think2
from tests.judges import UNSURE, with_judge
from tests.proxy.replies import REFUND, SHOP_TOOLS, TOOLS, call_to, calling

RIGHT = call_to("refund", order_id="A-1001", amount=63)
FAULTY = {
    "no tool named 'delete_account'": call_to("delete_account", order_id="A-1001"),
    "'lots' is not of type": call_to("refund", order_id="A-1001", amount="lots"),
    "not valid JSON": call_to("refund", '{"order_id": "A-10'),
    "'amount' is a required": call_to("refund", order_id="A-1001"),
    "no argument 'force'": call_to("refund", order_id="A-1001", amount=63, force=True),
    '"B-7734" is not in the conversation': call_to("refund", order_id="B-7734", amount=63),
    "amount 1001 is not in the conversation": call_to("refund", order_id="A-1001", amount=1001),
    "amount 36 is not in the conversation": call_to("refund", order_id="A-1001", amount=36),
}


def script(server, *replies):
    server.script(with_judge(UNSURE, *replies))


def ask(server, question=REFUND, **options):
    return think2.ask(question, tools=SHOP_TOOLS, **server.settings, **options)


def replies_made(answer):
    return sum(call.purpose.split()[0] not in ("judge", "sort") for call in answer.trace.calls)


def check(*calls, question=REFUND, tools=SHOP_TOOLS):
    return think2.check(question, {"role": "assistant", "tool_calls": list(calls)}, tools=tools, max_calls=0)


def test_a_call_that_nothing_confirms_is_delivered_unchecked(server):
    script(server, calling(RIGHT))
    answer = ask(server)
    assert (answer.tool_calls, answer.status, replies_made(answer)) == ([RIGHT], "unchecked", 1)


@pytest.mark.parametrize("fault", FAULTY)
def test_a_faulty_call_is_found_and_repaired(server, fault):
    verdict = check(RIGHT, FAULTY[fault])
    assert verdict.status == "doubtful"
    assert fault in verdict.trace.conclusion
    assert verdict.confidence < 0.5 < check(RIGHT).confidence

    script(server, calling(FAULTY[fault]), calling(RIGHT))
    answer = ask(server)
    assert (answer.tool_calls, answer.status, replies_made(answer)) == ([RIGHT], "unchecked", 2)
    *_, made, told = answer.trace.calls[answer.trace.answer_call].messages
    assert told["tool_call_id"] == made["tool_calls"][0]["id"]
    assert fault in told["content"]
    assert isinstance(json.loads(made["tool_calls"][0]["function"]["arguments"]), dict)


@pytest.mark.parametrize(("fault", "calls"), [("amount 36 is not in the conversation", 2), ("not valid JSON", 4)])
def test_a_model_that_insists_is_not_paid_for_ever(server, fault, calls):
    script(server, calling(FAULTY[fault]))
    answer = ask(server)
    assert (answer.status, replies_made(answer)) == ("doubtful", calls)
    assert replies_made(ask(server, effort="high")) <= 3 * calls


@pytest.mark.parametrize("question", ["Refund my order, please.", "Can you refund my order?"])
def test_a_repair_may_ask_for_what_it_lacks(server, question):
    script(server, calling(RIGHT), "Of course. Which order is it, and how much did you pay for it?")
    answer = ask(server, question)
    assert (answer.tool_calls, answer.status, replies_made(answer)) == ([], "unchecked", 2)
    assert answer.text.startswith("Of course")
    assert "A faulty call was withheld" in answer.trace.conclusion


def test_a_repair_does_not_pass_on_what_it_was_told(server):
    def echo(body):
        _, *faults, _, request = body["messages"][-1]["content"].splitlines()
        return "\n".join(["Which order is it?", "", *faults, request.partition(". ")[2]])

    script(server, calling(RIGHT), echo)
    assert ask(server, "Refund my order, please.").text == "Which order is it?"


def test_values_come_from_results_but_not_from_the_models_own_earlier_calls():
    def after(result):
        looked_up = {"role": "assistant", "tool_calls": [call_to("refund", order_id="A-1001", amount=63)]}
        return [
            {"role": "user", "content": "Refund my last order."},
            looked_up,
            {"role": "tool", "tool_call_id": "call_1", "content": result},
        ]

    assert check(RIGHT, question=after('{"id": "A-1001", "paid": 63.0}')).status == "unchecked"
    assert check(RIGHT, question=after("Try again later.")).status == "doubtful"


def test_without_tools_the_values_are_still_traced():
    assert check(RIGHT, tools=None).status == "unchecked"
    assert check(call_to("refund", order_id="B-7734"), tools=None).status == "doubtful"


def test_at_high_effort_samples_must_agree(server):
    other = call_to("refund", order_id="A-1001", amount=5)
    script(server, calling(other), calling(RIGHT))
    answer = ask(server, f"{REFUND} The $5 for shipping is not to be refunded.", effort="high")
    assert answer.tool_calls == [RIGHT]
    [split] = [f for f in answer.findings if f.check == "agreement" and not f.passed]
    assert split.path == "$.amount"
    assert "1 gives 5" in split.message


def test_a_vote_does_not_confirm_a_made_up_name_or_price(server):
    options = {"strategy": "vote"}
    server.script(calling(RIGHT, "Refunding $63."))
    assert ask(server, **options).status == "checked"
    server.script(calling(RIGHT, "Refunding $999."))
    assert ask(server, **options).status == "unchecked"
    for city, status in (("Oslo", "checked"), ("Paris", "unchecked")):
        server.script(calling(call_to("weather", city=city)))
        assert think2.ask("Get the weather in Oslo.", tools=TOOLS, **server.settings, **options).status == status


def test_a_payment_is_not_made_twice():
    assert "is made twice" in check(RIGHT, RIGHT).trace.conclusion
    look_up = call_to("weather", city="Oslo")
    assert check(look_up, look_up, question="Get the weather in Oslo.", tools=TOOLS).status == "unchecked"
    history = [{"role": "user", "content": REFUND}, {"role": "assistant", "tool_calls": [RIGHT]}]
    again = check(RIGHT, question=[*history, {"role": "tool", "tool_call_id": "call_1", "content": "Done."}])
    assert (again.status, "was made before" in again.findings[-1].message) == ("unchecked", True)


def test_a_call_that_is_written_as_text_is_repaired(server):
    server.script('<tool_call>\n{"name": "refund", "arguments": {}}\n</tool_call>', calling(RIGHT))
    assert ask(server).tool_calls == [RIGHT]


def test_a_users_check_sees_the_call(server):
    def small_refunds_only(value, text):
        return "A refund over 50 needs approval." if '"amount": 63' in value else None

    server.script(calling(RIGHT), "That needs a manager's approval.")
    assert ask(server, checks=small_refunds_only).tool_calls == []
    server.script(calling(RIGHT))
    assert ask(server, checks=small_refunds_only, strategy="plain").status == "doubtful"


def test_vote_returns_the_majority_and_tells_of_the_split(server):
    respelled = call_to("refund", '{"amount": 63.0, "order_id": "A-1001"}')
    server.script(calling(call_to("refund", order_id="A-1001", amount=36)), calling(respelled), calling(RIGHT))
    answer = ask(server, strategy="vote", samples=5)
    assert json.loads(answer.tool_calls[0]["function"]["arguments"])["amount"] == 63
    assert (answer.status, answer.confidence, answer.usage.calls) == ("checked", 0.8, 5)
    assert "4 of 5" in answer.trace.conclusion
    assert "1 gives 36" in answer.trace.conclusion


def test_vote_counts_replies_that_call_nothing_and_doubts_a_faulty_majority(server):
    server.script(calling(RIGHT), "Which card?", "To which card?")
    assert ask(server, strategy="vote", samples=3).tool_calls == []
    server.script(calling(FAULTY["no tool named 'delete_account'"]))
    assert ask(server, strategy="vote", samples=3).status == "doubtful"
