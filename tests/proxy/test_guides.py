"""The guides to JSON and agents, with the model's replies scripted as they were given live."""

import json
import re
import shlex
from pathlib import Path

import pytest

from tests.proxy.replies import call_to, calling, calling_all
from tests.test_docs import ROOT, blocks

LINES = [{"item": "Copy paper", "quantity": 10, "amount": 45}, {"item": "Toner", "quantity": 2, "amount": 160}]
INVOICE = {"invoice_number": "INV-2041", "due_date": "2025-04-03", "lines": LINES, "total": 246.0}
REPLIES = {
    "json": [json.dumps(INVOICE | {"due_date": "2025-03-04"}), '{"invoice": 17, "total": 108}'],
    "agents": [
        calling_all(call_to("get_order", order_id="A-1001"), call_to("refund", payment_id="P-1234", amount=100.5)),
        calling(call_to("refund", payment_id="PAY-5521", amount=63.5)),
        "The payment for order A-1001 has been successfully refunded.",
    ],
}


@pytest.mark.parametrize("name", REPLIES)
def test_the_example_prints_what_the_guide_shows(name, start, server, cli, tmp_path, monkeypatch):
    server.script(*REPLIES[name])
    monkeypatch.chdir(tmp_path)
    proxy = start(on_doubt="block" if name == "agents" else None)
    address, printed = f"127.0.0.1:{proxy.port}", []
    for language, filename, code in blocks(ROOT / "docs/guides" / f"{name}.md"):
        if filename:
            Path(filename).write_text(code)
        elif language == "python":
            exec(code.replace("127.0.0.1:8020", address), {"__name__": name, "print": lambda *a: printed.extend(a)})
        elif language == "sh":
            result = cli(*shlex.split(code)[1:], *server.flags)
            assert (result.code, bool(re.search(r"total +100", result.out))) == (0, True)
        else:
            assert " ".join(printed).split() == code.split()
