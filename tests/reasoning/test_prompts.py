import pytest
from hypothesis import given
from hypothesis import strategies as st

from think2.errors import UsageError
from think2.reasoning.prompts import PROMPT_SETS, STYLES, Prompts
from think2.reasoning.records.query import Query


def query(text="Q?", **fields):
    return Query(**{"messages": ({"role": "user", "content": text},), "kind": "number", **fields})


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("prompt_set", PROMPT_SETS)
def test_every_prompt_shows_all_of_the_query_once(prompt_set, style):
    asked = query(
        "QUESTION", prompt_set=prompt_set, options=("ONE", "TWO"), tests="TESTS", fields={"previous_answer": "PREV"}
    )
    text = Prompts().messages(asked, style)[-1]["content"]
    assert [text.count(part) for part in ("QUESTION", "B. TWO", "TESTS", "PREV", "The final answer is")] == [1] * 5
    assert "{" not in text
    if style == "brown":
        assert all(f"{phase}:" in text for phase in ("Planning", "Monitoring", "Evaluation"))


@given(st.lists(st.sampled_from(["{", "}", "{}", "{question}", "{{tests}}", "{answer_format}", '"', "\\1", "%s", "a"])))
def test_braces_and_quotes_in_a_question_are_just_text(parts):
    text = f"<{''.join(parts)}>"
    assert text in Prompts().messages(query(text), "brown")[-1]["content"]


def test_history_system_prompt_and_images_are_kept():
    image = {"type": "image_url", "image_url": {"url": "data:,"}}
    history = [
        {"role": "system", "content": "S"},
        {"role": "user", "content": "U"},
        {"role": "assistant", "content": "A"},
    ]
    asked = query(
        messages=(*history, {"role": "user", "content": [image, {"type": "text", "text": "Q?"}]}), prompt_set="gsm8k"
    )
    *kept, last = Prompts().messages(asked, "cot")
    assert kept == history
    assert last["content"][0] == image
    assert "Q?" in last["content"][1]["text"]
    assert Prompts().messages(asked, "plain") == list(asked.messages)


def test_a_file_overrides_with_exact_wording(tmp_path):
    path = tmp_path / "prompts.toml"
    path.write_text("[gsm8k]\nsystem = ''\ncot = 'Do {question} as {} or \\boxed{x} or {{answer}}'")
    prompts = Prompts(path)
    assert prompts.messages(query(prompt_set="gsm8k"), "cot") == [
        {"role": "user", "content": "Do Q? as {} or \\boxed{x} or {answer}"}
    ]
    assert prompts.digest("gsm8k") != Prompts().digest("gsm8k")
    assert prompts.digest("general") == Prompts().digest("general")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[general", "not valid TOML"),
        ("cot = 'x'", "outside a table"),
        ("[gsm9k]\ncot = '{question}'", "Did you mean 'gsm8k'"),
        ("[general]\nbrwn = '{question}'", "Did you mean 'brown'"),
        ("[general]\ncot = 3", "not text"),
        ("[general]\ncot = 'Solve {qestion}'", "unknown placeholder"),
        ("[general]\ncot = 'Solve it.'", "never shows the question"),
    ],
)
def test_a_broken_prompt_file_is_explained(tmp_path, text, message):
    path = tmp_path / "prompts.toml"
    path.write_text(text)
    with pytest.raises(UsageError, match=message):
        Prompts(path)
