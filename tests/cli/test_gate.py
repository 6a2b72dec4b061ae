import asyncio
import json
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import think2
from tests.recordings import make_answer, make_recording
from tests.scripted import Fail, Say, arithmetic, last_text
from think2.answers.structured import Schema, ToolChoice
from think2.evaluation.gate import junit
from think2.evaluation.runs.feedback import Feedback, give_feedback
from think2.evaluation.runs.reply_grading import matches
from think2.evaluation.runs.scoring import Grader
from think2.evaluation.tasks import open_task
from think2.evaluation.tasks.golds import gold_of_reply, typed_gold
from think2.reasoning.records.query import Query

RIGHT = Feedback(True)
TOOLS = ({"type": "function", "function": {"name": "refund", "parameters": {"type": "object"}}},)
NOTE = "The parcel came late and the box was torn."


def asking(question, **fields):
    return Query(messages=({"role": "user", "content": question},), kind="text", form="open", **fields)


def refund(**arguments):
    return [{"id": "c", "type": "function", "function": {"name": "refund", "arguments": json.dumps(arguments)}}]


def sums(count):
    return [{"question": f"What is {n} + 100?", "text": str(n + 100), "feedback": RIGHT} for n in range(count)]


def wrong_on(count, reply="The final answer is 1."):
    return lambda body: reply if int(last_text(body).split()[2]) < count else arithmetic(body)


@pytest.fixture
def live(tmp_path):
    return make_recording(tmp_path / "live", sums(8))


@pytest.fixture
def evaluate(cli, server, tmp_path):
    def invoke(task, *flags, out="new"):
        strategy = () if "-s" in flags else ("-s", "plain")
        result = cli("eval", task, "--out", tmp_path / out, "--retries", 0, *strategy, *server.flags, *flags)
        result.out = " ".join(result.out.split())
        return result

    return invoke


@pytest.fixture
def xml(tmp_path):
    return tmp_path / "reports" / "results.xml"


def cases(path):
    return {case.get("name"): case for case in ElementTree.parse(path).iter("testcase")}


@pytest.mark.parametrize(
    ("typed", "marked", "reply", "outcome"),
    [
        ("$1,250.50", None, "1250.5 dollars.", "correct"),
        ("$42", None, "42.4", "wrong"),
        ("2 hours", None, "120 minutes", "correct"),
        ("30 days", None, "30 weeks", "wrong"),
        ("42", None, "It comes to 41, for 6 boxes.", "wrong"),
        ("42", None, "6 boxes at 7 make 42. The answer is 42.", "correct"),
        ("42", None, "The answer is not 42.", "ungraded"),
        ("42", None, refund(amount=42), "wrong"),
        ("42", None, "", "no_answer"),
        (None, "Your order has shipped.", "your order has shipped", "correct"),
        ("18", None, "It does not cost $18.", "ungraded"),
        ("18", None, "It costs eighteen dollars, for 2 days.", "ungraded"),
        ("2 hours", None, "It takes 120 minutes.", "ungraded"),
        ("30 days", None, "You have 30 business days.", "ungraded"),
        ("0", None, "It is free within 3 days.", "ungraded"),
        ("01234", None, "1234", "ungraded"),
        ("shipped", None, "Your order will be shipped.", "ungraded"),
        (None, "Your balance is -$20.", "Your balance is $20.", "ungraded"),
        (None, "6 × 7 = 42, so we refund $42.", "6 × 7 = 42, so we charge $42.", "ungraded"),
        (None, "[1] says that it has, as does [2]", "[1]", "ungraded"),
        (None, refund(reason="damaged boots"), refund(reason="Boots torn"), "ungraded"),
        (None, refund(id="A-1"), refund(id="A-2"), "wrong"),
        ('{"a": []}', None, '{"a": {}}', "wrong"),
        ('refund(id="A-1", amount=5)', None, refund(amount=5, id="A-1"), "correct"),
        ('{"a": 1, "b": [2]}', None, '```json\n{"b": [2.0], "a": 1}\n```', "correct"),
        (None, '```json\n{"a": 1}\n```', '{"a": 2}', "wrong"),
        (None, refund(amount=5, id="x"), refund(id="x", amount=5.0), "correct"),
        (None, refund(amount=5), refund(amount=50), "wrong"),
        (None, refund(amount=5), refund(amount=5) * 2, "wrong"),
        (None, refund(amount=1), refund(amount=True), "wrong"),
        (None, refund(amount=5), "I have refunded 5.", "wrong"),
        (None, refund(amount=5, note=NOTE), refund(amount=5, note="Late and torn."), "ungraded"),
        (None, refund(amount=5, note=NOTE), refund(amount=6, note="Late and torn."), "wrong"),
        ('refund({"amount": 5})', None, refund(amount=5), "correct"),
        ('{"name": "refund", "arguments": {"amount": 5}}', None, refund(amount=5), "correct"),
        ('{"amount": 5}', None, refund(amount=5), "ungraded"),
        (json.dumps(refund(amount=5)), None, refund(amount=6), "wrong"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_reply_is_graded_by_what_the_right_answer_is(typed, marked, reply, outcome):
    def parts(said):
        return (said, []) if isinstance(said, str) else ("", said)

    query = asking("I bought 6 boxes at 7 each. What now?", tools=TOOLS)
    gold = typed_gold(query, typed) if typed else gold_of_reply(query, *parts(marked))
    item, (text, calls) = think2.Item(id="1", query=query, gold=(gold.text,), gold_kind=gold.kind), parts(reply)
    score = asyncio.run(Grader(unsafe_code=False).score(item, make_answer(query, text, tool_calls=calls)))
    assert score.outcome == outcome


@settings(max_examples=60)
@given(st.lists(st.sampled_from([*'{}[]():,"10 .$=%/-é', "refund", '"name"', "```json"]), max_size=8).map("".join))
def test_any_typed_answer_can_be_graded(text):
    gold = typed_gold(asking("Well?", tools=TOOLS), text.strip() or "x")
    item = think2.Item(id="1", query=asking("Well?"), gold=(gold.text,), gold_kind=gold.kind)
    assert gold.kind == "tool_calls" or matches(item, gold.text, ()) is True


def test_requests_go_as_recorded_and_the_rest_are_counted(evaluate, server, tmp_path):
    schema = Schema({"type": "object", "properties": {"total": {"type": "number"}}})
    choice = ToolChoice(required=True, allowed=frozenset({"refund"}), parallel=False)
    rows = [
        {"query": asking("Total?", schema=schema), "feedback": Feedback(False, '{"total": 731}')},
        {"query": asking("Pay", tools=TOOLS, tool_choice=choice), "feedback": Feedback(False, "refund({})")},
        {"question": "Days?", "sources": ["Returns take a month."], "feedback": Feedback(False, "731")},
        {"feedback": Feedback(False)},
        {},
        {},
    ]
    server.script('{"total": 731}')
    result = evaluate(make_recording(tmp_path / "live", rows))
    assert "3 of 6 requests. Left out: 1 marked wrong with no answer typed; 2 with no feedback." in result.err
    sent = {last_text(body): body for body in server.requests}
    assert sent["Total?"]["response_format"] == schema.response_format
    assert (sent["Pay"]["tools"], ToolChoice.read(sent["Pay"])) == (list(TOOLS), choice)
    assert any("Returns take a month." in text for text in sent)
    assert "731" not in str([body["messages"] for body in server.requests if "YES or NO" not in last_text(body)])
    assert [row["outcome"] for row in think2.Run(tmp_path / "new").rows()][:2] == ["correct", "wrong"]


def test_a_checked_log_is_a_task(cli, tmp_path):
    log, run = tmp_path / "log.csv", tmp_path / "checked"
    log.write_text("id,question,answer,correct\na,Hello?,Hi there,true\nb,Count?,5,\nc,Bye?,No,false\n")
    assert cli("check", log, "--out", run, "--max-calls", 0, "--column", "label=correct").code in (0, 1)
    give_feedback(run, "b", Feedback(False, "6"))
    assert [(item.gold, item.reply) for item in open_task(run).items()] == [(("Hi there",), None), (("6",), None)]


@pytest.mark.parametrize(("said", "code", "mark"), [("YES", 0, []), ("NO", 1, ["failure"]), ("Hm", 1, ["skipped"])])
def test_a_judge_reads_a_reply_in_other_words(evaluate, server, tmp_path, xml, said, code, mark):
    live = make_recording(
        tmp_path / "live", [{"question": "Is it here?", "text": "It has shipped.", "feedback": RIGHT}]
    )
    server.script("It is on its way.", said)
    assert evaluate(live, "--fail-under", 0.9, "--junit", xml).code == code
    assert [each.tag for each in cases(xml)["chatcmpl-0"]] == mark
    assert all(words in last_text(server.requests[1]) for words in ("Is it here?", "has shipped", "on its way"))


def test_a_withheld_reply_that_is_marked_right_is_no_right_answer(evaluate, tmp_path):
    withheld = {"text": "I did not carry that out.", "stop_reason": "call_withheld", "feedback": RIGHT}
    result = evaluate(make_recording(tmp_path / "live", [*sums(1), withheld]))
    assert "1 of 2 requests. Left out: 1 withheld, with no answer typed." in result.err


@pytest.mark.parametrize("typed", ['refnd({"amount": 5})', 'refund({"amount": 5'])
def test_a_mistyped_call_is_no_right_answer(evaluate, tmp_path, typed):
    row = {"tools": TOOLS, "text": "", "tool_calls": refund(amount=50), "feedback": Feedback(False, typed)}
    assert "Left out: 1 with a typed call" in evaluate(make_recording(tmp_path / "live", [*sums(1), row])).err


def test_a_system_prompt_that_is_not_utf8_is_refused(evaluate, live):
    result = evaluate(live, "--system", b"Caf\xe9".decode(errors="surrogateescape"))
    assert (result.code, "not UTF-8, after 'Caf'" in result.err) == (2, True)


def test_a_run_is_not_resumed_under_another_grading_prompt(evaluate, live, tmp_path):
    (prompts := tmp_path / "prompts.toml").write_text('[recorded]\nuser = "{question} {gold} {value}"\n')
    assert evaluate(live).code == 0
    assert "--prompts differs" in evaluate(live, "--prompts", prompts).err


def test_junit_skips_a_guessed_grade_and_fails_a_plain_miss(evaluate, server, tmp_path, xml):
    replies = ["It is $100, and takes 7 days.", "Either 101 or 93, so 93.", "The final answer is 1."]
    server.script(lambda body: replies[int(last_text(body).split()[2])])
    (data := tmp_path / "sums.csv").write_text(
        "id,question,answer\n" + "".join(f"chatcmpl-{n},What is {n} + 100?,{n + 100}\n" for n in range(3))
    )
    evaluate(data, "--junit", xml)
    rows = think2.Run(tmp_path / "new").rows()
    assert sorted((row["outcome"], row["graded_by"]) for row in rows) == [
        ("correct", "guess"),
        ("wrong", "guess"),
        ("wrong", "match"),
    ]
    assert [each.tag for n in range(3) for each in cases(xml)[f"chatcmpl-{n}"]] == ["skipped", "skipped", "failure"]


def test_a_changed_system_prompt_fails_against_the_baseline(evaluate, server, tmp_path, xml):
    rows = [
        {"messages": [{"role": "system", "content": "Old."}, {"role": "user", "content": row.pop("question")}], **row}
        for row in sums(8)
    ]
    live = make_recording(tmp_path / "live", rows)
    evaluate(live, out="old")
    server.script(wrong_on(6))
    result = evaluate(live, "--system", "New.", "--baseline", tmp_path / "old", "--junit", xml)
    assert [each["content"] for each in server.requests[-1]["messages"]][:-1] == ["New."]
    assert result.code == 1
    assert "of 8 shared items, 6 went from right to wrong and 0 from wrong to right (p = 0.031)" in result.err
    assert "Right to wrong: chatcmpl-5 (What is 5 + 100?)" in result.err
    assert "right in the baseline" in cases(xml)["chatcmpl-5"].find("failure").get("message")
    assert cases(xml)["plain on live: --baseline"].find("failure") is not None
    assert evaluate(live, "--system", "Newer.").code == 2


@pytest.mark.parametrize(("size", "said"), [(3, "too few items to see a drop"), (8, "Too few items changed")])
def test_a_drop_that_may_be_chance_passes_and_is_named(evaluate, server, tmp_path, size, said):
    live = make_recording(tmp_path / "live", sums(size))
    evaluate(live, out="old")
    server.script(wrong_on(2))
    result = evaluate(live, "--baseline", tmp_path / "old")
    assert (result.code, said in result.err, result.err.count("Right to wrong:")) == (0, True, 2)


def test_ungraded_items_cannot_hide_a_drop(evaluate, server, tmp_path):
    live = make_recording(tmp_path / "live", [*sums(1), *[{"text": "It has shipped.", "feedback": RIGHT}] * 6])

    def saying(text):
        return lambda body: "100" if "+ 100" in last_text(body) else text

    server.script(saying("It has shipped."))
    evaluate(live, out="old")
    server.script(saying("It is lost."))  # which is also no verdict from the judge
    result = evaluate(live, "--baseline", tmp_path / "old")
    assert (result.code, "enough to hide a drop" in result.err, result.err.count("Right to ungraded:")) == (1, True, 6)


def test_each_strategy_must_reach_the_share(evaluate, server, live):
    server.script(lambda body: wrong_on(2)(body) if last_text(body).endswith("100?") else arithmetic(body))
    result = evaluate(live, "-s", "plain", "-s", "cot", "--fail-under", 0.76)
    assert result.code == 1
    assert "plain on live fails --fail-under 0.76: 6 of 8 are right (75.0%)." in result.err
    assert "cot on live passes" in result.err
    assert evaluate(live, "-s", "plain", "-s", "cot", "--fail-under", 0.75).code == 0


def test_an_unfinished_run_never_passes(evaluate, server, live, xml):
    result = evaluate(live, "--fail-under", 0.1, "--budget-tokens", 40, "--junit", xml)
    assert (result.code, "the run stopped with 5 of 8 items unanswered" in result.err) == (1, True)
    assert ElementTree.parse(xml).getroot().get("errors") == "5"
    server.script(wrong_on(1, Fail(500)))
    result = evaluate(live, "--fail-under", 0.1, out="errors")
    assert (result.code, "calls failed for 1 of 8 items" in result.err) == (1, True)
    server.script(arithmetic)
    assert "7 of 8 items were not asked again" in evaluate(live, "--fail-under", 1, out="errors").err


def test_an_error_that_stops_the_run_reaches_the_junit_file(evaluate, server, live, xml):
    server.script(Fail(401))
    assert evaluate(live, "--fail-under", 0, "--junit", xml).code == 1
    assert cases(xml)["the run finishes"].find("error") is not None
    assert cases(xml)["plain on live: --fail-under 0"].find("failure") is not None


def test_stored_replies_are_never_passed_in_silence(evaluate, server, live, xml):
    flags = ("--fail-under", 1, "--junit", xml, "--temperature", 0)
    assert "were stored" not in evaluate(live, *flags, "--limit", 3).err + xml.read_text()
    assert "3 of 8 items were not asked again" in evaluate(live, *flags).err
    assert "plain on live: --fail-under 1 (partly stored replies)" in cases(xml)
    # The second strategy has no results yet, but makes the same greedy calls.
    for strategy in ("plain", "auto"):
        result = evaluate(live, *flags, "-s", strategy, "--limit", 2)
        assert (result.code, len(server.requests), "Nothing was asked" in result.err) == (0, 8, True)
        assert f"{strategy} on live: --fail-under 1 (nothing was asked)" in cases(xml)
        assert len(cases(xml)) == 3


def test_mistakes_are_found_before_any_call(evaluate, server, live, tmp_path):
    (data := tmp_path / "other.csv").write_text("question,answer\nWhat is 1 + 1?,2\n")
    (bare := tmp_path / "bare.csv").write_text("question\nWhat is 1 + 1?\n")
    evaluate(data, out="old")
    old = tmp_path / "old"
    for arguments, said in [
        ((live, "--fail-under", 90), "such as 0.9"),
        ((live, "--fail-under", "nan"), "such as 0.9"),
        ((bare, "--fail-under", 0.5), "no gold answers"),
        ((live, "--baseline", tmp_path / "none"), "is not a run"),
        ((live, "--baseline", live), "Make one first"),
        ((live, "--baseline", old), "shares no question"),
        ((data, "--baseline", old, "-s", "cot"), "no results of cot"),
        ((data, "--baseline", old, "--out", old), "the same run"),
        ((live, "--out", live), "is a recording"),
        ((old,), "give it as --baseline"),
        ((make_recording(tmp_path / "unmarked", [{}]),), "think2 review"),
        ((live, "--junit", data), "not a JUnit file"),
        ((live, "--junit", data / "results.xml"), "Cannot write"),
        ((live, "--system", ""), "$(cat prompt.txt)"),
        ((live, "--system", data), "$(cat prompt.txt)"),
        ((data, "--system", "Be brief."), "'system' column"),
        ((live, "--kind", "number"), "go as recorded"),
    ]:
        result = evaluate(*arguments)
        assert (result.code, said in result.err) == (2, True), result.err
    assert (len(server.requests), (tmp_path / "new").exists()) == (1, False)


def test_junit_keeps_a_reply_as_text(evaluate, server, live, xml):
    server.script(wrong_on(1, Say("<b>&]]>\x1b[2J\x00\uffff [[ATTACHMENT|x]] The final answer is 1.")))
    assert evaluate(live, "--junit", xml).code == 0
    root = ElementTree.parse(xml).getroot()
    assert [root.get(name) for name in ("tests", "failures", "errors")] == ["8", "1", "0"]
    assert "Expected: 100\nReply: <b>&]]>[2J [[ATTACHMENT|x]]" in next(root.iter("failure")).text
    assert not list(root.iter("system-out"))


def test_every_character_gives_well_formed_xml():
    element = junit.gates_element([], "Stopped:\n" + "".join(map(chr, range(0x10010))))
    assert ElementTree.fromstring(ElementTree.tostring(element, "utf-8")).find("testcase/error").text[:8] == "Stopped:"


def test_the_gate_from_python(server, live, tmp_path, xml):
    server.script(wrong_on(4))
    with think2.Client(**server.settings) as client:
        assert client.evaluate(live, out=tmp_path / "new", strategies=["plain"], fail_under=0.5).finished
        with pytest.raises(think2.GateError, match="4 of 8 are right"):
            client.evaluate(live, out=tmp_path / "new", strategies=["plain"], fail_under=0.9, junit=xml)
    assert len(cases(xml)) == 9
