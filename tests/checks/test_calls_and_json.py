"""What is found in tool calls and JSON with no model."""

import json

import pytest

import think2
from think2.client.questions import make_query
from think2.errors import UsageError
from think2.reasoning.monitors.fields import Fields
from think2.reasoning.monitors.tool_calls import ArgumentOrigins, suspects
from think2.reasoning.records.attempt import Attempt
from think2.reasoning.records.steps import Finding

ASKED = {"role": "user", "content": "Refund $63.50 of payment PAY-5521."}
RIGHT = {"payment": "PAY-5521", "amount": 63.5, "reason": "Goodwill gesture"}
RECEIPT = "Blue Door Cafe\n1 March 2026\nSubtotal 12.50\nTotal 15.60"


def calling(*arguments, name="refund"):
    functions = [{"name": name, "arguments": json.dumps(each)} for each in arguments]
    return {"role": "assistant", "tool_calls": [{"id": "c1", "type": "function", "function": f} for f in functions]}


def attempt_at(*arguments, findings=()):
    return Attempt(call=0, value=None, tool_calls=calling(*arguments)["tool_calls"], findings=list(findings))


def judged(path, passed):
    return Finding(passed=passed, message="", path=path, judged=True, clears=passed, strength="evidence")


async def origins(attempt, messages=(ASKED,)):
    query, monitor = make_query(list(messages)), ArgumentOrigins()
    assert monitor.applies(query, attempt)
    return await monitor.check(query, attempt, None)


async def withheld(attempt, messages=(ASKED,)):
    return [finding.path for finding in await origins(attempt, messages) if finding.withholds]


async def test_a_lacking_id_or_amount_withholds_the_call():
    wrong = attempt_at({"payment": "PAY-9999", "amount": 5000})
    assert await withheld(wrong) == ["$.payment", "$.amount"]
    assert suspects(make_query([ASKED]), wrong)
    assert await withheld(attempt_at(RIGHT)) == []
    assert not suspects(make_query([ASKED]), attempt_at(RIGHT))


@pytest.mark.parametrize(
    "arguments",
    [
        {"command": "git status"},
        {"file_path": "docs/2026-plan.md"},
        {"calendar_id": "primary"},
        {"encoding": "ISO-8859-1"},
        {"package": "react@18.2.0"},
        {"todos": [{"id": "1"}], "timeout": 120},
    ],
)
def test_a_value_that_the_model_composes_is_no_fault(arguments):
    assert think2.check([ASKED], calling(arguments, name="run"), max_calls=0).status == "unchecked"


def test_weaker_signs_are_at_most_a_suspicion():
    verdict = think2.check("Is it going to rain?", calling({"city": "<your city>"}, name="weather"), max_calls=0)
    assert verdict.status == "doubtful"
    assert [finding.strength for finding in verdict.findings if finding.is_fault] == ["suspicion"]


async def test_an_earlier_call_is_no_source_even_where_the_tool_repeats_it():
    wrong = {"payment_id": "PAY-9999", "amount": 5000}
    result = {"role": "tool", "tool_call_id": "c1", "content": "Cannot refund 5000.0: PAY-9999 was not found."}
    assert await withheld(attempt_at(wrong), [ASKED, calling(wrong), result]) == ["$.payment_id", "$.amount"]


async def test_b2_beside_an_image_a_lacking_value_is_not_checked():
    image = {"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:image/png;base64,AA=="}}]}
    [finding] = await origins(attempt_at(RIGHT | {"amount": 17}), [image, ASKED])
    assert not finding.ran


@pytest.mark.parametrize(
    ("findings", "paths"),
    [
        ([judged("$.amount", True)], []),
        ([judged("$.amount", True), judged("$.amount", False)], ["$.amount"]),
        ([judged("$.reason", True)], ["$.amount"]),
        ([judged(None, False)], ["$.amount"]),
    ],
)
async def test_the_judge_clears_a_value_by_its_path(findings, paths):
    found = await origins(attempt_at(RIGHT | {"amount": 17}, findings=findings))
    assert [finding.path for finding in found] == paths


async def test_a_payment_made_twice_is_a_fault_whatever_the_judge_says():
    [finding] = await origins(attempt_at(RIGHT, RIGHT, findings=[judged("$.amount", True)]))
    assert finding.is_confirmed_fault


def test_b2_a_call_that_is_only_partly_checked_says_so():
    tools = [{"type": "function", "function": {"name": "refund", "parameters": {"type": "dict"}}}]
    verdict = think2.check([ASKED], calling(RIGHT), tools=tools, max_calls=0)
    assert [finding.check for finding in verdict.findings if not finding.ran] == ["tool_call"]


def test_a_value_that_the_sources_lack_only_lowers_the_confidence():
    right, wrong = (
        think2.check("Extract.", json.dumps(value), sources=RECEIPT, schema={"type": "object"}, max_calls=0)
        for value in ({"date": "2026-03-01", "total": 15.6}, {"date": "2026-03-01", "total": 71.3})
    )
    assert (right.status, wrong.status) == ("unchecked", "unchecked")
    assert wrong.confidence < right.confidence
    assert [finding.path for finding in wrong.findings if not finding.passed] == ["$.total"]


def test_json_that_is_not_extracted_or_was_judged_is_left_alone():
    made_up = think2.check("Invent a person.", '{"name": "Ann Roe", "age": 34}', max_calls=0)
    assert all(finding.passed for finding in made_up.findings)
    attempt = Attempt(call=0, value=None, text='{"total": 1}', is_reply=True, findings=[judged("$.total", True)])
    assert not Fields().applies(make_query("Extract.", kind="text", sources=[RECEIPT]), attempt)


@pytest.mark.parametrize("answer", ["x" * 1_000_001, calling({"text": "x" * 1_000_000})], ids=["text", "call"])
def test_b6_an_answer_over_the_limit_is_refused(answer):
    with pytest.raises(UsageError, match="over the limit of 1,000,000"):
        think2.check("Write.", answer, max_calls=0)
