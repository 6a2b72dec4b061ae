import hashlib
import json
import tracemalloc

import numpy as np
import pyarrow
import pytest

from think2.errors import UsageError
from think2.evaluation.tasks import TaskOptions, open_task

ROWS = [{"question": "a", "answer": 1}, {"question": "b", "answer": 2}]


def test_a_file_task(tmp_path):
    path = tmp_path / "my quiz.v2.csv"
    path.write_bytes(b"question,answer\na,1\nb,2\n")
    task = open_task(str(path))
    assert (task.name, task.is_test_split, task.rule) == ("my quiz.v2", False, "final number equal to the gold")
    assert task.data_hash == hashlib.sha256(path.read_bytes()).hexdigest()
    assert list(task.items()) == list(task.items()) == list(open_task(ROWS).items())
    assert open_task(task) is task
    path.write_bytes(b"question,answer\na,1\nb,3\n")
    assert [item.gold for item in task.items()] == [("1",), ("2",)]


class Frame:
    name = columns = ("as pandas has them",)

    def items(self):
        raise AssertionError

    def to_dict(self, orient="dict"):
        assert orient == "records"
        return [{"question": np.str_(row["question"]), "answer": np.int64(row["answer"])} for row in ROWS]


@pytest.mark.parametrize(
    "make",
    [
        lambda: iter(ROWS),
        Frame,
        lambda: pyarrow.Table.from_pylist(ROWS),
        lambda: {"question": [*"ab"], "answer": [1, 2]},
    ],
)
def test_rows_from_python(make):
    task, plain = open_task(make()), open_task(ROWS)
    assert (task.name, task.data_hash) == ("rows", plain.data_hash)
    assert task.data_hash != open_task(ROWS[:1]).data_hash
    assert list(task.items()) == list(task.items()) == list(plain.items())


def test_ids_survive_editing(read):
    before = {item.query.question: item.id for item in read(ROWS)}
    after = read([{"question": "new"}, ROWS[1], {"question": "a", "answer": 9}, ROWS[1], {**ROWS[1], "context": "c"}])
    assert [item.id for item in after[1:4]] == [before["b"], before["a"], before["b"] + "-2"]
    assert len({item.id for item in after}) == 5


def test_ids_are_compared_as_text(read):
    ids = ["1", "01", "1e0", "a", "A"]
    assert [item.id for item in read([{"id": name, "question": "q"} for name in ids])] == ids


def test_one_message_lists_ten_bad_rows_and_counts_the_rest(read):
    with pytest.raises(UsageError) as raised:
        read("id,question,answer\n" + "7,q,1\n" * 14)
    lines = str(raised.value).splitlines()
    assert (len(lines), lines[-1]) == (12, "  and 3 more.")
    assert lines[1].endswith("data.csv, line 3: the id '7' is also that of line 2. Give each row its own.")


def test_columns_named_by_flag(read):
    text = "Frage,question,Lösung\nWo?,unused,Hier\n"
    [item] = read(text, columns={"question": "frage", "Answer": "Lösung"})
    assert (item.query.question, item.gold) == ("Wo?", ("Hier",))
    for columns, message in [({"answer": "Typo"}, "'Typo'.*'Lösung'"), ({"anser": "Lösung"}, "not a role")]:
        with pytest.raises(UsageError, match=message):
            read(text, columns=columns)


def test_without_answers_no_value_is_asked_for(read, caplog):
    items = read("question,Lösung\nHow many legs do 3 cats have?,12\nWrite a poem about rain.,\n")
    assert [(item.query.kind, item.query.form, item.gold) for item in items] == [("text", "open", ())] * 2
    assert "'Lösung'" in caplog.text
    assert "--column answer=" in caplog.text


def test_system_and_context(read):
    [item] = read([{"instruction": "Who?", "input": "Ada did.", "system": "Be brief.", "output": "Ada"}])
    assert item.query.messages == (
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "Ada did.\n\nWho?"},
    )


@pytest.mark.parametrize("spell", [list, json.dumps, repr])
@pytest.mark.parametrize(("more", "gold"), [({}, "42"), ({"answer": 43}, "43")])
def test_a_trailing_reply_never_reaches_the_query(read, spell, more, gold):
    turns = [("system", "Hi."), ("user", "1+1?"), ("assistant", "2"), ("user", "6*7?"), ("assistant", "42")]
    messages = [{"role": role, "content": content} for role, content in turns]
    [item] = read([{"messages": spell(messages), **more}])
    assert (item.query.messages, item.gold) == (tuple(messages[:-1]), (gold,))


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ([{"messages": [{"role": "assistant", "content": "x"}]}], {}, "do not end with a question"),
        ([{"messages": "hello"}], {}, "not a list"),
        ([{"question": "a"}, 5], {}, "row 2: 5 is not an object"),
        ([], {}, "no rows"),
        (7, {}, "not int"),
        (ROWS, {"decimal": ";"}, "--decimal"),
        (ROWS, {"encoding": "rot13"}, "--encoding"),
        (ROWS, {"kind": "numbr"}, "number"),
        ("missing.csv", {}, "Cannot read missing.csv"),
        (".", {}, "is a folder"),
        ("gsm8", {}, "Did you mean gsm8k.*truthfulqa:mc1"),
    ],
)
def test_wrong_usage(source, options, message):
    with pytest.raises(UsageError, match=message):
        open_task(source, TaskOptions(**options))


@pytest.mark.parametrize(("start", "line"), [("question,answer\n", "%s,1\n"), ("", '{"question":"%s","answer":1}\n')])
def test_rows_are_not_kept(tmp_path, start, line):
    path = tmp_path / "long.txt"
    path.write_text(start + "".join(line % f"{number}{'x' * 4000}" for number in range(500)))
    open_task(ROWS)  # so that no import is traced
    tracemalloc.start()
    try:
        assert sum(1 for _ in open_task(path).items()) == 500
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 2
    finally:
        tracemalloc.stop()
