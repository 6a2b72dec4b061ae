import csv
import io
import sys

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.documents import SCAN, at, paragraph, pdf, run, saved, shape, slides, word, zipped
from think2.errors import MissingExtraError, UsageError
from think2.text import documents
from think2.text.documents import find_notices, load_sources, read_source

TEXT = "Rückgabe: 30 Tage.\nVersand: 5 €.\n"


def read(data, name="terms"):
    """The text, and the parts that its first line names as unread."""
    text = read_source(name, data.encode() if isinstance(data, str) else data)
    if not (notices := find_notices([text])):
        return text.strip(), []
    return text.partition("\n")[2].strip(), notices[0].partition(": ")[2].removesuffix(".").split("; ")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_paths_are_read_and_strings_are_text(tmp_path, encoding):
    path = tmp_path / "terms.md"
    path.write_bytes(TEXT.replace("\n", "\r\n").encode(encoding))
    assert load_sources(["terms.md", path]) == ("terms.md", TEXT)
    assert load_sources(path) == load_sources(TEXT) == (TEXT,)


def test_a_pdf_is_read():
    assert read_source("terms.pdf", pdf("Returns within 30 days")).strip() == "Returns within 30 days"


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (lambda: b"", "holds no text"),
        (lambda: b"PK\x03\x04word/", "damaged file"),
        (lambda: zipped({"a.txt": "a"}), "zip file, but not a .docx"),
        (lambda: b"\xd0\xcf\x11\xe0", "old Office file, or one with a password"),
        (lambda: word("<w:p>"), "damaged file"),
        (lambda: b"<html>" + b"<div>" * 3000 + b"a", "nested too deeply"),
        (lambda: "Größe\nMaß".encode() + b"\xff", "line 2, column 4.*Save it as UTF-8"),
        (lambda: b'sep=,\na,b\n"c,d\ne,f\n', "line 3, has a quote that is not closed"),
        (lambda: bytes(range(128)) * 4, "not text"),
        (lambda: b"%PDF-1.7 and no more", "damaged PDF"),
        (lambda: pdf(SCAN), "page 1 .*OCR"),
        (lambda: pdf("Secret", password="x"), "encrypted"),
    ],
)
def test_an_unreadable_file_is_named_with_the_cause(data, message):
    with pytest.raises(UsageError, match=f"terms.*{message}"):
        read_source("terms", data())


def test_bad_paths_and_types(tmp_path, monkeypatch):
    for sources, message in [(tmp_path, "folder"), (tmp_path / "no.md", "Check the path"), ([3], "not int")]:
        with pytest.raises(UsageError, match=message):
            load_sources(sources)
    monkeypatch.setattr(documents, "MAX_FILE_BYTES", 4)
    with pytest.raises(UsageError, match="over the limit"):
        read_source("terms", b"12345")


def test_a_files_name_given_as_a_string_is_warned_of(caplog):
    assert load_sources(["docs/terms.md", "See terms.md"]) == ("docs/terms.md", "See terms.md")
    assert ["pathlib.Path" in message for message in caplog.messages] == [True]


@pytest.mark.parametrize(
    ("reader", "library", "data", "extra"),
    [
        ("pdf", "pypdf", b"%PDF-1.7", "pdf"),
        ("office", "anydoc", b"PK\x03\x04", "documents"),
        ("web_page", "markdownify", b"<html>", "documents"),
    ],
)
def test_without_the_extra_the_error_gives_the_command(monkeypatch, reader, library, data, extra):
    monkeypatch.delitem(sys.modules, f"think2.text.documents.{reader}", raising=False)
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(MissingExtraError, match=rf'pip install "\.\[{extra}\]"'):
        read_source("terms", data)


@pytest.mark.parametrize(
    ("limit", "make", "unit"),
    [
        ("package.MAX_UNPACKED_BYTES", lambda: word(paragraph("a")), "bytes when unpacked"),
        ("package.MAX_OFFICE_TAGS", lambda: word(paragraph("a")), "XML tags"),
        ("pdf.MAX_UNPACKED_BYTES", lambda: pdf("Returns"), "bytes when unpacked"),
        ("pdf.MAX_PDF_PAGES", lambda: pdf(*"abcdef"), "pages"),
        ("web_page.MAX_HTML_ELEMENTS", lambda: b"<html>" + b"<p>a" * 6, "elements"),
        ("web_page.MAX_HTML_ELEMENTS", lambda: b"<html><table><tr><td colspan=9>a", "table cells"),
        ("MAX_SOURCE_CHARS", lambda: b"a,b\nc,d", "characters"),
    ],
)
def test_limits(monkeypatch, limit, make, unit):
    monkeypatch.setattr(f"think2.text.documents.{limit}", 5)
    with pytest.raises(UsageError, match=f"over the limit of 5 {unit}"):
        read(make())


def test_c9_scanned_pages_are_named(caplog):
    text, unread = read(pdf("Returns", *[SCAN] * 7, "", SCAN, f"{SCAN}Page 11"))
    assert text == "Returns\n\nPage 11"
    assert unread == ["pages 2-8, 10 (scanned, or with no readable text: use OCR)", "pictures on page 11"]
    assert "pages 2-8, 10" in caplog.text


def test_c9_a_forms_values_are_read():
    field = {"Subtype": "/Widget"}
    annotations = [
        field | {"FT": "/Tx", "T": "f1", "TU": "Deposit", "V": "1,200"},
        field | {"Parent": {"FT": "/Tx", "T": "Tenant", "V": "Zoë"}},
        field | {"FT": "/Btn", "T": "Pets", "V": "/Off"},
        field | {"FT": "/Btn", "T": "Parking", "V": "/Yes"},
        field | {"FT": "/Ch", "T": "Term", "V": "2", "Opt": [["1", "Monthly"], ["2", "Yearly"]]},
        field | {"FT": "/Tx", "T": "Empty"},
        {"Subtype": "/FreeText", "Contents": "Paid in May"},
        {"Subtype": "/Text", "Contents": "Is this right?"},
    ]
    assert read(pdf("Lease", annotations=annotations)) == (
        "Lease\nDeposit: 1,200\nTenant: Zoë\nPets: not selected\nParking: selected (Yes)\nTerm: Yearly\nPaid in May",
        ["comments and markup on page 1"],
    )


def test_c9_an_aes_pdf_that_opens_with_no_password_is_read():
    assert read(pdf("Returns", password="")) == ("Returns", [])


@pytest.mark.parametrize(
    "written",
    [
        "item,stock,price\nlamp,12,450\n",
        "item;stock;price\r\nlamp;12;450",
        "item\tstock\tprice\nlamp\t12\t450\n",
        "sep=;\nitem;stock;price\nlamp;12;450\n",
        '\n,"item", "stock",price,\n,,,,\n,lamp,12,450,\n',
    ],
)
def test_c10_csv_cells_stay_apart(written):
    assert read(written, "a.CSV") == ("| item | stock | price |\n| lamp | 12 | 450 |", [])


def test_a_title_a_decimal_comma_and_a_bare_quote():
    assert read("Prices, net\nlamp;12,50\ndesk;7,30\n", "a.csv")[0].endswith("| lamp | 12,50 |\n| desk | 7,30 |")
    assert read("id,tags\n1,a;b\n2,c;d\n", "a.csv")[0].endswith("| 2 | c;d |")
    assert read('"Big" lamp\t12\n', "a.tsv")[0] == '| "Big" lamp | 12 |'


@settings(max_examples=40)
@given(st.lists(st.tuples(*[st.text('a1é,;"', min_size=1, max_size=5)] * 3), max_size=4), st.sampled_from(",;\t"))
def test_any_cells_survive(rows, delimiter):
    csv.writer(written := io.StringIO(), delimiter=delimiter).writerows(rows := [("x", "y", "z"), *rows])
    assert [tuple(line[2:-2].split(" | ")) for line in read(written.getvalue(), "a.csv")[0].split("\n")] == rows


@pytest.mark.parametrize(
    "text",
    [
        "Rent 1,200\nFees 2,400",
        "Hello, Ann\nBye, Ann",
        '{"a":1,"b":2}\n{"a":3,"b":4}',
        "a,b\nIt is 1,200,000.",
        "Use <html> tags.",
    ],
)
def test_prose_and_json_with_no_file_name_are_left_alone(text):
    assert read(text) == (text, [])


@pytest.mark.parametrize(
    ("body", "text", "unread"),
    [
        ("<p>can&rsquo;t<!-- 60 --><script>25</script> <a href='/9'>go</a>\n  on", "can’t go on", []),
        ("<div>12</div><div>450</div><nav>1</nav><nav>2</nav>", "12\n\n450\n\n1\n\n2", []),
        ("<p>10<sup>3</sup>, <strike>$9</strike> $7", "10^3, ~~$9~~ $7", []),
        ("<p>a<span hidden>b</span><i style='DISPLAY: none'>c</i>d", "ad", ["hidden text"]),
        (
            "<style>.a,.b{display:none}.b.on{display:block}@media print{#c{display:none}}</style>"
            "<p class=a>1<p class='b on'>2<p id=c>3",
            "2\n\n3",
            ["hidden text"],
        ),
        (
            "<p>Fee<input value=5><input type=hidden value=6><select><option>a<option selected>b</select>",
            "Fee 5  b (options: a; b)",
            [],
        ),
        ("<p>a<img src=x alt=Map><iframe src=y></iframe>", "a Map", ["pictures", "embedded pages and media"]),
        ("<table><tr><td>a<td><table><tr><td>b<td>1</table></table>", "a\n\n| b | 1 |\n| --- | --- |", []),
        pytest.param("<ol start=2>" + "<li>a" * 100, "\n".join(f"- {n}. a" for n in range(2, 102)), [], id="long"),
        ("<p>a</p></body></html><p>b", "a\n\nb", []),
        (
            "<table><tr><th>a<th>b<tr><td rowspan=2>c<td>1<tr><td>2</table>",
            "| a | b |\n| --- | --- |\n| c | 1 |\n| c | 2 |",
            [],
        ),
    ],
)
def test_c10_html_is_read_as_a_browser_shows_it(body, text, unread):
    assert read(f"<!-- saved --><!DOCTYPE html><title>T</title>{body}") == (text, unread)


@pytest.mark.parametrize(("declared", "encoding"), [("ISO-8859-1", "cp1252"), ("utf-8", "utf-16"), ("no", "utf-8")])
def test_a_page_says_its_encoding(declared, encoding):
    assert read(f'<html><meta charset="{declared}"><p>5 € für'.encode(encoding))[0] == "5 € für"


@pytest.mark.parametrize(
    ("runs", "text", "unread"),
    [
        (f"<w:del><w:r><w:delText>20</w:delText></w:r></w:del><w:ins>{run('25')}</w:ins>", "25", ["text that tracked"]),
        (run("a") + run("b", "<w:vanish/>") + run("c", '<w:vanish w:val="0"/>'), "ac", ["hidden text"]),
        ("<w:r><w:t>10</w:t><w:noBreakHyphen/><w:t>15</w:t></w:r>", "10-15", []),
        (run("10") + run("3", '<w:vertAlign w:val="superscript"/>'), "10^3", []),
        (
            '<w:r><w:sym w:char="F0A3"/><w:t>5</w:t><w:commentReference/></w:r>',
            "\ufffd5",
            ["comments", "characters of a"],
        ),
        (f"<w:r><w:pict><w:txbxContent>{paragraph('Boxed')}</w:txbxContent></w:pict></w:r>", "Boxed", []),
        (
            '<w:r><w:fldChar w:fldCharType="begin"><w:ffData><w:ddList><w:result w:val="1"/><w:listEntry w:val="No"/>'
            '<w:listEntry w:val="Yes"/></w:ddList></w:ffData></w:fldChar></w:r>'
            '<w:r><w:fldChar w:fldCharType="end"/></w:r>',
            "Yes",
            [],
        ),
    ],
    ids=["tracked", "hidden", "hyphen", "power", "symbol", "text box", "form"],
)
def test_c10_word(runs, text, unread):
    found, named = read(word(f"<w:p>{runs}</w:p>"))
    assert found == text
    assert all(part.startswith(start) for part, start in zip(named, unread, strict=True))


def test_words_footnotes_and_headers_are_read():
    body = f'<w:p>{run("Free")}<w:r><w:footnoteReference w:id="2"/></w:r></w:p>'
    data = word(body, footnotes=f'<w:footnote w:id="2">{paragraph("Over $50")}</w:footnote>', header=paragraph("Draft"))
    assert read(data) == ("Free[^1]\n\n[^1]: Over $50\n\nPage header: Draft", [])


def test_c10_slides():
    data = slides(
        {"shapes": shape("Plan") + shape("Old", 'hidden="1"'), "notes": shape("Say 5%")},
        {"shapes": shape("Secret"), "notes": shape("Secret"), "show": 0},
        {"shapes": shape("End")},
    )
    text, unread = read(data)
    assert [line for line in text.split("\n") if line.strip("> ")] == [
        "Slide 1:",
        "Plan",
        "> Speaker notes:",
        "> Say 5%",
        "Slide 3:",
        "End",
    ]
    assert unread == ["hidden shapes on slide 1", "hidden slide 2"]


def test_c10_a_workbook():
    book = openpyxl.Workbook()
    sheet = book.active
    for row in [("item", "cost", "tax"), ("lamp", 99, 0.07), ("desk", 98, 0.5), ("all", 97, "=SUM(C2:C3)")]:
        sheet.append(row)
    sheet["C2"].number_format = "0%"
    sheet["A2"].comment = openpyxl.comments.Comment("Ask", "")
    sheet.column_dimensions["B"].hidden = sheet.row_dimensions[3].hidden = True
    book.create_sheet("Old").sheet_state = "hidden"
    book["Old"]["A1"] = "secret"
    assert read(saved(book.save)) == (
        "| item | tax |\n| --- | --- |\n| lamp | 7% |\n| all | (formula with no saved result) |",
        [
            'hidden row 3 of sheet "Sheet"',
            'hidden column B of sheet "Sheet"',
            'formulas with no saved result in cell C4 of sheet "Sheet"',
            'comments of sheet "Sheet"',
            'the hidden sheet "Old"',
        ],
    )


def rows(text):
    return [line[2:-2] for line in text.split("\n") if line.startswith("|") and line.strip("|- ")]


@pytest.mark.parametrize("header", ["Preis", "Preis, netto"])
def test_one_column_keeps_its_decimal_commas(header):
    assert rows(read(f"{header}\n1,50\n3\n-1.234,5 €\n", "a.csv")[0]) == [header, "1,50", "3", "-1.234,5 €"]


def test_commas_between_digits_need_a_heading():
    assert rows(read("stock,price\n12,450\n", "a.csv")[0]) == ["stock | price", "12 | 450"]
    assert rows(read("sep=,\n12,450\n", "a.csv")[0]) == ["12 | 450"]
    with pytest.raises(UsageError, match="two columns, or one with decimal commas"):
        read("1,50\n2,75\n", "a.csv")


HALF = "<mfrac><mn>1</mn><mn>2</mn></mfrac>"


@pytest.mark.parametrize(
    ("body", "text", "unread"),
    [
        (f"<math><mn>3</mn>{HALF}</math>", "3 1/2", ""),
        ("<math><msqrt><msup><mn>10</mn><mn>3</mn></msup><mo>+</mo><mi>x</mi></msqrt></math>", "√(10^3+x)", ""),
        (
            f"<span><math><semantics>{HALF}<annotation>tex</annotation></semantics></math></span>"
            "<span aria-hidden=true>21</span>",
            "1/2",
            "",
        ),
        ("<math><mfrac linethickness=0><mn>5</mn><mn>2</mn></mfrac></math>", "5 2", "the layout of some formulas"),
        ("<style>.r{display:flex}</style><p class=r><b>Socks</b><b>2</b><b>15</b><b>.00</b>", "Socks 2 15.00", ""),
        ("<style>.c{color:red;margin:0}</style><span class=c>20</span><span>2</span><b>5</b>", "2025", ""),
        ("<span class=whole>24</span><span class=cents>95</span>", "24 95", "styles kept in other files"),
        ("<style>.p .c{vertical-align:super}</style><p class=p>$24<span class=c>95</span>", "$24^95", ""),
        ("<style>.old b{text-decoration:line-through}</style><i class=old><b>$7</b></i> <b>$5</b>", "~~$7~~ $5", ""),
        ("<ul style='text-decoration:line-through'><li>1<li class=line-through>2</ul>", "- ~~1~~ - ~~2~~", ""),
        ("101<sub>2</sub> H<sub>2</sub>O", "101_2 H2O", ""),
        ("<p><svg aria-label=No></svg><svg><title>Yes</title></svg><i class=fa title=Soon></i>", "No Yes Soon", ""),
        ("<table><tr><td>a<td><i class=tick></i></table>", "| a | | | --- | --- |", "icons with no label"),
        ("<ol type=a start=2><li>x<li value=5>y</ol>", "- b. x - e. y", ""),
        ("<ol style='list-style:upper-roman' start=49 reversed><li>x<li>y</ol>", "- XLIX. x - XLVIII. y", ""),
        (
            r"<style>.no{display:none}@media(min-width:9px){.md\:on{display:block}}@media print{.p{display:block}}"
            "</style><p class='no md:on'>a<p class='no p'>b",
            "a",
            "hidden text",
        ),
        (
            "<table><tr><td>a<td>b<td rowspan=2><s>7</s> 5<tr><td colspan=2>3<tr><td colspan=3>End</table>",
            "| a | b | ~~7~~ 5 | | --- | --- | --- | | 3 | 3 | ~~7~~ 5 | | End | | |",
            "",
        ),
    ],
)
def test_a_pages_figures_keep_their_meaning(body, text, unread):
    found, named = read(body, "a.html")
    assert " ".join(found.split()) == text
    assert [part.partition(" (")[0] for part in named] == [unread] * bool(unread)


def test_a_cell_keeps_its_sign_currency_and_strike():
    cases = [
        (-250, "#,##0.00;[Red]#,##0.00", "-250.00"),
        (-250, '"$"0;[Red]"$"0', "-$250"),
        (-250, "0;[Red](0)", "(250)"),
        (-250, "0;[Red]\\-0", "-250"),
        (-250, "0;0", "250"),
        (1234.5, '"$"#,##0.00_);("$"#,##0.00)', "$1,234.50"),
        (45717, "mmmm yyyy", "March 2025"),
        (45717, "d mmm yy", "2025-03-01"),
        (0.07, "0%", "~~7%~~"),
        ("Old", "General", "~~Old~~"),
    ]
    book = openpyxl.Workbook()
    for number, (value, code, shown) in enumerate(cases, 1):
        cell = book.active.cell(number, 1, value)
        cell.number_format, cell.font = code, openpyxl.styles.Font(strike="~" in shown)
    assert rows(read(saved(book.save))[0]) == [shown for *_, shown in cases]


def merged_sheet():
    book = openpyxl.Workbook()
    for row in [["Prices"], ["Hat", 3, 4], ["Cap", None, 5], ["Bag", 6]]:
        book.active.append(row)
    for cells in ("A1:C1", "B2:B3", "B4:C4"):
        book.active.merge_cells(cells)
    return saved(book.save)


def merged_word_table():
    marks = {"Prices": '<w:gridSpan w:val="3"/>', "3": '<w:vMerge w:val="restart"/>', "": "<w:vMerge/>"}
    marks |= {"6": '<w:gridSpan w:val="2"/>'}
    table = "".join(
        "<w:tr>{}</w:tr>".format(
            "".join(f"<w:tc><w:tcPr>{marks.get(c, '')}</w:tcPr>{paragraph(c)}</w:tc>" for c in row)
        )
        for row in [["Prices"], ["Hat", "3", "4"], ["Cap", "", "5"], ["Bag", "6"]]
    )
    return word(f"<w:tbl>{table}</w:tbl>")


def merged_slide_table():
    marks = {"Prices": 'gridSpan="3"', "3": 'rowSpan="2"', "6": 'gridSpan="2"', "^": 'vMerge="1"', "-": 'hMerge="1"'}
    cell = "<a:tc {}><a:txBody><a:p><a:r><a:t>{}</a:t></a:r></a:p></a:txBody></a:tc>"
    table = "".join(
        f"<a:tr>{''.join(cell.format(marks.get(c, ''), c.strip('^-')) for c in row.split())}</a:tr>"
        for row in ["Prices - -", "Hat 3 4", "Cap ^ 5", "Bag 6 -"]
    )
    return slides({"shapes": f"<p:graphicFrame><a:tbl>{table}</a:tbl></p:graphicFrame>"})


@pytest.mark.parametrize("make", [merged_sheet, merged_word_table, merged_slide_table])
def test_a_merged_value_is_repeated_and_a_title_is_not(make, monkeypatch):
    assert rows(read(make())[0]) == ["Prices |  | ", "Hat | 3 | 4", "Cap | 3 | 5", "Bag | 6 | 6"]
    monkeypatch.setattr("think2.text.documents.package.MAX_SOURCE_CHARS", 20)
    with pytest.raises(UsageError, match="over the limit of 20 characters"):
        read(make())


def test_a_slide_is_read_by_position():
    boxes = [("End", 0, 90), ("Basic", 0, 21), ("Pro", 50, 20), ("$30", 50, 40), ("$10", 0, 40), ("Plans", 0, 0)]
    text, _ = read(slides({"shapes": "".join(shape(text, place=place) for text, *place in boxes)}))
    assert text == "Slide 1:\n\nPlans\n\n| Basic | Pro |\n| --- | --- |\n| $10 | $30 |\n\nEnd"


def test_a_chart_keeps_its_formats_and_its_gaps():
    def cache(tag, code, points):
        listed = "".join(f'<c:pt idx="{place}"><c:v>{value}</c:v></c:pt>' for place, value in points.items())
        return f"<c:{tag}><c:numCache><c:formatCode>{code}</c:formatCode>{listed}</c:numCache></c:{tag}>"

    frame = '<p:graphicFrame><c:chart r:id="chart.xml"/></p:graphicFrame>'
    series = cache("cat", "mmm yy", {0: 45658, 1: 45689}) + cache("val", "0%", {1: 0.4})
    text, unread = read(slides({"shapes": frame, "chart": f"<c:ser>{series}</c:ser>"}))
    assert (rows(text), unread) == (["January 2025 | ", "February 2025 | 40%"], [])
    scatter = f"<c:ser>{cache('xVal', '0', {0: 1})}</c:ser>"
    assert read(slides({"shapes": frame, "chart": scatter}))[1] == ["charts on slide 1"]


def test_a_pdfs_values_stand_beside_their_labels():
    page = at(20, 150, "Sent:") + at(20, 130, "Due:") + at(20, 110, "Paid:") + at(200, 130, "3 May") + at(200, 150, "4")
    box = {"Subtype": "/Widget", "FT": "/Btn", "T": "Box", "V": "/Off", "Rect": [200, 105, 215, 120]}
    assert read(pdf(page, annotations=[box]))[0] == "Sent: | 4\nDue: | 3 May\nPaid: | Box: not selected"


def test_a_pdfs_columns_of_prose_are_read_in_turn():
    lines = [f"Line {number} of a text that is set in columns" for number in range(5)] + ["ends."]
    page = "".join(at(20 + number // 3 * 200, 150 - number % 3 * 14, line) for number, line in enumerate(lines))
    assert read(pdf(page))[0].split("\n") == lines


@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(0, 300), st.integers(0, 20)), min_size=1, max_size=8))
def test_no_word_of_a_pdf_is_lost_or_repeated(places):
    text, _ = read(pdf("".join(at(x, y, f"w{number}.") for number, (x, y) in enumerate(places))))
    assert [text.count(f"w{number}.") for number in range(len(places))] == [1] * len(places)
