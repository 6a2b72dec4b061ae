"""Logs as tracing and evaluation tools export them, and paths into them. The texts are our own."""

import csv
import io
import json
import re
import shlex
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import think2
from tests.evaluation.files.test_logs import ASKED, CALL, COMPLETION, PARAMETERS, REPLY, SAID, TOOL, USER
from think2.client.logs import _item
from think2.errors import UsageError
from think2.evaluation.files import FileOptions
from think2.evaluation.files.logs.task import LogTask
from think2.evaluation.files.paths import at, walk

CASES = [json.loads(line) for line in Path(__file__).with_name("log_cases.jsonl").read_text().splitlines()]
SYSTEM = {"role": "system", "content": "Be brief."}


def as_lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def as_csv(*rows, spell=json.dumps):
    text = io.StringIO()
    writer = csv.DictWriter(text, list({key: 0 for row in rows for key in row}))
    writer.writeheader()
    writer.writerows({key: cell if isinstance(cell, str) else spell(cell) for key, cell in row.items()} for row in rows)
    return text.getvalue()


@pytest.fixture
def read_log(tmp_path):
    def read(text, every_turn=False, **options):
        (path := tmp_path / "log.txt").write_text(text)
        return list(LogTask(path, FileOptions(**options), _item, every_turn=every_turn).items())

    return read


def parts(role, *listed):
    return {"role": role, "parts": [{"type": "text", "content": p} if isinstance(p, str) else p for p in listed]}


def lc(name, **kwargs):
    return {"lc": 1, "type": "constructor", "id": ["langchain", "schema", "messages", name], "kwargs": kwargs}


def otlp(**attributes):
    pairs = [{"key": key, "value": {"stringValue": json.dumps(value)}} for key, value in attributes.items()]
    return {"resourceSpans": [{"resource": {}, "scopeSpans": [{"spans": [{"spanId": "s", "attributes": pairs}]}]}]}


GEN_AI = {"gen_ai.input.messages": [parts("user", ASKED)], "gen_ai.output.messages": [parts("assistant", SAID)]}
PROMPTFOO = {"prompt": {"raw": ASKED, "label": "{{q}}"}, "vars": {"q": ASKED}, "response": {"output": SAID}}
ROWS = {
    "otel": {"name": "chat", "attributes": GEN_AI, "events": [{"attributes": {"x": 1}}]},
    "otel flat": GEN_AI,
    "otel choices": GEN_AI
    | {"gen_ai.output.messages": [parts("assistant", text) | {"finish_reason": "stop"} for text in (SAID, "No.")]},
    "openllmetry": {
        "gen_ai.prompt.0.role": "user",
        "gen_ai.prompt.0.content": ASKED,
        "gen_ai.completion.0.role": "assistant",
        "gen_ai.completion.0.content": SAID,
    },
    "phoenix frame": {
        "span_kind": "LLM",
        "attributes.llm.input_messages": [{"message.role": "user", "message.content": ASKED}],
        "attributes.llm.output_messages": [
            {
                "message.role": "assistant",
                "message.contents": [{"message_content.type": "text", "message_content.text": SAID}],
            }
        ],
    },
    "phoenix chain": {"span_kind": "CHAIN", "attributes.input.value": ASKED, "attributes.output.value": SAID},
    "phoenix span": {
        "attributes": {
            "llm.input_messages.0.message.role": "user",
            "llm.input_messages.0.message.content": ASKED,
            "output.value": json.dumps(COMPLETION),
        }
    },
    "langsmith chain": {"run_type": "chain", "inputs": {"query": ASKED}, "outputs": {"result": SAID}},
    "langsmith openai": {"inputs": {"model": "m", "messages": [USER]}, "outputs": COMPLETION},
    "langsmith graph": {"inputs": {"messages": [["user", ASKED]]}, "outputs": {"messages": [USER, REPLY]}},
    "langfuse text": {"input": json.dumps(ASKED), "output": json.dumps(SAID)},
    "langfuse generation": {"type": "GENERATION", "traceId": "t", "input": {"messages": [USER]}, "output": REPLY},
    "promptfoo": PROMPTFOO,
    "promptfoo chat": PROMPTFOO | {"prompt": {"raw": json.dumps([USER])}},
    "litellm": {"user": "u1", "messages": "{}", "proxy_server_request": {"messages": [USER]}, "response": COMPLETION},
    "ollama": {"request": {"messages": [USER]}, "response": {"model": "m", "message": REPLY, "done": True}},
    "own columns": {"question": ASKED, "response": SAID, "inputs": "3 files", "outputs": "1 file"},
    "retrieval with gold": {"query": ASKED, "answer": "Gold.", "result": SAID, "source_documents": []},
    "attributes of another kind": {"question": ASKED, "answer": SAID, "attributes": {"plan": "free"}},
}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["filename"])
def test_c12_the_wrong_answer_of_an_export_is_found(cli, tmp_path, case):
    (log := tmp_path / case["filename"]).write_text(case["content"])
    result = cli("check", log, "--out", tmp_path / "run", "--max-calls", 0, *case.get("args", ()))
    assert result.code == 0, result.err
    rows = list(think2.Run(tmp_path / "run").rows())
    doubted = [row["status"] == "doubtful" for row in rows]
    assert {"rows": len(rows), "doubted": doubted, "texts": [row["text"] for row in rows]} == case["expected"]


@pytest.mark.parametrize("name", ROWS)
def test_c12_an_export_reads_alike_in_any_format_and_with_one_row(read_log, name):
    row = ROWS[name]
    for text, count in [(as_lines(row), 1), (as_lines(row, row), 2), (as_csv(row), 1), (as_csv(row, spell=repr), 1)]:
        assert [(item.query.messages, item.reply["text"]) for item in read_log(text)] == [((USER,), SAID)] * count


@pytest.mark.parametrize(
    "text",
    [
        as_lines(otlp(**GEN_AI)),
        as_lines(otlp(**GEN_AI), otlp(**{"http.route": "/"})),
        json.dumps({"results": {"results": [PROMPTFOO, {"prompt": {"raw": "Hi"}, "vars": {}, "error": "429"}]}}),
        as_lines(PROMPTFOO, PROMPTFOO | {"response": {"error": "Too many requests", "cached": False}}),
        json.dumps({"data": [ROWS["langfuse generation"]], "meta": {"page": 1}}, indent=1),
    ],
    ids=["otlp", "otlp lines", "promptfoo", "promptfoo lines", "langfuse"],
)
def test_c12_rows_are_found_inside_a_whole_export(read_log, text):
    [item] = read_log(text)
    assert (item.query.messages, item.reply["text"]) == ((USER,), SAID)


@pytest.mark.parametrize(
    "row",
    [
        {
            "gen_ai.system_instructions": [{"type": "text", "content": "Be brief."}],
            "gen_ai.tool.definitions": [{"type": "function", "name": "track", "parameters": PARAMETERS}],
            "gen_ai.input.messages": [
                parts("user", ASKED),
                parts("assistant", {"type": "tool_call", "id": "c1", "name": "track", "arguments": {"order": 7}}),
                parts("tool", {"type": "tool_call_response", "id": "c1", "response": "sent"}),
            ],
            "gen_ai.output.messages": [parts("assistant", {"type": "reasoning", "content": "Hm."}, SAID)],
        },
        {
            "attributes.llm.tools": [{"tool.json_schema": json.dumps(TOOL)}],
            "attributes.llm.input_messages": [
                *({f"message.{key}": value for key, value in each.items()} for each in (SYSTEM, USER)),
                {
                    "message.role": "assistant",
                    "message.tool_calls": [
                        {"tool_call.id": "c1", **{f"tool_call.function.{k}": v for k, v in CALL["function"].items()}}
                    ],
                },
                {"message.role": "tool", "message.tool_call_id": "c1", "message.content": "sent"},
            ],
            "attributes.output.value": SAID,
        },
        {
            "extra": {"invocation_params": {"tools": [TOOL]}},
            "inputs": {
                "messages": [
                    [
                        lc("SystemMessage", content="Be brief."),
                        lc("HumanMessage", content=ASKED),
                        lc("AIMessage", content="", tool_calls=[{"id": "c1", "name": "track", "args": {"order": 7}}]),
                        lc("ToolMessage", content="sent", tool_call_id="c1"),
                    ]
                ]
            },
            "outputs": {"generations": [[{"text": SAID, "message": lc("AIMessageChunk", content=SAID)}]]},
        },
        {
            "id": "x",
            "tools": [TOOL],
            "messages": [
                SYSTEM,
                USER,
                {"role": "assistant", "tool_calls": [CALL]},
                {"role": "tool", "tool_call_id": "c1", "content": "sent"},
                REPLY,
            ],
        },
    ],
    ids=["otel", "phoenix", "langsmith", "one line"],
)
def test_c12_tools_calls_and_instructions_are_kept(read_log, row):
    called, answered = read_log(as_lines(row), every_turn=True)
    assert (called.query.messages, called.query.tools, called.reply["tool_calls"]) == ((SYSTEM, USER), (TOOL,), (CALL,))
    assert answered.query.messages[-1] == {"role": "tool", "tool_call_id": "c1", "content": "sent"}
    assert answered.reply["text"] == SAID


def test_of_a_trace_only_the_models_calls_are_checked(read_log, caplog):
    chain, call = ROWS["langsmith chain"] | {"id": "chain"}, ROWS["langsmith openai"] | {"id": "llm", "run_type": "llm"}
    tool = {"run_type": "tool", "inputs": {"input": "order 7"}, "outputs": {"output": "On its way"}}
    assert [item.id for item in read_log(as_lines(chain, tool, call))] == ["llm"]
    assert "skipped: 2 (first: line 1)" in caplog.text
    assert [item.id for item in read_log(as_lines(chain, tool))] == ["chain"]


@pytest.mark.parametrize("header", ["chat", "Conversation", "thread"])
def test_c12_a_chat_column_beside_a_speaker_is_an_id(read_log, header):
    items = read_log(f"{header},speaker,content\n1,user,{ASKED}\n2,user,Hi\n1,assistant,{SAID}\n2,assistant,Hello.\n")
    assert [(item.id, len(item.query.messages), item.query.question) for item in items] == [
        ("1", 1, ASKED),
        ("2", 1, "Hi"),
    ]


def test_c11_the_response_is_checked_and_never_the_gold(read_log, caplog):
    failed = {"question": ASKED, "answer": "Gold."}
    row = failed | {"response": SAID, "context": "Order 7 has shipped."}
    for text in (as_csv(row, failed), as_lines(failed, row)):
        assert [item.reply["text"] for item in read_log(text)] == [SAID]
    assert "'response' is checked, not 'answer'" in caplog.text
    assert read_log(as_csv(row), columns={"answer": "answer"})[0].reply["text"] == "Gold."
    read_log(as_csv(failed | {"gpt4_answer": SAID, "gold_answer": "Gold."}))
    assert "'answer' is checked, not 'gpt4_answer'." in caplog.text


@pytest.mark.parametrize(
    "row",
    [
        {"input": ASKED, "output": {"result": SAID, "seconds": 2}},
        {"input": {"args": [ASKED], "kwargs": {}}, "output": {"data": {"text": SAID}}},
        {"inputs": {"question": ASKED}, "outputs": {"final reply": {"text": SAID}}},
        {"question": ASKED, "response": {"ok": True, "payload": COMPLETION}},
        {"request": {"payload": {"messages": [USER]}}, "response": SAID},
        {"event": {"question": ASKED, "llm": {"response": SAID}}},
        {"request": {"query": ASKED, "user": "u1"}, "response": {"answer": SAID}},
        {"response": {"status_code": 200, "body": COMPLETION}, "body": {"messages": [USER]}},
        {"req": {"text": ASKED}, "hits": [{"text": "A b."}], "res": {"answer": SAID}},
        {"dialogue": [USER, REPLY]},
    ],
)
@pytest.mark.parametrize("write", [as_lines, as_csv])
def test_an_unknown_envelope_is_refused_with_the_flag_that_reads_it(read_log, row, write):
    columns = {}
    for _ in range(3):
        try:
            items = read_log(write(row), columns=columns)
            break
        except UsageError as error:
            role, _, path = shlex.split(re.search(r"--column ('.*?'|\S+)", str(error))[1])[0].partition("=")
            columns[role] = path
    assert columns
    assert (items[0].query.messages, items[0].reply["text"]) == ((USER,), SAID)


@pytest.mark.parametrize("row", [{"custom_id": "a", "response": {"status_code": 200, "body": COMPLETION}}, COMPLETION])
def test_answers_alone_are_refused_with_no_path_to_the_answer(read_log, row):
    with pytest.raises(UsageError, match=r"answers but no questions.*custom_id"):
        read_log(as_lines(row))
    with pytest.raises(UsageError, match=r"an answer but no question are skipped: 1 \(first: line 2\)\.$"):
        read_log(as_csv({"question": "", "answer": SAID}))


def test_empty_and_redacted_responses_are_skipped_aloud(read_log, caplog):
    hidden = {"choices": [{"message": REPLY | {"content": "redacted-by-litellm"}}]}
    rows = [{"call_type": "acompletion", "messages": [USER], "response": each} for each in (COMPLETION, {}, hidden)]
    assert [len(read_log(write(*rows))) for write in (as_lines, as_csv)] == [1, 1]
    assert "no answer are skipped: 1 (first: line 2)" in caplog.text
    assert "redacted when it was logged are skipped: 1 (first: line 3)" in caplog.text
    assert read_log(as_csv({"question": ASKED, "answer": "{}"}), kind="json")[0].reply["text"] == "{}"


POLICY = "Orders are shipped within two working days."
PAIR = {"question": ASKED, "answer": SAID}


@pytest.mark.parametrize(
    ("row", "columns"),
    [
        (PAIR | {"context": {"user_id": "u17"}, "retrieved_chunks": [POLICY]}, {}),
        (PAIR | {"sources": ["https://example.com/a"], "context": POLICY}, {}),
        ({"input": {"args": [ASKED], "kwargs": {"context": POLICY}}, "output": SAID}, {"question": "input.args.0"}),
        ({"inputs": {"question": ASKED}, "outputs": {"answer": SAID, "docs": [{"page_content": POLICY}]}}, {}),
        ({"request": {"messages": [USER], "documents": [POLICY]}, "response": COMPLETION}, {}),
    ],
)
def test_sources_are_found_at_any_depth_and_their_place_is_named(read_log, caplog, row, columns):
    assert read_log(as_csv(row), columns=columns)[0].query.sources == (POLICY,)
    assert "the sources are read from" in caplog.text
    assert not read_log(as_csv(row), columns=columns | {"sources": ""})[0].query.sources


@pytest.mark.parametrize(
    ("more", "used", "wanted"),
    [
        ({"rag": [{"hits": [{"node": POLICY}]}]}, (), POLICY),
        ({"source": "Mobile app", "evidence": POLICY}, ("Mobile app",), POLICY),
        ({"meta": {"context": "Fee: $5"}}, (), "Fee: $5"),
        ({"context": {"plan": "pro"}}, (), '{"plan": "pro"}'),
    ],
)
def test_text_that_may_be_sources_is_pointed_out_with_its_flag(read_log, caplog, more, used, wanted):
    assert read_log(as_lines(PAIR | more))[0].query.sources == used
    path = re.findall(r"--column '?sources=([^'\s]+)", caplog.text)[-1]
    assert read_log(as_lines(PAIR | more), columns={"sources": path})[0].query.sources == (wanted,)


def test_what_the_model_wrote_or_was_told_is_not_taken_for_sources(read_log, caplog):
    tool = {"name": "find", "parameters": {"properties": {"context": {"description": POLICY}}}}
    row = {"request": {"messages": [USER], "tools": [tool]}, "response": {"sources": [POLICY]}}
    assert not read_log(as_lines(row), kind="json")[0].query.sources
    assert not caplog.text


def test_sources_in_the_row_of_a_question_reach_only_its_answer(read_log):
    turns = f"user,{ASKED},{POLICY}\nassistant,{SAID},\nuser,Hi,\nassistant,Hello.,\n"
    assert [item.query.sources for item in read_log(f"role,content,context\n{turns}")] == [(POLICY,), ()]


@pytest.mark.parametrize(
    ("more", "options", "is_silent"),
    [
        ({"schema": {"type": "object"}}, {}, True),
        ({}, {"kind": "json"}, True),
        ({"system": "Reply in JSON."}, {}, False),
    ],
)
def test_json_that_the_model_was_asked_for_is_the_answer(read_log, caplog, more, options, is_silent):
    answer = json.dumps({"answer": SAID, "confidence": 0.9})
    [item] = read_log(as_csv({"question": ASKED, "response": answer, **more}), **options)
    assert item.reply["text"] == answer
    assert is_silent == ("--column answer=response.answer" not in caplog.text)


def test_json_among_replies_in_prose_is_a_reply(read_log, caplog):
    answers = [json.dumps({"text": SAID}), SAID]
    items = read_log(as_lines(*({"question": ASKED, "answer": answer} for answer in answers)))
    assert [item.reply["text"] for item in items] == answers
    assert "line 1: the answer" in caplog.text


def test_a_chat_that_was_cut_off_is_not_prose(read_log):
    with pytest.raises(UsageError, match=r"line 2: the answer .* cut off"):
        read_log(as_csv({"input": ASKED, "output": json.dumps(COMPLETION)[:-12]}))


def test_paths_serve_every_role_and_eval_too(read, read_log):
    row = {"Input": json.dumps({"q": ASKED, "hits": [{"t": "A b."}, {"t": "C d."}]}), "out": {"a.b": ["No.", SAID]}}
    columns = {"question": "input.q", "answer": "out.a.b.-1"}
    [item] = read_log(as_csv(row), columns=columns | {"sources": "Input.hits.*.t"})
    assert (item.query.question, item.query.sources, item.reply["text"]) == (ASKED, ("A b.", "C d."), SAID)
    [item] = read([row], columns=columns)
    assert (item.query.messages, item.gold) == ((USER,), (SAID,))
    with pytest.raises(UsageError, match=r"no value at 'out\.typo'"):
        read([row], columns=columns | {"answer": "out.typo"})


JSON = st.recursive(
    st.integers(0, 9),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["a", "b c", "0", "x.y"]), inner),
    max_leaves=6,
)


@settings(max_examples=50)
@given(JSON, st.text("a0.-*²", max_size=6))
def test_a_suggested_path_leads_to_its_value_even_through_json_in_a_string(value, any_path):
    for path, inner in walk(value):
        assert at(value, path) == at(json.dumps(json.dumps(value)), path) == inner
    assert at(value, any_path) == at(json.dumps(value), any_path)
