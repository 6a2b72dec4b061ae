"""Whether `content` is the reply that the model wrote, and not what was convenient to check."""

import pytest

WHY = "Explain how bread rises."


@pytest.mark.parametrize("model", ["think2", "think2/cot"])
@pytest.mark.parametrize(
    ("question", "said"),
    [
        (WHY, "Yeast eats sugar.\nFinal answer: Gas."),
        (WHY, "Planning: think.\nMonitoring: yeast.\nEvaluation: fine."),
        ("Can you help me with my CV?", "Paste it here. The final answer is yes."),
        ("How much protein should I eat?", "About 50 g a day."),
        ("Describe a project's life.", "## Planning\nScope.\n## Execution\nThe final answer is work."),
    ],
)
def test_a_reply_is_not_cut_down_to_its_answer(proxy, server, stream, model, question, said):
    server.script(said)
    reply = proxy.reply(question, model, stream=stream)
    assert reply.content == reply.think2["text"] == said
    assert len(server.requests) == 1


def test_a_named_kind_gives_the_value_beside_the_whole_text(proxy, server, stream):
    server.script(said := "Three and four make seven.\nThe final answer is 7.")
    reply = proxy.reply(stream=stream, extra_body={"think2": {"kind": "number"}})
    assert (reply.content, reply.think2["value"], reply.think2["status"]) == (said, "7", "checked")


@pytest.mark.parametrize(
    "messages",
    [
        [{"role": "system", "content": "We use Rust."}, {"role": "user", "content": "Write a function that adds."}],
        [{"role": "user", "content": "Fix this function:\n```go\nfunc f() int { return }\n```"}],
    ],
)
def test_code_is_not_forced_into_python(proxy, server, messages):
    server.script("fn add() {}")
    assert proxy.reply(messages).content == "fn add() {}"
    assert [request["messages"] for request in server.requests] == [messages]


def test_a_checked_piece_is_left_whole(start, server, tmp_path):
    (tmp_path / "lenient.py").write_text("CHECKS = [lambda value, text: True]")
    server.script("A quiz.\nFinal answer: love.")
    reply = start({"plugins": [str(tmp_path / "lenient.py")]}).reply("Write a poem about a quiz.")
    assert reply.content == "A quiz.\nFinal answer: love."
