"""The tools that a caller declares, and the ways in which a call can break their declarations."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from think2.answers.structured.lenient import UsableSchema
from think2.answers.structured.tool_calls import ToolCall
from think2.answers.structured.validation import MAX_FAULTS, Fault, Fit, schema_fit
from think2.answers.structured.values import json_path
from think2.errors import UsageError

_OPEN_ENDED = {
    "additionalProperties",
    "unevaluatedProperties",
    "patternProperties",
    "allOf",
    "anyOf",
    "oneOf",
    "$ref",
    "if",
    "dependentSchemas",
}


@dataclass(frozen=True)
class Tool:
    name: str
    description: str = ""
    declared: object = None
    """The schema as it was given. `None` for a tool that takes free text."""

    @classmethod
    def read(cls, declared: object) -> "Tool | None":
        kind = declared.get("type", "function") if isinstance(declared, Mapping) else None
        body = declared.get(str(kind), declared) if isinstance(declared, Mapping) else None
        if not isinstance(body, Mapping) or (kind == "function" and not isinstance(body.get("name"), str)):
            return None
        schema = (body.get("parameters") or {}) if kind == "function" else None
        return cls(str(body.get("name", kind)), str(body.get("description") or ""), schema)

    @cached_property
    def _usable(self) -> UsableSchema:
        return UsableSchema(self.declared or {})

    @property
    def parameters(self) -> dict[str, Any]:
        return self._usable.schema

    @property
    def argument_names(self) -> frozenset[str] | None:
        """`None` if the schema does not list them all in one place."""
        schema = self.declared
        if not (isinstance(schema, Mapping) and _OPEN_ENDED.intersection(schema) <= {"additionalProperties"}):
            return None
        return frozenset(listed) if isinstance(listed := schema.get("properties"), Mapping) else None

    def fit(self, arguments: dict[str, Any]) -> Fit:
        subject, schema = f"The call to {self.name}", self.parameters
        unchecked = self._usable.problem_for(arguments)
        try:
            faults, local_times, _ = schema_fit(schema, arguments, subject)
        except UsageError as error:
            faults, local_times, _ = schema_fit({"required": schema.get("required", [])}, arguments, subject)
            unchecked = str(error)
        # JSON Schema allows any other key by default, but a function refuses an argument that it does not have.
        if "properties" in schema and isinstance(self.declared, Mapping) and _OPEN_ENDED.isdisjoint(self.declared):
            names = {*schema["properties"], *schema.get("required", ())}
            unknown = (name for name in arguments if name not in names)
            faults += [Fault.at(json_path([name]), f"there is no argument {name!r}", subject) for name in unknown]
        unchecked = unchecked and f"{subject:.100} was only partly checked. {unchecked}"
        return Fit(faults[:MAX_FAULTS], local_times, unchecked)


class Tools:
    """A schema is read only when its tool is called, so one tool never affects the checks on another."""

    def __init__(self, declared: Iterable[object]) -> None:
        self._read = [(each, Tool.read(each)) for each in declared]
        self.by_name = {tool.name: tool for _, tool in self._read if tool}

    def check(self) -> None:
        """Raises `UsageError` if a tool declaration is malformed."""
        for declared, tool in self._read:
            if tool is None:
                raise UsageError(
                    'A tool looks like {"type": "function", "function": {"name": ..., "parameters": ...}}, '
                    f"not {declared!r:.80}."
                )

    def fit(self, call: ToolCall) -> Fit:
        if (tool := self.by_name.get(call.name)) is None:
            known = f"The tools are: {', '.join(self.by_name):.600}" if self.by_name else "No tool was declared"
            return Fit([Fault("$", f"There is no tool named {call.name!r:.80}. {known}.")])
        if tool.declared is None:
            return Fit([])
        if call.problem or not isinstance(call.arguments, dict):
            problem = f"are not valid JSON: {call.problem}" if call.problem else "are not a JSON object"
            return Fit([Fault("$", f"The arguments of the call to {call.name} {problem}.")])
        return tool.fit(call.arguments)
