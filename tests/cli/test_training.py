import json

import pytest

from tests.scripted import Say, last_text

SLIP = "6 * 7 = 48\nThe final answer is 48."
RIGHT = "6 * 7 = 42\nThe final answer is 42."
LUCKY = "5 * 8 = 42\nThe final answer is 42."


@pytest.fixture
def export(cli, server, tmp_path):
    def run(strategy, replies, file_format, *flags, **row):
        (tmp_path / "q.jsonl").write_text(json.dumps(row or {"question": "What is 6 * 7?", "answer": "42"}))
        server.script(*replies)
        ran = cli("eval", tmp_path / "q.jsonl", "-s", strategy, "--out", tmp_path / "run", *flags, *server.flags)
        assert ran.code == 0, ran.err
        result = cli("export", tmp_path / "run", "--format", file_format)
        return [json.loads(line) for line in result.out.splitlines()], result.err

    return run


def test_sft_has_the_repair_and_never_the_mistake_as_a_target(export):
    rows, _ = export("auto", [SLIP, RIGHT], "sft")
    assert {row["completion"][0]["content"] for row in rows} == {RIGHT}
    assert "6 * 7 is 42, not 48" in rows[0]["prompt"][-1]["content"]


def test_dpo_pairs_a_sound_reply_with_a_wrong_one(export):
    rows, _ = export("vote", [SLIP, SLIP, LUCKY, LUCKY, RIGHT], "dpo")
    assert rows == [
        {
            "prompt": [{"role": "user", "content": "What is 6 * 7?"}],
            "chosen": [{"role": "assistant", "content": RIGHT}],
            "rejected": [{"role": "assistant", "content": SLIP}],
        }
    ]


def test_a_run_with_nothing_to_learn_from_says_so(export):
    rows, message = export("cot", [SLIP], "sft")
    assert rows == []
    assert "Wrote nothing" in message


@pytest.mark.parametrize("strategy", ["cot", "brown", "vote"])
def test_false_arithmetic_is_no_example_under_any_strategy(export, strategy):
    assert export(strategy, [LUCKY], "sft")[0] == []


def test_a_false_step_that_the_question_states_may_be_quoted(export):
    reply = "You wrote 6 * 7 = 48\nThe final answer is 42."
    assert export("cot", [reply], "sft", question="I got 6 * 7 = 48. What should it be?", answer="42")[0]


def test_a_reply_that_failed_a_check_anywhere_is_no_example(export, tmp_path):
    (tmp_path / "strict.py").write_text("CHECKS = [lambda value, text: 'Say why.']")
    # A vote checks only its winner, but the other sample says the same after other thinking.
    replies = [Say(RIGHT, reasoning={"reasoning": thought}) for thought in ("Sixes.", "Sevens.")]
    assert export("vote", replies, "sft", "--samples", 2, "--plugin", tmp_path / "strict.py")[0] == []


def test_replies_that_differ_only_in_their_thinking_are_each_kept(export):
    replies = [Say(RIGHT, reasoning={"reasoning": thought}) for thought in ("Sixes.", "Sevens.")]
    rows, _ = export("vote", replies, "sft", "--samples", 2)
    assert {row["completion"][0]["content"] for row in rows} == {
        f"<think>\n{thought}\n</think>\n\n{RIGHT}" for thought in ("Sixes.", "Sevens.")
    }


def test_an_attempt_that_the_judge_never_saw_is_not_rejected(export):
    replies = [f"The final answer is {city}." for city in ("Mumbai", "Bombay", "Mumbai")]
    row = {"question": "Which is India's largest city?", "answer": "Mumbai"}
    assert export("vote", replies, "dpo", "--samples", 3, "--judge", "scripted", **row)[0] == []


def test_a_reply_to_a_later_turn_is_not_put_under_the_bare_question(export, tmp_path):
    (tmp_path / "again.py").write_text(
        "class Again:\n"
        "    name = 'again'\n"
        "    async def run(self, query, context):\n"
        "        first = await context.call(query.messages)\n"
        "        turns = [{'role': 'assistant', 'content': first.text}, {'role': 'user', 'content': 'Sure?'}]\n"
        "        return await context.conclude(await context.call([*query.messages, *turns]))\n"
        "STRATEGIES = [Again()]\n"
    )
    replies = [lambda body: f"Sorry. {RIGHT}" if last_text(body) == "Sure?" else SLIP]
    assert export("again", replies, "dpo", "--plugin", tmp_path / "again.py")[0] == []


@pytest.mark.parametrize("file_format", ["sft", "dpo"])
def test_a_history_is_kept_in_the_roles_and_strings_that_templates_take(export, file_format):
    messages = [
        {"role": "developer", "content": "Be exact."},
        {"role": "user", "content": [{"type": "text", "text": "Hello."}]},
        {"role": "assistant", "content": "Hi."},
        {"role": "user", "content": [{"type": "text", "text": "What is 6 * 7?"}]},
    ]
    [row], _ = export("vote", [SLIP, RIGHT], file_format, "--samples", 2, messages=messages, answer="42")
    assert [(message["role"], message["content"][:14]) for message in row["prompt"]] == [
        ("system", "Be exact."),
        ("user", "Hello."),
        ("assistant", "Hi."),
        ("user", "What is 6 * 7?"),
    ]


def test_a_question_with_an_image_is_left_out_with_a_warning(export):
    parts = [{"type": "image_url", "image_url": {"url": "data:,"}}, {"type": "text", "text": "How many?"}]
    rows, message = export("cot", [RIGHT], "sft", messages=[{"role": "user", "content": parts}], answer="42")
    assert rows == []
    assert "such as an image" in message


@pytest.mark.needs("sandbox")
def test_code_is_graded_by_all_its_tests_and_not_only_the_one_shown(export):
    replies = [f"```python\ndef double(n):\n    return {body}\n```" for body in ("4", "4", "n + n")]
    row = {"question": "Write double(n).", "answer": "assert double(2) == 4\nassert double(3) == 6"}
    [pair], _ = export("vote", replies, "dpo", "--samples", 3, "--kind", "code", **row)
    assert (pair["chosen"][0]["content"], pair["rejected"][0]["content"]) == (replies[2], replies[0])


@pytest.mark.needs("shared")
@pytest.mark.parametrize(("task", "warned"), [("gsm8k", True), ("gsm8k:train", False)])
def test_a_test_split_is_warned_of(cli, server, shared_dir, tmp_path, task, warned):
    server.script(RIGHT)
    cli(
        "eval",
        task,
        "-s",
        "cot",
        "--limit",
        1,
        "--data-dir",
        shared_dir / "data",
        "--out",
        tmp_path / "run",
        *server.flags,
    )
    assert ("test split" in cli("export", tmp_path / "run", "--format", "sft").err) == warned


def test_b3_only_checked_answers_are_learned_from_unless_a_confidence_is_given(cli, tmp_path):
    policy = "Boots can be returned within 30 days of delivery."
    row = {"question": "Can I return boots?", "answer": policy, "context": policy}
    (tmp_path / "log.jsonl").write_text(json.dumps(row))
    cli("check", tmp_path / "log.jsonl", "--out", tmp_path / "run", "--max-calls", 0)
    export = ("export", tmp_path / "run", "--format", "sft", "--by", "verdict")
    assert "Wrote nothing" in cli(*export).err
    assert policy in cli(*export, "--min-confidence", 0.5).out
