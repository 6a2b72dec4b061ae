"""The guides to documents, JSON and agents, with the replies and the verdicts that they report."""

import json
import re
import shlex
from pathlib import Path

import pytest

from tests.judges import by_words, judge, with_judge
from tests.proxy.replies import call_to, calling, calling_all
from tests.test_docs import ROOT, blocks

LINES = [{"item": "Copy paper", "quantity": 10, "amount": 45}, {"item": "Toner", "quantity": 2, "amount": 160}]
INVOICE = {"invoice_number": "INV-2041", "due_date": "2025-04-03", "lines": LINES, "total": 246.0}
REPLIES = {
    "documents": [
        "Express shipping costs $15.",
        "Sale items cannot be returned.",
        "Refunds typically take 5-7 business days after the return is received by the company.",
        "I don't have information on how long a refund takes, but it will go to your original payment method.",
    ],
    "json": [json.dumps(INVOICE | {"due_date": "2025-03-04"}), json.dumps(INVOICE), '{"invoice": 17, "total": 108}'],
    "agents": [
        calling_all(call_to("get_order", order_id="A-1001"), call_to("refund", payment_id="P-1234", amount=100.5)),
        calling(call_to("refund", payment_id="PAY-5521", amount=63.5)),
        "The payment for order A-1001 has been successfully refunded.",
    ],
}
VERDICTS = {
    "Express": "<q>express shipping costs $15</q> supported",
    "Sale items": "<q>Sale items cannot be returned.</q> supported",
    "original payment": "<q>Refunds go to the original payment method.</q> supported",
    "INV-2041": "<q>Invoice No. INV-2041</q> supported",
    "2025-03-04": "<q>Due date: 3 April 2025</q> contradicted: the due date is 2025-04-03; 4 March is the invoice date",
    "2025-04-03": "<q>Due date: 3 April 2025</q> supported",
    "lines[0]": "<q>Copy paper  10   4.50        45.00</q> supported",
    "lines[1]": "<q>Toner       2    80.00       160.00</q> supported",
    "total = 246": "<q>Total due  246.00</q> supported",
    "= 17": "<q>Invoice 17</q> supported",
    "= 108": "<q>Total: $108.00</q> supported",
    "refunded": '<q>"status": "refunded"</q> supported',
    "A-1001": "<q>Look up order A-1001</q> supported",
    "PAY-5521": '<q>"payment_id": "PAY-5521"</q> supported',
    "63.5": '<q>"amount": 63.5</q> supported',
}


@pytest.mark.parametrize("name", REPLIES)
def test_the_example_prints_what_the_guide_shows(name, proxy, server, cli, tmp_path, monkeypatch):
    server.script(with_judge(judge(by_words(VERDICTS, "absent")), *REPLIES[name], read_only="get_order"))
    monkeypatch.chdir(tmp_path)
    address, printed = f"127.0.0.1:{proxy.port}", []
    for language, filename, code in blocks(ROOT / "docs/guides" / f"{name}.md"):
        if filename:
            Path(filename).write_text(code)
        elif language == "python":
            names = {"__name__": name, "print": lambda *words, **_: printed.extend(words)}
            exec(code.replace("127.0.0.1:8020", address), names)
            names["client"].close()
        elif language == "sh":
            result = cli(*shlex.split(code)[1:], *server.flags)
            assert (result.code, bool(re.search(r"total +100", result.out))) == (0, True)
        else:
            assert " ".join(printed).split() == code.split()
