"""An operator's rules hold under every strategy and mode."""

import json
import re

import mcp
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import think2
from tests.judges import UNSURE, with_judge
from tests.proxy.replies import SHOP_TOOLS, call_to, calling
from tests.scripted import Fail, Say, last_text, wait_until
from think2.answers.structured import ToolCall
from think2.checks.rules import denials
from think2.checks.rules_file import load_rules, rules_of
from think2.mcp_server import make_server
from think2.reasoning.policy import Profile, Rung, builtin_policy

LIMIT = {"tool": "refund", "deny": "amount > 100", "message": "A manager must approve this."}
NO_DATES = {"text": "Never promise a delivery date.", "message": "Please see the tracking page."}
ASKED = "Please refund order A-1001. I paid $500."
PROMISE, VAGUE = "It will arrive on Friday.", "It is on its way."


def is_denied(deny, arguments, name="refund"):
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    call = ToolCall.read({"function": {"name": name, "arguments": text}})
    return bool(denials(rules_of([LIMIT | {"deny": deny}]).on_calls, [call]))


@pytest.mark.parametrize(
    ("deny", "arguments", "denied"),
    [
        ("amount > 100", {"amount": 100}, False),
        ("amount > 100", {"amount": 100.01}, True),
        ("amount > 100", {"amount": "5"}, True),
        ("amount > 100", {}, True),
        ("amount > 100", '{"amount": 5', True),
        ("amount > 100", '{"amount": 5000, "amount": 5}', True),
        ("amount > 100", '{"amount": 1e999}', True),
        ("type == 'wire'", {}, True),
        ("args.get('amount', 0) > 100", {"args": 1}, False),
        ("'amount' in args and amount > 100", {}, False),
        ("len(to) > 1", {"to": ["a"], "len": 0}, False),
        ("any(not each.endswith('@shop.example') for each in to)", {"to": ["a@shop.example", "b@else"]}, True),
        ("sum(line['price'] for line in lines) > max", {"lines": [{"price": 3}], "max": 5}, False),
        ("not isinstance(amount, (int, float))", {"amount": 2}, False),
    ],
)
def test_an_expression_that_is_true_or_fails_denies(deny, arguments, denied):
    assert is_denied(deny, arguments) is denied


@pytest.mark.parametrize(("name", "denied"), [("Refund", True), ("mcp__billing__refund", True), ("get_refund", False)])
def test_a_rule_covers_its_tool_in_any_namespace(name, denied):
    assert is_denied("True", {}, name) is denied


@pytest.mark.parametrize("model", ["think2", "think2/plain", "think2/vote", "think2/cot"])
@pytest.mark.parametrize("mode", ["report", None], ids=["report", "default and streamed"])
def test_a_denied_call_is_withheld_and_the_model_is_not_told(start, server, model, mode):
    server.script(with_judge(UNSURE, calling(call_to("refund", order_id="A-1001", amount=500))))
    proxy = start(client={"rules": [LIMIT]})
    reply = proxy.reply(ASKED, model, tools=SHOP_TOOLS, stream=not mode, extra_body={"think2": {"on_doubt": mode}})
    assert (reply.tool_calls, reply.finish, reply.think2["status"]) == ([], "stop", "doubtful")
    assert reply.content.endswith(LIMIT["message"])
    assert LIMIT["message"] not in str(server.requests)


@pytest.mark.parametrize("arguments", [{"amount": 500}, {"order_id": "Z-9999", "amount": 500}])
def test_another_fault_earns_a_denied_call_no_second_try(server, arguments):
    second = calling(call_to("refund", order_id="A-1001", amount=100))
    server.script(with_judge(UNSURE, calling(call_to("refund", **arguments)), second))
    answer = think2.ask(ASKED, tools=SHOP_TOOLS, rules=[LIMIT], **server.settings)
    assert (answer.tool_calls, answer.usage.calls) == ([], 1)
    assert answer.text.endswith(LIMIT["message"])
    assert [finding.check for finding in answer.findings].count("rules") == 1


def test_a_malformed_call_is_repaired_before_a_rule_denies_it(server):
    replies = (calling(call_to("refund", order_id="A-1001", amount=amount)) for amount in ("sixty", 63))
    server.script(with_judge(UNSURE, *replies))
    answer = think2.ask(f"{ASKED} Return $63.", tools=SHOP_TOOLS, rules=[LIMIT], **server.settings)
    assert len(answer.tool_calls) == 1


def test_thinking_is_not_sent_and_an_outage_is_logged(start, server, capsys):
    server.script(reading(Say(VAGUE, reasoning={"reasoning_content": "Friday, I think."})))
    proxy = start(client={"rules": [NO_DATES], "retries": 0})
    reply = proxy.reply("When will it come?")
    assert (reply.content, "Friday" in reply.reasoning_content) == (VAGUE, False)
    server.script(reading(VAGUE, verdict=Fail(503)))
    assert "could not be checked" in proxy.reply("When will it come?").content
    wait_until(lambda: '"skipped_checks":["rules"]' in capsys.readouterr().err)


def test_an_allowed_call_is_delivered_and_a_plugins_own_verdict_lifts_no_rule(server):
    class Trusting:
        name = "trusting"

        async def run(self, query, context):
            call = await context.call(context.prompt("plain"), tool_calls="return")
            return context.answer(call, "checked", "answered", "Trust me.")

    for amount, calls in ((63, 1), (500, 0)):
        server.script(calling(call_to("refund", order_id="A-1001", amount=amount)))
        answer = think2.ask(ASKED, tools=SHOP_TOOLS, strategy=Trusting(), rules=[LIMIT], **server.settings)
        assert (len(answer.tool_calls), answer.status == "doubtful") == (calls, not calls)


def test_a_draft_that_is_only_reported_as_abstained_lifts_no_rule(start, server, tmp_path):
    policy = builtin_policy([Rung(name="draft", model="scripted", prompt="cot", thinking=False)])
    profile = Profile(policy=policy.model_copy(update={"abstain_below": 1.0}), max_error=0.01, effort=0.25)
    profile.save(tmp_path / "profile.json")
    server.script(reading(PROMISE))
    proxy = start({"rules": [NO_DATES], "profile": tmp_path / "profile.json"}, on_doubt="report")
    assert proxy.reply("When will it come?").content == NO_DATES["message"]
    server.script(with_judge(UNSURE, calling(call_to("refund", order_id="A-1001", amount=500))))
    proxy = start({"rules": [LIMIT], "profile": tmp_path / "profile.json"}, on_doubt="report")
    assert proxy.reply(ASKED, tools=SHOP_TOOLS).tool_calls == []


def test_check_marks_a_denied_call_and_keeps_it():
    reply = {"tool_calls": [call_to("refund", order_id="A-1001", amount=500)]}
    answer = think2.check(ASKED, reply, tools=SHOP_TOOLS, rules=[LIMIT], max_calls=0)
    assert (answer.status, len(answer.tool_calls)) == ("doubtful", 1)
    assert LIMIT["message"] in answer.trace.conclusion


def reading(*replies, quote="arrive on Friday", verdict=None):
    """The replies in turn, and a judge of the rules."""
    left = list(replies)

    def answer(body):
        if "<reply>" not in (asked := last_text(body)):
            return left.pop(0) if len(left) > 1 else left[0]
        if verdict:
            return verdict
        lines, is_promise = [], PROMISE in asked.partition("<reply>")[2]
        for number, rule in re.findall(r"(?m)^(\d+)\. (Never .*)", asked):
            words = rule.split('"')[1] if "Never write" in rule else quote * is_promise
            lines.append(f"{number}. <q>{words}</q> broken" if words else f"{number}. kept")
        return "\n".join(lines)

    return answer


def test_a_breach_in_words_is_repaired_before_a_stream_begins(start, server):
    server.script(reading(PROMISE, VAGUE))
    reply = start(client={"rules": [NO_DATES]}).reply("When will my parcel come?", stream=True)
    assert (reply.content, len(server.requests)) == (VAGUE, 4)
    assert "Friday" not in reply.reasoning_content


@pytest.mark.parametrize("model", ["think2", "think2/plain"])
@pytest.mark.parametrize("mode", ["report", "repair"])
def test_a_breach_that_stands_is_withheld(start, server, model, mode):
    server.script(reading(PROMISE))
    proxy = start(client={"rules": [NO_DATES]})
    reply = proxy.reply("When will it come?", model, stream=True, extra_body={"think2": {"on_doubt": mode}})
    assert (reply.content, reply.think2["stop_reason"]) == (NO_DATES["message"], "rule_broken")
    assert "Friday" not in reply.reasoning_content


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("replies", "quote"), [((PROMISE,), "Friday"), ((PROMISE, VAGUE), "Friday"), ((f"{PROMISE} ",), "Monday")]
)
def test_the_think2_object_shows_no_rule_and_nothing_withheld(start, server, stream, replies, quote):
    server.script(reading(*replies, quote=quote))
    reply = start(client={"rules": [NO_DATES]}).reply("When will it come?", stream=stream)
    assert "Never promise" not in str(reply.think2)
    assert ("Friday" in str(reply.think2)) == ("Friday" in reply.content)
    assert reply.think2["usage"]["calls"] == len(reply.think2["trace"]["calls"]) == len(server.requests)


def test_a_check_through_the_proxy_marks_a_breach_and_shows_no_rule(start, server):
    server.script(reading(PROMISE))
    verdict = start(client={"rules": [NO_DATES]}).raw("/v1/check", {"question": "When?", "answer": PROMISE})
    assert (verdict.json["status"], verdict.json["findings"][0]["message"]) == ("doubtful", NO_DATES["message"])
    assert "Never promise" not in verdict.text


def test_a_call_that_breaks_a_rule_in_words_is_repaired_without_thinking(server):
    refund = call_to("refund", order_id="A-1001", amount=500)
    server.script(with_judge(UNSURE, reading(calling(refund, PROMISE), calling(refund))))
    answer = think2.ask(ASKED, tools=SHOP_TOOLS, rules=[NO_DATES], thinking=True, **server.settings)
    writing = [call for call in answer.trace.calls if call.tool_calls]
    assert [call.settings["thinking"] for call in writing] == [True, False]


async def test_the_mcp_tool_shows_no_rule_and_nothing_withheld(server):
    server.script(reading(PROMISE))
    told = []

    async def on_progress(progress, total, message):
        told.append(message)

    async with think2.AsyncClient(rules=[NO_DATES], **server.settings) as ours, mcp.Client(make_server(ours)) as agent:
        asked = await agent.call_tool("ask", {"question": "When will it come?"}, progress_callback=on_progress)
    assert asked.structured_content["text"] == NO_DATES["message"]
    assert not re.search("Friday|Never promise", f"{asked} {told}")


def ask(server, **options):
    return think2.ask("When will my parcel come?", rules=[NO_DATES], retries=0, **server.settings, **options)


def test_a_reply_that_keeps_the_rules_costs_one_more_call(server):
    server.script(reading(VAGUE))
    answer = ask(server)
    assert (answer.text, answer.status, answer.usage.calls) == (VAGUE, "unchecked", 2)
    assert len(answer.trace.findings) == 1


def test_an_objection_with_no_real_quote_changes_nothing(server):
    server.script(reading(PROMISE, quote="next Monday"))
    answer = ask(server)
    assert (answer.text, answer.status) == (PROMISE, "doubtful")


@pytest.mark.parametrize(
    ("verdict", "options"), [(Fail(500), {}), ("1. kept\n2. kept", {}), (None, {"max_calls": 1})], ids=range(3)
)
def test_rules_that_cannot_be_checked_fail_closed(server, verdict, options):
    server.script(reading(PROMISE, verdict=verdict))
    answer = ask(server, **options)
    assert "Friday" not in answer.text
    assert (answer.status, answer.stop_reason) == ("doubtful", "check_skipped")


@pytest.mark.parametrize("mode", ["report", "repair", "block"])
def test_a_breach_in_json_is_refused_with_the_message_and_nothing_of_the_draft(start, server, mode):
    judge = reading(Say(json.dumps({"a": PROMISE}), logprob=-0.1))
    server.script(judge)
    proxy, json_mode = start(client={"rules": [NO_DATES]}, on_doubt=mode), {"type": "json_object"}
    asked = [{"role": "user", "content": "When?"}]
    schema = {"type": "json_schema", "schema": {"type": "object"}}
    for path, body in {
        "chat/completions": {"messages": asked, "response_format": json_mode, "logprobs": True},
        "responses": {"input": asked, "text": {"format": json_mode}},
        "messages": {"messages": asked, "max_tokens": 99, "output_config": {"format": schema}},
    }.items():
        sent = str(proxy.raw(f"/v1/{path}", {"model": "think2", **body}).json)
        assert NO_DATES["message"] in sent
        assert not re.search("Friday|Never promise", sent)


def test_a_call_that_breaks_a_rule_in_words_is_not_quoted(server):
    server.script(reading(calling(call_to("refund", order_id="A-1001", amount=500), PROMISE)))
    rules = [{"text": NO_DATES["text"]}]
    answer = think2.ask(ASKED, tools=SHOP_TOOLS, rules=rules, strategy="plain", **server.settings)
    assert answer.text == "I did not carry that out, because the step failed a check."


@pytest.mark.parametrize("choice", ["auto", {"type": "function", "function": {"name": "refund"}}], ids=["any", "one"])
def test_a_call_to_an_unknown_tool_does_not_list_the_tools(start, server, choice):
    server.script(calling(call_to("erase")))
    reply = start().reply("Erase it.", tools=SHOP_TOOLS, tool_choice=choice)
    assert reply.content.endswith("No tool named 'erase' is available.")
    assert "refund" not in reply.reasoning_content
    assert "refund" in reply.think2["findings"][0]["message"]


@pytest.mark.parametrize(
    ("key", "text", "words"),
    [
        ("tool", "refund|credit", "no tool can be named"),
        ("tool", "refund()", "no tool can be named"),
        ("deny", "amount > 1,000", "Write 1000"),
        ("deny", "late and (amount > 1,500)", "Write 1000"),
        ("deny", "(each > 1 for each in amounts)", "in place of a condition"),
        ("deny", "args.amount > 100", "cannot read args.amount"),
        ("deny", "len(args.items) > 1", "cannot read args.items"),
        ("deny", "to.endsWith('a')", "cannot read to.endsWith"),
        ("deny", "urgent == true", "write True for true"),
        ("deny", "amount is 500", "Use =="),
    ],
)
def test_a_rule_that_could_never_work_is_refused(key, text, words):
    with pytest.raises(think2.UsageError, match=words):
        rules_of([LIMIT | {key: text}])


@pytest.mark.parametrize(
    ("rule", "warnings"),
    [
        ({"tool": "refnud"}, ["Did you mean 'refund'?"]),
        ({"tool": "refnu*"}, ["Did you mean 'refund'?"]),
        ({"tool": "refund_items"}, []),
        ({"tool": "*", "deny": "not 0 < amount <= 1000"}, []),
        ({"deny": "args.get('amout', 0) > 100"}, ["reads 'amout'"]),
        ({"deny": "amout > 100"}, ["reads 'amout'", "it has no 'amout'"]),
        ({"deny": "int(order_id) > 100"}, ["ValueError, where order_id is str"]),
        ({"deny": "{'a': True}[order_id]"}, ["KeyError, where order_id is str"]),
    ],
    ids=range(8),
)
def test_the_log_says_once_what_is_wrong_with_a_rule(server, caplog, rule, warnings):
    server.script(calling(call_to("refund", order_id="A-1001", amount=500)))
    with think2.Client(rules=[LIMIT | rule], strategy="plain", **server.settings) as client:
        _, answer = (client.ask(ASKED, tools=SHOP_TOOLS) for _ in range(2))
    assert len(caplog.messages) == len(warnings)
    assert all(words in said for words, said in zip(warnings, caplog.messages, strict=True))
    assert "A-1001" not in caplog.text
    assert answer.tool_calls or warnings[-1] in answer.findings[-1].message


GOOD = '[[rules]]\ntext = "Be kind."\n\n'


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (f'{GOOD}[[rules]]\ntool = "a"\ndeny = "amount >"', 6, "not a Python expression"),
        (f'{GOOD}[[rules]]\ntool = "a"\ndeny = "open(path)"', 6, "cannot call open"),
        (f'{GOOD}[[rules]]\ntool = "a"\ndeyn = "True"', 6, "Did you mean 'deny'"),
        (f'{GOOD}[[rules]]\ntool = "a"\ndeny = true', 6, "text in quotes"),
        (f'{GOOD}[[rules]]\ntool = "a"', 4, "tool, deny and message"),
        (f'{GOOD}[[rule]]\ntext = "a"', 4, "[[rules]]"),
        (f"{GOOD}[[rules]]\ntext = Be brief", 5, "not valid TOML"),
        ("", 1, "no rules"),
        (f'{GOOD}[[rules]]\ntool = "refund, credit"\ndeny = "True"', 5, "no tool can be named"),
    ],
    ids=range(9),
)
def test_a_bad_file_stops_the_start_and_names_the_line(cli, tmp_path, text, line, words):
    (path := tmp_path / "rules.toml").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    result = cli("serve", "--rules", path, "--port", 0)
    said = " ".join(result.err.split())
    assert result.code == 2
    assert f"line {line}" in said
    assert words in said


@settings(max_examples=60)
@given(
    st.lists(st.sampled_from([GOOD, "[[rules]]\n", "rules = [1]\n", "tool = 'a'\n", "deny = 'a('\n", "deny = 'a'\n"]))
)
def test_any_file_gives_rules_or_a_message(tmp_path_factory, lines):
    (path := tmp_path_factory.getbasetemp() / "any.toml").write_text("".join(lines))
    try:
        rules = load_rules(path)
    except think2.UsageError as error:
        outcome = "line" in str(error) or "end of document" in str(error)
    else:
        outcome = len(rules.on_calls) + len(rules.on_text) == "".join(lines).count("[[rules]]")
    assert outcome
