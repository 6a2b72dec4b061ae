"""A number is confirmed with all that belongs to it, in the conversation's sense, and as it is delivered."""

import pytest

import think2
from tests.judges import UNSURE, is_judging
from tests.reasoning.test_verdicts import PENS, final
from think2.answers.calculation import calculate
from think2.answers.quantities import read_quantity, same_quantity

OTHERS = [final(9000 + 777 * n) for n in range(8)]
TRAIN = "A train goes 120 km at 60 km/h. How long does it take?"


class Model:
    name = "scripted"

    def __init__(self, *replies, program="No."):
        self.replies = list(replies)
        self.asides = {"Python program": program, "YES or NO": "NO"}

    async def stream(self, request):
        body = {"messages": request.messages}
        if is_judging(body):
            yield think2.Delta(UNSURE(body))
            return
        said = " ".join(str(message["content"]) for message in request.messages)
        reply = next((reply for cue, reply in self.asides.items() if cue in said), None)
        yield think2.Delta(reply or (self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]))
        yield think2.Finish(prompt_tokens=9, completion_tokens=6)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("at least 12", "at most 12"),
        ("10 to 12 days", "10 to 15 days"),
        ("1 in 6", "1 in 36"),
        ("3 out of 5", "3 out of 8"),
        ("3 remainder 2", "3"),
        ("1h30", "1h45"),
        ("40°N", "40°S"),
        ("3 pm EST", "3 pm PST"),
        ("12 SEK", "12 NOK"),
        ("5 mg/kg/day", "5 mg/kg/hour"),
        ("3 times more", "3 times less"),
    ],
)
def test_what_goes_with_a_number_is_kept_and_compared(first, second):
    one, other = read_quantity(final(first)), read_quantity(final(second))
    assert (one.text, other.text) == (first, second)
    assert same_quantity(one, one)
    assert not same_quantity(one, other)


@pytest.mark.parametrize("said", ["It adds up to 42.", final("42 in 3 boxes"), final("42 in 2020")])
def test_other_words_are_left_out(said):
    assert read_quantity(said).text == "42"


@pytest.mark.parametrize(
    ("question", "draft", "program", "confirms"),
    [
        (PENS, "48", "total = 6 * 7\nanswer = 48", False),
        (PENS, "48", "answer = round(48 * 1)", False),
        ("Ann has 4 pens, and gives half away. How many are left?", "2", "answer = 4 / 2", True),
        (TRAIN, "2 minutes", "answer = 120 / 60", False),
        (TRAIN, "2 hours", "answer = 120 / 60", True),
        ("I buy 3 pens at €4 each. How much do I pay?", "$12", "answer = 3 * 4", False),
        ("It goes from $50 to $48. What is the percent change?", "a 4% increase", "answer = 2 / 50 * 100", False),
        ("It goes from $50 to $48. What is the percentage decrease?", "a 4% decrease", "answer = 2 / 50 * 100", True),
    ],
)
def test_a_program_confirms_only_what_it_computes(question, draft, program, confirms):
    answer = think2.ask(question, model=Model(final(draft), *OTHERS, program=program), max_calls=2)
    assert (answer.status == "checked") == confirms


@pytest.mark.parametrize(
    ("earlier", "question", "is_computed"),
    [
        ("All numbers are in binary.", "What is 101 + 11?", False),
        ("Count only business days.", "What is 5 days after 2025-03-07?", False),
        ("A day is 8 hours.", "How many hours are in 5 days?", False),
        ("What is 6 * 7?", "minus 8 plus 3", False),
        ("Convert 2 days to hours.", "How many hours are in 5 days?", True),
        ("You are a shop assistant.", "What is 101 + 11?", True),
    ],
)
def test_the_conversation_may_change_what_a_calculation_means(earlier, question, is_computed):
    assert (calculate(question, earlier) is not None) == is_computed


def test_the_users_convention_is_not_refuted():
    model = Model(final(1000))
    assert think2.ask("What is 101 + 11?", system="All numbers are in binary.", model=model).status == "checked"


@pytest.mark.parametrize(
    ("question", "reply", "agrees"),
    [
        ("What is 17 * 23?", "391 below zero", False),
        ("What is 17 * 23?", "over 391", False),
        ("What is 17 * 23?", "391 dozen", False),
        ("Convert 0 F to C", "17.8 degrees below zero", True),
        ("What is 15% of $33.33?", "$5", True),
        ("What is 45 days after 2025-03-03?", "Monday, April 17, 2025", False),
        ("What is 45 days after 2025-03-03?", "Thursday, April 17, 2025", True),
        ("What is 2 years after 2025-03-03?", "March 3", None),
    ],
)
def test_a_proof_is_of_the_whole_answer(question, reply, agrees):
    assert calculate(question).agrees(final(reply)) is agrees


@pytest.mark.parametrize(
    ("size", "unit", "status"),
    [(3.2, "MB", "doubtful"), (3200, "GB", "doubtful"), (3200, "MB", "checked"), (3.2, "GB", "checked")],
)
def test_a_unit_in_a_field_of_its_own_counts(size, unit, status):
    model = Model(f'{{"size": {size}, "unit": "{unit}"}}', program="answer = 800 * 4\nunit = 'MB'")
    question = "A file of 800 MB is copied 4 times. How big is that?"
    assert think2.ask(question, model=model, schema={"type": "object"}).status == status


@pytest.mark.parametrize("greeting", ["Hello! Can you help me?", "How's your day going?", "Hoe gaat het?"])
def test_a_greeting_that_asks_costs_one_call(greeting):
    assert think2.ask(greeting, model=Model("Fine.")).usage.calls == 1


@pytest.mark.parametrize("kind", ["number", None])
def test_a_false_calculation_is_repaired_without_its_working(kind):
    answer = think2.ask("What is 17 * 23?", kind=kind, model=Model(f"17 * 20 = 330\n{final(381)}", final(391)))
    assert (answer.status, answer.value) == ("checked", "391")
    assert "17 * 20" not in str(answer.trace.calls[1].messages)


def test_a_follow_up_works_on_the_figures_of_the_last_reply():
    turns = [("user", "What is 6 * 7?"), ("assistant", "It is 42."), ("user", "And half of that?")]
    messages = [{"role": role, "content": content} for role, content in turns]
    answer = think2.ask(messages, model=Model("Half of 42 is 21, so that is the result.", program="answer = 42 / 2"))
    assert (answer.status, answer.value, answer.usage.calls) == ("checked", "21", 2)


def test_the_noise_of_binary_floats_agrees_with_a_program():
    model = Model("0.1 + 0.2 = 0.30000000000000004", program="answer = 0.1 + 0.2")
    assert think2.ask("What does 0.1 + 0.2 give in Python?", model=model).status == "checked"


@pytest.mark.parametrize("code", ["# Greets.\n\ndef greet(name)\n    pass", "class Shop\n    pass", "@cache\ndef f(:"])
def test_broken_python_is_found_after_a_comment_or_in_a_class(code):
    answer = think2.check("Write it.", f"```python\n{code}\n```", max_calls=0)
    assert [finding.check for finding in answer.findings if finding.is_fault] == ["syntax"]


def test_drafts_that_repeat_a_false_step_do_not_outvote_its_repair():
    model = Model(f"17 × 23 = 381.\n{final(381)}")
    model.asides["A check corrected"] = final(391)
    assert think2.ask("What do 17 boxes of 23 pens hold?", kind="number", model=model).value == "391"


@pytest.mark.parametrize(("verdict", "is_kept"), [("MEANT", True), ("SLIP", False)])
def test_the_model_is_asked_whether_a_false_step_is_shorthand(verdict, is_kept):
    shorthand = "5 licences × $40 = $180 after the discount."
    model = Model(shorthand, "5 × $40 = $200, and 200 × 0.9 = $180.")
    model.asides["SLIP or MEANT"] = verdict
    answer = think2.ask("Quote 5 licences at $40, with 10% off.", model=model)
    assert (answer.text == shorthand) is is_kept


@pytest.mark.parametrize("reply", ["June 10–14 = 5 working days.", "Mon 9-5 = 8 hours", "He shot 9-20 = 45%"])
def test_a_dash_that_may_join_a_range_or_a_score_is_no_fault(reply):
    assert think2.check("How much?", reply, max_calls=0).status == "unchecked"
