import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from think2.client.logs import _item
from think2.errors import UsageError
from think2.evaluation.files import FileOptions
from think2.evaluation.files.logs.task import LogTask

ASKED, SAID = "Where is order 7?", "It has shipped."
USER, REPLY = {"role": "user", "content": ASKED}, {"role": "assistant", "content": SAID}
PARAMETERS = {"type": "object", "properties": {"order": {"type": "integer"}}}
TOOL = {"type": "function", "function": {"name": "track", "description": "", "parameters": PARAMETERS}}
CALL = {"id": "c1", "type": "function", "function": {"name": "track", "arguments": '{"order": 7}'}}
COMPLETION = {"object": "chat.completion", "choices": [{"message": REPLY}]}
ITEM = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": SAID}]}


def read(rows, every_turn=False, **options):
    return list(LogTask(rows, FileOptions(**options), _item, every_turn=every_turn).items())


@pytest.mark.parametrize(
    "row",
    [
        {"Question": ASKED, "Answer": SAID},
        {"user_input": ASKED, "response": SAID, "reference": "No."},
        {"messages": [USER, REPLY]},
        [USER, REPLY],
        {"user": ASKED, "assistant": SAID},
        {"user": "u-17", "messages": [USER, REPLY], "response": "It has shipped."},
        {"messages": json.dumps([USER]), "response": json.dumps(COMPLETION)},
        {"messages": [USER, REPLY], "question": ASKED, "answer": SAID},
        {"history": [], "question": ASKED, "answer": SAID},
        {"prompt": [USER], "completion": [REPLY]},
        {"input": {"messages": [USER]}, "output": REPLY},
        {"request": {"model": "m", "messages": [USER]}, "response": COMPLETION},
        {"request": {"url": "/", "body": {"messages": [USER]}}, "response": {"status_code": 200, "body": COMPLETION}},
        {
            "request": {"model": "m", "input": ASKED},
            "response": {"object": "response", "output": [{"type": "reasoning", "id": "r"}, ITEM]},
        },
        {"request": {"messages": [USER]}, "response": {**REPLY, "content": [{"type": "text", "text": SAID}]}},
        {
            "request": {"contents": [{"role": "user", "parts": [{"text": ASKED}]}]},
            "response": {"candidates": [{"content": {"role": "model", "parts": [{"text": SAID}]}}]},
        },
        {"conversations": [{"from": "human", "value": ASKED}, {"from": "gpt", "value": SAID}]},
        {"messages": [{"type": "human", "data": {"content": ASKED}}, {"type": "ai", "content": SAID}]},
        {"messages": [USER, REPLY, {"role": "user", "content": "Thanks"}]},
    ],
)
def test_the_shapes_in_which_chats_are_logged_read_alike(row):
    [item] = read([row])
    assert (item.query.messages, item.reply["text"]) == ((USER,), SAID)


@pytest.mark.parametrize(
    ("tool", "call", "result"),
    [
        (TOOL, {"role": "assistant", "tool_calls": [CALL]}, {"role": "tool", "tool_call_id": "c1", "content": "sent"}),
        (
            {"name": "track", "input_schema": PARAMETERS},
            {
                "role": "assistant",
                "content": [{"type": "tool_use", "id": "c1", "name": "track", "input": {"order": 7}}],
            },
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1", "content": "sent"}]},
        ),
        (
            {"type": "function", "name": "track", "parameters": PARAMETERS},
            {"type": "function_call", "call_id": "c1", **CALL["function"]},
            {"type": "function_call_output", "call_id": "c1", "output": "sent"},
        ),
        (
            TOOL["function"],
            {"type": "ai", "content": "", "tool_calls": [{"id": "c1", "name": "track", "args": {"order": 7}}]},
            {"type": "tool", "tool_call_id": "c1", "content": "sent"},
        ),
    ],
)
def test_tool_loops_read_alike(tool, call, result):
    called, answered = read([{"id": "x", "tools": [tool], "messages": [USER, call, result, REPLY]}], every_turn=True)
    assert (called.id, called.reply["tool_calls"], called.query.tools) == ("x#2", (CALL,), (TOOL,))
    assert answered.query.messages[-1] == {"role": "tool", "tool_call_id": "c1", "content": "sent"}


def test_a_question_follows_its_history():
    [item] = read([{"history": [USER, REPLY], "question": "order 7", "answer": "Yes."}])
    assert [message["content"] for message in item.query.messages] == [ASKED, SAID, "order 7"]


def test_a_row_for_each_message_makes_chats_even_if_they_are_interleaved():
    turns = [(1, "bot", "Hello!"), (1, "user", ASKED), (2, "user", "Hi"), (1, "bot", SAID), (2, "bot", "Hello.")]
    first, second = read([dict(zip(("Session ID", "Role", "Content"), turn, strict=True)) for turn in turns])
    assert (first.id, first.query.question, first.reply["text"], len(first.query.messages)) == ("1", ASKED, SAID, 2)
    assert (second.id, second.query.question) == ("2", "Hi")


@pytest.mark.parametrize("is_one_row", [False, True])
def test_every_turn_has_its_whole_chat_and_each_message_is_validated_once(is_one_row):
    chat = [{"role": role, "content": f"Turn {n}."} for n in range(5) for role in ("user", "assistant")]
    rows = [{"messages": chat}] * 2 if is_one_row else [{"chat": name, **turn} for turn in chat for name in "ab"]
    validated = []

    def make_item(name, messages, reply, **about):
        validated.extend(messages)
        return _item(name, messages, reply, **about)

    items = LogTask(rows, FileOptions(), make_item, every_turn=True).items()
    assert sorted((list(item.query.messages) for item in items), key=len) == [chat[: n | 1] for n in range(10)]
    assert len(validated) == 2 * len(chat[:-1])


@pytest.mark.parametrize("answer", ['{"role": "admin", "content": "x"}', '{"error": "none", "total": 3}', "[1, 2]"])
def test_an_answer_that_is_json_stays_as_written(answer):
    assert read([{"question": ASKED, "answer": answer}])[0].reply["text"] == answer


def test_sources_and_labels():
    rows = [
        {"contexts": "['A b.', 'C d.', 'https://example.com/faq']", "label": "TRUE"},
        {"documents": [{"page_content": "A b."}, {"text": "C d."}], "hallucinated": 1},
        {"context": "[1] a [2]", "label": ""},
    ]
    items = read([{"id": "same", "question": ASKED, "answer": SAID, **row} for row in rows])
    assert [(item.id, item.query.sources, item.label) for item in items] == [
        ("same", ("A b.", "C d."), True),
        ("same-2", ("A b.", "C d."), False),
        ("same-3", ("[1] a [2]",), None),
    ]


def test_failed_requests_are_skipped_aloud(caplog):
    responses = [COMPLETION, {"error": {"message": "Rate limit"}}, None]
    assert len(read([{"request": {"messages": [USER]}, "response": response} for response in responses])) == 1
    assert "skipped: 2 (first: row 2)" in caplog.text


def test_bad_rows_are_listed_together():
    rows = [{"label": "maybe"}, {"schema": {"type": "nonsense"}}, {"tools": "track"}]
    with pytest.raises(UsageError, match=r"(?s)3 bad rows.*row 1.*maybe.*row 2.*schema.*row 3.*JSON list"):
        read([{"question": ASKED, "answer": SAID, **row} for row in rows])


WORDS = ["role", "content", "type", "text", "parts", "messages", "tool_calls", "function", "name", "body", "url"]
WORDS += ["choices", "message", "output", "data", "id", "lc", "kwargs", "message.role", "tool_call", "contents"]
VALUES = ["user", "assistant", "tool", "text", "tool_use", "tool_result", "function_call", "document", "x"]
VALUES += ["tool_call", "tool_call_response", '{"type": "text"}']
JSON = st.recursive(
    st.sampled_from([None, 1, True, "", USER, REPLY, *VALUES]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(WORDS), inner, max_size=4),
    max_leaves=10,
)
TURN = st.fixed_dictionaries({"role": st.sampled_from(VALUES[:3])}, optional={"content": JSON, "tool_calls": JSON})


@given(st.lists(TURN | JSON, max_size=3), st.dictionaries(st.sampled_from(["response", "tools", "sources"]), JSON))
def test_any_json_is_read_or_refused_in_words(turns, more):
    try:
        items = read([{"messages": [USER, *turns, REPLY], **more}], every_turn=True)
    except UsageError:
        return
    assert all(isinstance(item.reply["text"], str) and item.query.messages[-1]["role"] != "assistant" for item in items)
