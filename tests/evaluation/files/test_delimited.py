import csv
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from think2.errors import UsageError

CLEAN = 'question,answer\n"Café, twice?",18\n"Line one\nline two",2.5\nZoë’s debt?,-1250\n'
TABS = CLEAN.replace('",', '"\t').replace("?,", "?\t").replace("n,a", "n\ta")
SEMICOLONS = 'question;answer\nCafé, twice?;18\n"Line one\nline two";2,5\nZoë’s debt?;-1.250,00\n'
SAVED = {
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": TABS.encode("utf-16"),
    "utf-32": CLEAN.encode("utf-32"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "tabs": TABS,
    "semicolons": SEMICOLONS,
    "sep line": "\ufeffsep=;\r\n" + SEMICOLONS,
    "headers": CLEAN.replace("question,answer", ' PROMPT , "Correct Answer"'),
    "titles": "Questions\nExported,today\n\n,\n" + CLEAN + ",\n\n",
    "gaps": ',question,,answer,\n,"Café, twice?",,18.0,\n,"Line one\nline two",,2.50\n,Zoë’s debt?,,"-1,250",\n',
    "joined files": CLEAN.replace("Zoë", "\ufeffquestion,answer\nZoë"),
    "fenced": f"```csv\n{CLEAN}```\n",
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it_equals_the_clean_one(read, way):
    clean = read(CLEAN)
    assert [(item.query.question, item.gold) for item in clean] == [
        ("Café, twice?", ("18",)),
        ("Line one\nline two", ("2.5",)),
        ("Zoë’s debt?", ("-1250",)),
    ]
    assert read(SAVED[way]) == clean


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.text('xyé中 ,;|\t\n"\u2028\x85\\'), min_size=1, max_size=5),
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_cells_survive_any_dialect(read, texts, delimiter, encoding):
    questions = [f"{text}?".strip() for text in texts]
    written = io.StringIO()
    csv.writer(written, delimiter=delimiter).writerows([("question", "answer"), *((text, 1) for text in questions)])
    assert [item.query.question for item in read(written.getvalue().encode(encoding))] == questions


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from([b"", b"question,answer,options\n", b'{"question": ', b"PK\3\4", b"PAR1"]), st.binary())
def test_any_bytes_give_items_or_a_message(read, start, rest):
    try:
        outcome = read(start + rest)
    except UsageError as error:
        outcome = "data.csv" in str(error)
    assert outcome


def test_a_long_cell(read):
    assert len(read(f"question,answer\n{'x' * 200_000},1\n")[0].query.question) == 200_000


def test_tabs_without_quoting(read):
    assert read('question\tanswer\n"Hi" said who?\tAda\n')[0].query.question == '"Hi" said who?'


def test_with_no_header_a_decimal_comma_is_not_the_delimiter(read):
    items = read("Half of 5?;2,5\nHalf of 7?;3,5\n")
    assert [(item.query.question, *item.gold) for item in items] == [("Half of 5?", "2.5"), ("Half of 7?", "3.5")]


def test_one_column_keeps_its_commas(read):
    assert read("question\nRed, green; or blue?\n")[0].query.question == "Red, green; or blue?"


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le", "utf-16-be"])
def test_an_encoding_with_no_mark_is_refused_until_it_is_named(read, encoding):
    with pytest.raises(UsageError, match="--encoding"):
        read(CLEAN.encode(encoding))
    assert read(CLEAN.encode(encoding), encoding=encoding) == read(CLEAN)


def test_a_stated_encoding_yields_only_to_a_byte_order_mark(read, caplog):
    for encoding in ("cp1251", "utf-8-sig", "utf-16"):
        assert read("question\nСколько?\n".encode(encoding), encoding="cp1251")[0].query.question == "Сколько?"
    assert "--encoding" not in caplog.text


def test_a_stray_byte_is_placed_however_late_it_comes(read):
    with pytest.raises(UsageError, match=r"line 3, column 4 has the byte 0xE9, after 'Caf'"):
        read(f"question\n{'ü' * 20_000}\nCaf".encode() + b"\xe9?\n")


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("", "is empty"),
        ("question,answer\n", "no rows"),
        ("Frage,Antwort\nWo?,Hier\n", "'Frage', 'Antwort'.*--column question="),
        ("question,answer,Answer\nx,1,2\n", "'answer' twice"),
        ('question,answer\n"x\ny",1\nRed, or blue?,2\n', "line 4: has more cells.*quotes"),
        ('question,answer\n"Open,1\nNext,2\n', "line 2: has a quote that is not closed"),
        ("question\n;;;;;;;;;;;;;;;?\n".encode("utf-32-be"), "--encoding"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "old .xls"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0", "not valid UTF-8"),
    ],
)
def test_faults_name_their_cause(read, contents, message):
    with pytest.raises(UsageError, match=message):
        read(contents)
