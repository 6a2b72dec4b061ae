import json
from typing import Annotated

import pydantic
import pytest

import think2
from tests.answers.test_field_support import INVOICE, ONE_LINE

SCHEMA = {"type": "object"}
LINES = [
    {"description": "Copy paper", "quantity": 10, "unit_price": 4.5, "amount": 45},
    {"description": "Toner", "quantity": 2, "unit_price": 80, "amount": 160},
]
RIGHT = {"invoice_number": "INV-2041", "lines": LINES, "subtotal": 205, "tax": 41, "total": 246}
ASKED = {
    "as a source": {"question": "Extract the invoice.", "sources": [INVOICE]},
    "pasted": {"question": f"Extract the invoice.\n\n{INVOICE}"},
    "as a question": {"question": f"{INVOICE}\nWhat is the total?"},
    "in the system prompt": {"question": "Extract the invoice.", "system": INVOICE},
}


def check(value, question="Extract it.", **options):
    return think2.check(question, json.dumps(value), schema=SCHEMA, max_calls=0, **options)


def faults(answer):
    return {(finding.check, finding.path) for finding in answer.findings if finding.is_fault}


@pytest.mark.parametrize("how", ASKED)
def test_each_field_has_its_finding_and_a_wrong_total_is_doubted(how):
    right = check(RIGHT, **ASKED[how])
    assert right.status == "checked"
    assert len({f.path for f in right.findings if f.check == "field"}) == 12
    assert all(f.quote in INVOICE for f in right.findings if f.check == "field")
    for total in (264, 205, 160):
        wrong = check({"total": total}, **ASKED[how])
        assert (wrong.status, faults(wrong)) == ("doubtful", {("field", "$.total")})
        assert "246.00" in wrong.trace.conclusion
        assert wrong.confidence < 0.5 < right.confidence


def test_a_missing_line_is_found_by_the_sum():
    assert faults(check(RIGHT | {"lines": LINES[1:]}, sources=[INVOICE])) == {
        ("sums", "$.subtotal"),
        ("rows", "$.lines"),
    }
    assert "Copy paper" in check({"lines": LINES[1:], "total": 246}, sources=[INVOICE]).trace.conclusion
    assert check({"lines": LINES[1:]}, sources=[INVOICE]).status == "unchecked"
    assert check({"lines": LINES * 2}, sources=[INVOICE]).status == "doubtful"
    assert check({"lines": LINES, "total": 246}, sources=[INVOICE]).status == "checked"


@pytest.mark.parametrize(
    ("value", "wrong"),
    [
        (RIGHT, None),
        (RIGHT | {"total": 264}, "$.total"),
        (RIGHT | {"total": 205}, "$.total"),
        (RIGHT | {"discount": 6, "total": "240.00"}, None),
        ({"subtotal": 100, "tax_rate": 0.2, "total": 120}, None),
        ({"lines": [LINES[0] | {"amount": 54}]}, "$.lines[0].amount"),
        ({"lines": LINES, "tax": 34.17, "total": 205}, None),
        ({"subtotal": 1e300, "total": 10**400}, None),
    ],
)
def test_amounts_add_up_with_no_source(value, wrong):
    assert faults(check(value, "Make up an invoice.")) == ({("sums", wrong)} if wrong else set())


def test_a_field_that_words_cannot_settle_keeps_the_rest_from_being_checked():
    assert check(RIGHT | {"category": "office"}, sources=[INVOICE]).status == "unchecked"


@pytest.mark.parametrize(
    ("question", "value"),
    [
        ("Make up a customer.", {"name": "Ann Lee", "customer_id": "C-99812"}),
        ("Who wrote Emma?", {"title": "Emma", "author": "Jane Austen", "born": "1775-12-16"}),
        ("Three pens have a total cost of $12. How much do five cost?", {"total": 20}),
    ],
)
def test_what_is_recalled_or_worked_out_is_not_held_to_the_request(question, value):
    assert check(value, question).status == "unchecked"


def test_json_that_was_asked_for_in_words_is_held_to_the_sources_too():
    verdict = think2.check("Extract it as JSON.", '```json\n{"total": 205}\n```', sources=[INVOICE], max_calls=0)
    assert ("field", "$.total") in faults(verdict)


def test_what_may_come_from_an_image_is_not_called_made_up():
    parts = [{"type": "text", "text": "Log this receipt."}, {"type": "image_url", "image_url": {"url": "data:,"}}]
    call = {"role": "assistant", "tool_calls": [{"function": {"name": "log_receipt", "arguments": '{"amount": 12.5}'}}]}
    for shown, status in ((parts, "unchecked"), (parts[:1], "doubtful")):
        asked = [{"role": "user", "content": shown}]
        assert check({"total": 12.5}, asked, sources=["Meals may cost $40 a day."]).status == status
        assert think2.check(asked, call, max_calls=0).status == status


def test_a_property_that_is_left_out_counts_as_null():
    schema = {"properties": {"total": {}, "tax": {}, "discount": {}}}
    verdict = think2.check("Extract it.", '{"total": 246}', sources=[INVOICE], schema=schema, max_calls=0)
    assert faults(verdict) == {("field", "$.tax")}


def test_a_schema_is_unwrapped_and_what_is_no_schema_is_refused():
    def judged(schema):
        return think2.check("When?", '{"at": "soon"}', schema=schema, max_calls=0)

    class Broken(pydantic.BaseModel):
        at: Annotated[str, pydantic.AfterValidator(lambda at: {}[at])]

    wrapped = {"name": "when", "schema": {"properties": {"at": {"format": "date-time"}}}}
    assert faults(judged(wrapped)) == {("schema", "$.at")}
    with pytest.raises(think2.UsageError, match="This is no JSON Schema"):
        judged({"at": "string"})
    with pytest.raises(think2.UsageError, match="A validator of Broken raised KeyError"):
        judged(Broken)


@pytest.mark.parametrize("options", [{"effort": "high"}, {"strategy": "vote"}])
def test_agreement_does_not_confirm_a_list_that_lacks_a_row(server, options):
    server.script(json.dumps({"lines": LINES[1:]}))
    answer = think2.ask("Extract the lines.", sources=[INVOICE], schema=SCHEMA, **server.settings, **options)
    assert (answer.status, answer.usage.calls > 1) == ("unchecked", True)


class Bill(pydantic.BaseModel):
    invoice_number: int
    total: float


def test_a_suspect_field_is_doubted_with_the_sources_words_and_not_repaired(server):
    server.script('{"invoice_number": 1042, "total": 120}', '{"invoice_number": 1042, "total": 135.5}')
    answer = think2.ask(f"Extract this: {ONE_LINE}", schema=Bill, **server.settings)
    assert (answer.parsed.total, answer.status, answer.usage.calls) == (120, "doubtful", 1)
    assert '"total":{"type":"number"}' in server.requests[0]["messages"][-1]["content"]
    [fault] = [finding for finding in answer.findings if finding.is_fault]
    assert (fault.path, fault.strength) == ("$.total", "suspicion")
    assert "Total: $135.50" in fault.message


@pytest.mark.parametrize("options", [{}, {"effort": "high"}, {"strategy": "vote"}, {"strategy": "cot"}])
@pytest.mark.parametrize("question", [f"Extract this: {ONE_LINE}", f"{ONE_LINE} How much is the total?"])
def test_no_agreement_makes_a_wrong_total_checked(server, options, question):
    server.script(lambda body: '{"invoice_number": 1042, "total": 120}' if "response_format" in body else "120")
    assert think2.ask(question, schema=Bill, max_calls=9, **server.settings, **options).status == "doubtful"


def test_attempts_agree_field_by_field_and_free_text_may_be_reworded(server):
    reasons = [
        "The buyer says that the parcel arrived late and badly damaged",
        "The parcel arrived badly damaged and late, the buyer says",
    ]
    said = [("praise", reasons[0]), ("complaint", reasons[0]), ("complaint", reasons[1])]
    server.script(*(json.dumps({"topic": topic, "reason": reason}) for topic, reason in said))
    answer = think2.ask(
        "Classify: it came late and broken.", schema=SCHEMA, strategy="vote", samples=3, **server.settings
    )
    assert (answer.parsed["topic"], answer.status) == ("complaint", "checked")
    assert {f.path: f.passed for f in answer.findings if f.path} == {"$.topic": False, "$.reason": True}
