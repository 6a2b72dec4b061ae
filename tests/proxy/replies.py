"""Things for the scripted server to say."""

import json

from tests.scripted import Say

PROBLEM = "Ann has 3 + 4 pens. How many has she?"
"""Unlike a bare sum, it cannot be computed, so it takes a second attempt."""
SEVEN = "The final answer is 7."
"""What the server says to a sum of 3 and 4, unless it is given a script."""
PHASED = "Planning: add them.\nMonitoring: 3 + 4 = 7.\nEvaluation: it fits.\nThe final answer is 7."
TOOLS = [{"type": "function", "function": {"name": "weather", "parameters": {"type": "object"}}}]
CALLS = [
    {"id": "call_a", "type": "function", "function": {"name": "weather", "arguments": '{"city": "Zürich"}'}},
    {"id": "call_b", "type": "function", "function": {"name": "weather", "arguments": '{"city": "Oslo"}'}},
]


def events(*payloads):
    return "".join(f"data: {json.dumps(payload)}\n\n" for payload in payloads).encode()


def calling_tools():
    """Both calls, with their arguments cut into interleaved pieces."""
    pieces = [{"index": n, **call, "function": {"name": "weather", "arguments": ""}} for n, call in enumerate(CALLS)]
    for part in (slice(0, 5), slice(5, None)):
        pieces += [
            {"index": n, "function": {"arguments": c["function"]["arguments"][part]}} for n, c in enumerate(CALLS)
        ]
    deltas = [{"choices": [{"delta": {"tool_calls": [piece]}}]} for piece in pieces]
    return Say(then=events(*deltas, {"choices": [{"delta": {}, "finish_reason": "tool_calls"}]}))


def asking(question="What is 3 + 4?", **fields):
    return {"model": "think2", "messages": [{"role": "user", "content": question}], **fields}


REFUND = "Please refund order A-1001. I paid $63."
_REFUND_ARGUMENTS = {
    "type": "object",
    "properties": {"order_id": {"type": "string"}, "amount": {"type": "number"}},
    "required": ["order_id", "amount"],
}
SHOP_TOOLS = [{"type": "function", "function": {"name": "refund", "parameters": _REFUND_ARGUMENTS}}]


def call_to(name, written=None, **arguments):
    return {
        "id": "call_1",
        "type": "function",
        "function": {"name": name, "arguments": written or json.dumps(arguments)},
    }


def calling_all(*calls):
    listed = [{"index": place, **call, "id": f"call_{place}"} for place, call in enumerate(calls)]
    return Say(then=events({"choices": [{"delta": {"tool_calls": listed}, "finish_reason": "tool_calls"}]}))


def calling(call, text=""):
    delta = {"tool_calls": [{"index": 0, **call}]}
    return Say(text, then=events({"choices": [{"delta": delta, "finish_reason": "tool_calls"}]}))
