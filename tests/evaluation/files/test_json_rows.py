import json

import pytest

from think2.errors import UsageError
from think2.evaluation.files.formats import json_rows

ROWS = [{"question": "One\u2028line?", "answer": 0}, {"question": "Two?", "answer": 2.5}]
LINES = "\n".join(json.dumps(row, ensure_ascii=False) for row in ROWS)
SHAPES = {
    "array": json.dumps(ROWS, indent=2),
    "lines": LINES,
    "spaced lines": "\ufeff\r\n" + LINES.replace("\n", "\r\n \r\n"),
    "utf-16": LINES.encode("utf-16"),
    "wrapped": json.dumps({"version": 1, "tags": ["x"], "data": ROWS}),
    "wrapped twice": json.dumps({"result": {"questions": ROWS}}, indent=1),
    "wrapped, a row a line": '{"data": [\n' + LINES.replace("\n", ",\n") + "\n]}",
    "jq": "\n".join(json.dumps(row, indent=2) for row in ROWS),
    "columns": json.dumps({key: [row[key] for row in ROWS] for key in ROWS[0]}),
    "pandas": json.dumps({key: dict(enumerate(row[key] for row in ROWS)) for key in ROWS[0]}),
    "pandas split": json.dumps({"columns": list(ROWS[0]), "data": [list(row.values()) for row in ROWS]}),
    "mixed keys": LINES.replace("question", "Problem", 1),
    "fenced": f"```json\n{json.dumps(ROWS, indent=2)}\n```\n",
}


@pytest.mark.parametrize("name", ["data.json", "data.jsonl"])
@pytest.mark.parametrize("shape", SHAPES)
def test_the_contents_decide_not_the_name(read, shape, name):
    items = read(SHAPES[shape], name)
    assert [(item.query.question, item.gold) for item in items] == [("One\u2028line?", ("0",)), ("Two?", ("2.5",))]


def test_one_object_is_one_row(read):
    assert [item.gold for item in read(json.dumps(ROWS[1]), "data.json")] == [("2.5",)]


def test_keys_become_ids(read):
    assert [item.id for item in read(json.dumps(dict(zip("xy", ROWS, strict=True))), "data.json")] == ["x", "y"]


def test_several_lists_need_a_choice(read):
    splits = json.dumps({"train": ROWS[:1], "test": ROWS[1:]})
    with pytest.raises(UsageError, match=r"'train', 'test'.*--sheet"):
        read(splits, "data.json")
    assert [item.query.question for item in read(splits, "data.json", sheet="test")] == ["Two?"]


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (LINES + '\n{"question": "cut', "line 3: .* is not valid JSON"),
        ('{"question": oops}\n' + LINES, "line 1: .* is not valid JSON"),
        (LINES + '\n{"question": "x", "answer": 1, "answer": 2}', "line 3: .*'answer' has two values"),
        (LINES + '\n{"question": "\\ud83d"}', "line 3: .*Unicode pair"),
        ('[\n{"question": "x"},\n\n{"answer": 7}\n]', "item 2: has no question, only .*7"),
        ('[\n{"question": "x"}\n{"question": "y"}]', "line 3: not valid JSON"),
        pytest.param("[" * 200_000, "nested too deeply", id="deep"),
        ('{"data": [{"Frage": "Wo?"}]}', "'Frage'.*--column"),
    ],
)
def test_faults_name_their_place(read, contents, message):
    with pytest.raises(UsageError, match=message):
        read(contents, "data.json")


def test_the_size_limit_spares_json_lines(read, monkeypatch):
    monkeypatch.setattr(json_rows, "MAX_JSON_BYTES", 10)
    assert len(read(LINES, "data.json")) == 2
    with pytest.raises(UsageError, match="Save it as JSON Lines"):
        read(SHAPES["array"], "data.json")
