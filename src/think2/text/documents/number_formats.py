"""Excel's number formats, which charts use too. This corrects the ones that the converter would get wrong."""

import io
import re
import zipfile
from collections.abc import Sequence
from datetime import date
from xml.sax.saxutils import escape, quoteattr

import anydoc

Format = str | int
"""A format's code, or the id of a built-in one."""

BUILT_IN = {
    **dict.fromkeys((5, 6, 42), '"$"#,##0;("$"#,##0)'),
    **dict.fromkeys((7, 8, 44), '"$"#,##0.00;("$"#,##0.00)'),
    17: "mmm-yy",
    41: "#,##0;(#,##0)",
    43: "#,##0.00;(#,##0.00)",
}
"""Built-in formats, which a file need not declare, that the converter lacks or reads as a full date."""

_LITERAL = r'"[^"]*"|\[[^\]]*\]|[\\_*].'
_SECTION = re.compile(rf"(?:^|;)((?>{_LITERAL}|[^;])*+)")
_NOT_SHOWN = re.compile(r"\[[^\]]*\]|[_*].")
_COLOUR = re.compile(r"\[[A-Za-z]{3}")
_SIGNS = set("-−–(<▲△▼▽↓")
_DATE_PARTS = {"yy": "%Y", "yyyy": "%Y", "m": "%B", "mm": "%B", "mmm": "%B", "mmmm": "%B", "ddd": "%A", "dddd": "%A"}
_MAX_CODE_CHARS = 255
_SCHEMAS = "http://schemas.openxmlformats.org"
_LINKS = f"{_SCHEMAS}/officeDocument/2006/relationships"


def with_sign(code: str) -> str:
    """The format with a minus sign added, if it marks negative numbers only by colour."""
    sections = _SECTION.findall(code[:_MAX_CODE_CHARS])
    if len(sections) < 2 or re.search(r"\[[<>=]", code) or not _COLOUR.search(code):
        return code
    positive, negative = (_NOT_SHOWN.sub("", each).strip() for each in sections[:2])
    marks = set(negative) - set(positive)
    if not re.search("[0#?]|General", negative) or marks & _SIGNS or any(map(str.isalpha, marks)):
        return code
    return ";".join([sections[0], re.sub(r"^(?:\[[^\]$]*\])*", r"\g<0>-", sections[1]), *sections[2:]])


def partial_date(form: Format) -> str:
    """The `strftime` pattern for a date format with no day of the month. Empty for any other format."""
    section = _SECTION.findall(str(form)[:_MAX_CODE_CHARS])[0]
    parts = re.findall("[a-z]+|[0-9#?]", re.sub(_LITERAL, " ", section).lower())
    return " ".join(map(_DATE_PARTS.__getitem__, parts)) if all(part in _DATE_PARTS for part in parts) else ""


def format_numbers(numbers: Sequence[tuple[str, Format]], *, from_1904: bool) -> list[str]:
    """Each number as its format shows it. The converter formats only cells, so it is given a workbook of them."""
    if not numbers:
        return []
    places = {form: place for place, form in enumerate(dict.fromkeys(form for _, form in numbers))}
    ids = {form: form if isinstance(form, int) else 164 + place for form, place in places.items()}
    codes = (
        f'<numFmt numFmtId="{n}" formatCode={quoteattr(form)}/>' for form, n in ids.items() if isinstance(form, str)
    )
    styles = (f'<xf numFmtId="{n}"/>' for n in ids.values())
    # The dummy first cell stops a row from being dropped when the format hides its number.
    rows = (f'<row><c><v>0</v></c><c s="{places[form]}"><v>{escape(value)}</v></c></row>' for value, form in numbers)
    parts = {
        "workbook": f'<workbookPr date1904="{from_1904:d}"/><sheets><sheet name="a" r:id="worksheet"/></sheets>',
        "styles": f"<numFmts>{''.join(codes)}</numFmts><cellXfs>{''.join(styles)}</cellXfs>",
        "worksheet": f"<sheetData>{''.join(rows)}</sheetData>",
    }
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for tag, content in parts.items():
            namespaces = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main" xmlns:r="{_LINKS}"'
            archive.writestr(f"xl/{tag}.xml", f"<{tag} {namespaces}>{content}</{tag}>")
        link = f'<Relationship Id="worksheet" Type="{_LINKS}/worksheet" Target="worksheet.xml"/>'
        links = f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{link}</Relationships>'
        archive.writestr("xl/_rels/workbook.xml.rels", links)
    table = anydoc.to_document(packed.getvalue(), "xlsx").blocks[0].table
    patterns, texts = {form: partial_date(form) for form in places}, []
    for row, (_, form) in zip(table.grid if table else (), numbers, strict=True):
        blocks = (block for slot in row[1:] if slot.cell for block in slot.cell.blocks)
        text = "".join(piece.text or "" for block in blocks for piece in block.content or ())
        is_partial = patterns[form] and re.fullmatch(r"\d{4}-\d\d-\d\d", text)
        texts.append(date.fromisoformat(text).strftime(patterns[form]) if is_partial else text)
    return texts
