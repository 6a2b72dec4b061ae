"""A model that thinks a fixed text, and takes prefills as a server does."""

import re
import time

from think2.models.base import Delta, Finish, Restart
from think2.models.prefill import PrefillError
from think2.reasoning.watchers.settled import ANSWER_LEAD

SURE, UNSURE = -1e-5, -0.7


def steps(*answers, cue="Wait,"):
    """Thinking that reaches each answer in turn. One with a question mark is a guess."""
    return f"\n\n{cue} ".join(
        " ".join(f"step{n}.{word}" for word in range(20)) + f" so [{answer}]." for n, answer in enumerate(answers)
    )


def _words(text):
    return re.findall(r"\s*\w+|\s*\W", text)


class Thinker:
    name = "thinker"
    can_prefill = True

    def __init__(self, thinking, *, inline=False, prefills="taken", logprobs=True, breaks_off=False, pause=0, cache=1):
        """`thinking` may be a function of the request. `prefills` are taken, refused, ignored or never closed.

        `cache` is the share of a prefill's prompt that it reports as cached, if any.
        """
        self.cache = cache
        self.thinking, self.inline, self.prefills, self.logprobs = thinking, inline, prefills, logprobs
        self.breaks_off, self.pause = breaks_off, pause
        self.requests = []
        self.generated = self.prompts = self.cached = 0

    async def stream(self, request):
        self.requests.append(request)
        if request.prefill and self.prefills == "refused":
            raise PrefillError("no")
        prompt = sum(len(_words(message["content"])) for message in request.messages)
        self.prompts += prompt
        cached = None if self.cache is None else int(self.cache * prompt) * request.prefill
        self.cached += cached or 0
        deltas = self._output(request)
        if self.breaks_off and request.prefill and request.temperature != 0:
            self.breaks_off = False
            for delta in deltas[:5]:
                self.generated += 1
                yield delta
            yield Restart("the reply broke off")
        for delta in deltas[: request.max_tokens]:
            self.generated += 1
            if self.pause:
                time.sleep(self.pause)
            yield delta
        count = len(deltas[: request.max_tokens])
        yield Finish("stop" if count == len(deltas) else "length", prompt, count, cached_tokens=cached)

    def _output(self, request):
        thinking = self.thinking(request) if callable(self.thinking) else self.thinking
        is_taken = request.prefill and self.prefills != "ignored"
        begun = request.messages[-1]["content"].removeprefix("<think>").lstrip() if is_taken else ""
        is_cut = ANSWER_LEAD in begun
        answer = ["0?", *re.findall(r"\[(.*?)\]", begun if is_cut else thinking)][-1]
        reply = [Delta(word) for word in _words(f"The final answer is {answer.rstrip('?')}.")]
        if request.thinking is False or begun.endswith("</think>"):
            return reply
        if is_cut:
            is_sure = not answer.endswith("?")
            words = ["{", answer.rstrip("?"), *(["}\n"] if is_sure else ["}\n\n", "Wait", ",", " no"])]
            return [Delta(word, True, [SURE if is_sure else UNSURE] * self.logprobs) for word in words]
        assert thinking.startswith(begun)
        if self.inline and not request.prefill:
            return [Delta("<think>"), *map(Delta, _words(thinking)), Delta("</think>"), *reply]
        thoughts = [Delta(word, True) for word in _words(thinking[len(begun) :])]
        return thoughts if is_taken and self.prefills == "never closed" else thoughts + reply
