"""POST /v1/feedback: whether a recorded answer was right."""

import json
from typing import Any

from pydantic import BaseModel

from think2.evaluation.runs.feedback import MAX_ANSWER_CHARS, MAX_NOTE_CHARS, Feedback
from think2.proxy.apis.shapes import about, required
from think2.proxy.body import check_shape
from think2.proxy.errors import unsupported


class FeedbackBody(BaseModel):
    """Replaces earlier feedback on the reply. If it agrees with that, its texts are kept. The server needs --record."""

    id: str = required("The id of the reply, from any of the APIs.", min_length=1, max_length=200)
    correct: bool = required("Whether the reply was right.")
    answer: str | None = about(
        "The right answer. Any other JSON value is taken as its text.", max_length=MAX_ANSWER_CHARS
    )
    note: str | None = about("A remark for whoever reviews it.", max_length=MAX_NOTE_CHARS)


def read_feedback(body: dict[str, Any]) -> tuple[str, Feedback]:
    for name in body:
        if name not in FeedbackBody.model_fields:
            raise unsupported(name, f"The fields are: {', '.join(FeedbackBody.model_fields)}.")
    if not isinstance(body.get("answer"), str | None):
        body = body | {"answer": json.dumps(body["answer"], ensure_ascii=False)}
    check_shape(FeedbackBody, body)
    return body["id"], Feedback(body["correct"], body.get("answer"), body.get("note"))
