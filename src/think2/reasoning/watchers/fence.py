"""Ending a call at the end of its first code block. A small model goes on to explain the program at length."""

import re

from think2.models.base import Delta
from think2.models.loops import ends_in_loop
from think2.reasoning.watchers.base import CacheUse, Halt

# Only once more follows. A call that ends by itself reports its tokens, and one that is hung up on does not.
_PAST_BLOCK = re.compile(r"```.*?\n[ \t]*```\s+\S", re.DOTALL)


class FenceWatcher:
    def __init__(self) -> None:
        self._text = ""

    def feed(self, delta: Delta, cache: CacheUse | None = None) -> Halt | None:
        if delta.thinking:
            return None
        self._text += delta.text
        # With its fence, a program would get the leeway of code that holds a table, which is more than its cap.
        if "\n" in delta.text and ends_in_loop(self._text.replace("```", "")):
            return Halt("loop")
        return Halt("stop") if self._text.count("```") > 1 and _PAST_BLOCK.search(self._text) else None
