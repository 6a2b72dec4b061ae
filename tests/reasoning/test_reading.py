from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from think2.answers.options import inline_options
from think2.answers.phases import PhaseStream, split_phases
from think2.answers.statements import chosen_word, confidence_in_words, final_section, stated_confidence
from think2.client.questions import make_query
from think2.reasoning.calls.kinds import as_answered

HEADINGS = [
    "{name}: ",
    "{name}:\n",
    "{name}\n",
    "## {name}\n",
    "**{name} Phase:** ",
    "**{name}**: ",
    "**{name}** ",
    "### {n}. **{name} Phase**\n\n",
    "{n}) {upper} - ",
    "Phase {n}: {name}\n",
    "- *{name} (as asked)*: ",
    "[{upper}] ",
    "<{lower}>\n",
    "### {name} of the work\n",
    "**Step {n}: {name} progress**\n",
    "{name}/Strategy: ",
    "\\textbf{{{name}:}} ",
    "### 🧠 Step {n} – {name}\r\n",
]
PHASES = {"planning": "Add them.", "monitoring": "2 + 2 = 4.", "evaluation": "It fits."}


def reply_with(heading):
    return "Sure.\n" + "".join(
        heading.format(name=name.title(), upper=name.upper(), lower=name, n=n) + f"{body}\n"
        for n, (name, body) in enumerate(PHASES.items(), start=1)
    )


@pytest.mark.parametrize("heading", HEADINGS)
def test_phases_are_found_however_they_are_headed(heading):
    assert split_phases(reply_with(heading)) == PHASES


@given(st.sampled_from(HEADINGS), st.lists(st.integers(0, 150), max_size=60))
def test_streaming_loses_nothing_and_finds_the_same_phases(heading, points):
    text, stream = reply_with(heading), PhaseStream()
    parts = [text[start:end] for start, end in pairwise([0, *sorted(points), 999])]
    pieces = [piece for part in parts for piece in stream.feed(part)] + stream.flush()
    assert "".join(piece for piece, _, _ in pieces) == text
    for name, body in PHASES.items():
        assert "".join(p for p, phase, is_heading in pieces if phase == name and not is_heading).strip() == body


def test_ordinary_words_are_not_held_back():
    assert PhaseStream().feed("We") == [("We", None, False)]


def test_the_papers_other_headings_and_run_in_ones():
    text = "Knowledge of Cognition: a\nPlanning: b. Monitoring: c\n4. Reflected Abstraction: d\nVerification: e"
    assert split_phases(text) == {"planning": "a\nb.", "monitoring": "c", "evaluation": "d\ne"}


@pytest.mark.parametrize(
    "text", ["Planning a party takes 3 hours.", "Evaluate 3 + 4 first.", "```python\n# Plan: sort\nplan: int\n```"]
)
def test_prose_and_code_are_not_headings(text):
    assert split_phases(text) == {}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("**Confidence:** 90%", 0.9),
        ("5. Confidence (0-100%): 85%", 0.85),
        ("I am 95% confident.", 0.95),
        ("Confidence level: 8/10", 0.8),
        ("confidence = 0.7", 0.7),
        ("My confidence in this answer is 100%.", 1.0),
        ("The 95% confidence interval is wide.", None),
        ("5. **Rate your confidence from 0 to 100%.**\n\n90%", 0.9),
        ("I put my confidence in the answer of 42 at 95%.", 0.95),
        ("I'm confident the answer is 40%.", None),
        ("I am not 100% sure.", None),
        ("The price fell by 20%.", None),
    ],
)
def test_stated_confidence(text, expected):
    assert stated_confidence(text) == expected


def test_confidence_in_words_and_final_sections():
    assert confidence_in_words("**Confidence:** High") == "high"
    assert final_section("Plan.\n**Final answer:**\nRoses\nare red") == "Roses\nare red"
    assert final_section("So. ✅ **Final answer:** Rain") == "Rain"
    assert final_section("He guesses, but the final answer is Paris and he wins.") is None


def test_a_step_within_a_phase_is_no_heading():
    assert split_phases("Monitoring:\n- Verification: 3*4=12") == {"monitoring": "- Verification: 3*4=12"}


@pytest.mark.parametrize(
    ("text", "word"),
    [
        ("FAST", "FAST"),
        ("**Slow**. It is not FAST.", "SLOW"),
        ("Fast (System 1)", "FAST"),
        ("Decision: fast", "FAST"),
        ("This is not FAST but SLOW", "SLOW"),
        ("FAST or SLOW?", None),
        ("How fast is the train? 60 km/h.", None),
        ("FAST covers greetings. SLOW covers deduction.", None),
        ("", None),
    ],
)
def test_a_router_decision(text, word):
    assert chosen_word(text, "FAST", "SLOW") == word


@pytest.mark.parametrize(
    ("question", "reply", "kind"),
    [
        ("What is 17 * 23?", "It comes to 391.", "number"),
        ("Ann has 3 pears and buys 4. How many has she now?", "She now has 7 pears in her basket.", "number"),
        (
            "A pen costs $2 and a pad twice as much. What is the total?",
            "Together they cost 2 + 4 = 6 dollars.",
            "number",
        ),
        ("Simplify \\frac{x^2-1}{x-1}", "It factors, which leaves \\boxed{x + 1}.", "math"),
        ("Which is a fruit?\nA. oak\nB. plum\nC. slate", "The answer is B.", "choice"),
        ("Write a function that reverses a list.", "```python\ndef flip(items):\n    return items[::-1]\n```", "code"),
        ("What is the capital of Peru?", "The final answer is Lima.", "text"),
        ("What is the capital of Peru?", "The capital of Peru is Lima.", None),
        ("When did Peru declare independence?", "It did so in 1821.", None),
        ("Who won the 2018 and 2022 World Cups?", "France won in 2018, and Argentina in 2022.", None),
        ("Write a SQL query that counts users.", "```sql\nSELECT count(*) FROM users;\n```", None),
        ("Write an email covering: a) the budget b) the timeline", "Dear Sam, the budget and timeline hold.", None),
        ("Please write a 4-line poem about 2 cats.", "Two cats sit,\nside by side,\nin the sun,\nsatisfied.", None),
        ("Give 3 and 4 as JSON, with their sum.", '{"a": 3, "b": 4, "sum": 7}', None),
    ],
)
def test_the_kind_is_read_from_the_reply_and_never_from_the_wording(question, reply, kind):
    query = make_query(question)
    assert (query.kind, query.form, query.asks_for_value) == ("text", "open", False)
    answered = as_answered(query, reply)
    assert (answered.kind if answered.form == "short" else None) == kind


def test_inline_options():
    assert inline_options("Pick one: (a) red, (b) blue or (c) green") == ("Pick one:", ("red", "blue", "green"))
    assert inline_options("Plan A. costs 3. Plan B. costs 4. Which is cheaper?") is None


@given(st.text(max_size=200))
def test_any_text_can_be_read(text):
    assert not as_answered(make_query("Ann has 3 pears and buys 4. How many?"), text).asks_for_value
    assert 0 <= (stated_confidence(text) or 0) <= 1
    assert split_phases(text).keys() <= PHASES.keys()
