import json

import pytest

from think2.answers.structured.fields import fields_of
from think2.checks.origins import Conversation

TODAY = "Today is Wednesday, 2024-05-15."
ORDER = json.dumps({"id": "A-1001", "lines": [{"price": 21.5, "qty": 3}, {"price": 8, "qty": 1}], "shipping_fee": 4})


@pytest.mark.parametrize(
    ("request_text", "other", "arguments", "origin"),
    [
        ("Refund order a1001", "", {"order_id": "A-1001"}, "stated"),
        ("Refund my order", ORDER, {"order_id": "A-1001"}, "stated"),
        ("Refund order A-1001", "", {"order_id": "A-100"}, "absent"),
        ("Refund my order", "", {"order": "ORD-99812"}, "absent"),
        ("Refund my order", "", {"account_number": 1234567}, "absent"),
        ("Mail ann@example.com", "", {"to": "anne@example.com"}, "absent"),
        ("Refund $1,250.50", "", {"amount": 1250.5}, "stated"),
        ("Refund sixty-three dollars", "", {"amount": 63}, "stated"),
        ("Refund $63 for order 99", "", {"amount": 36}, "absent"),
        ("Refund $63", "", {"amount": 6300}, "unclear"),
        ("Refund $63", "", {"amount_cents": 6300}, "derived"),
        ("Refund 15% of my $80", "", {"amount": 12}, "derived"),
        ("Refund the mugs", ORDER, {"amount": 64.5}, "derived"),
        ("Refund one of each", ORDER, {"amount": 29.5}, "derived"),
        ("Refund the mugs", ORDER, {"amount": 46.5}, "absent"),
        ("Refund order A-1001", "", {"amount": 1001}, "absent"),
        ("Refund order 1001", "", {"order_id": "ORD-001001"}, "unclear"),
        ("Refund order A-1001", "", {"order_id": "B-1001"}, "absent"),
        ("Call 020 7946 0958", "", {"phone": "+442079460958"}, "derived"),
        ("Call 212-555-0147", "", {"phone": "+12125550148"}, "absent"),
        ("Wait 2 minutes", "", {"seconds": 120}, "derived"),
        ("Fly on March 3rd, 2025", "", {"day": "2025-03-03"}, "stated"),
        ("Fly tomorrow", TODAY, {"day": "2024-05-16"}, "unclear"),
        ("Fly tomorrow", "", {"day": "2024-05-16"}, "absent"),
        ("The weather in Oslo", "", {"city": "Oslo, NO"}, "derived"),
        ("The weather, please", "", {"city": "Oslo"}, "absent"),
        ("东京的天气", "", {"city": "Tokyo"}, "unclear"),
    ],
)
def test_where_a_value_comes_from(request_text, other, arguments, origin):
    [field] = fields_of(arguments, {})
    assert Conversation([request_text], [other]).origin(field) == origin
