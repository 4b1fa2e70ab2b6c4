"""OpenTelemetry spans that follow the GenAI conventions, and their OTLP JSON encoding."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from gate.model.trajectory import Step, ToolCall, Trajectory, Usage
from gate.suite.traces.assembly import as_text, assemble
from gate.suite.traces.otlp_json import Request

_MODEL_CALLS = ("chat", "text_completion", "generate_content")
_USAGE = {
    "input_tokens": ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens"),
    "cached_tokens": ("gen_ai.usage.cache_read.input_tokens",),
    "output_tokens": ("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens"),
    # No convention gives cost. These are the names that instrumentations use.
    "cost_usd": ("gen_ai.usage.cost", "operation.cost"),
}
# Longer attributes are prompts and schemas, repeated on every span. No module is named by one.
_MAX_ATTRIBUTE = 200


@dataclass(slots=True)
class Span:
    name: str
    span_id: str = ""
    parent_id: str = ""
    started: float | None = None
    """Seconds since the Unix epoch, as is `ended`."""
    ended: float | None = None
    attributes: dict[str, Any] = field(default_factory=dict)
    error: str | None = None
    trace_id: str = ""

    @property
    def operation(self) -> str:
        return str(self.attributes.get("gen_ai.operation.name") or self.name.partition(" ")[0])

    @property
    def tool(self) -> str | None:
        if name := self.attributes.get("gen_ai.tool.name"):
            return str(name)
        return self.name.removeprefix("execute_tool ") if self.operation == "execute_tool" else None


def spans_of(document: Any) -> Iterator[Span]:
    """The spans of one OTLP JSON export request."""
    for resource in Request.model_validate(document).resource_spans:
        for span in (span for scope in resource.scope_spans for span in scope.spans):
            yield Span(
                name=span.name,
                span_id=span.span_id.lower(),
                parent_id=span.parent_span_id.lower(),
                started=span.start_time_unix_nano / 1e9 or None,
                ended=span.end_time_unix_nano / 1e9 or None,
                attributes={pair.key: pair.value.plain() for pair in span.attributes},
                error=span.status.error(),
                trace_id=span.trace_id.lower(),
            )


def traces(spans: list[Span]) -> list[list[Span]]:
    grouped: dict[str, list[Span]] = {}
    for span in _in_order(spans):
        grouped.setdefault(span.trace_id, []).append(span)
    return list(grouped.values())


def from_spans(spans: list[Span]) -> Trajectory:
    """Model and tool calls are the agent's steps. Any other span is a system step."""
    spans = _in_order(spans)
    by_id = {span.span_id: span for span in spans if span.span_id}
    depths = _depths(spans)
    repeating = _above([span for span in spans if _usage(span)], by_id)
    # With only the model's client instrumented, its requests are all we see of the tools.
    requested_tools = not any(span.tool for span in spans)
    steps = [
        _step(span, depth, span.span_id not in repeating, requested_tools)
        for span, depth in zip(spans, depths, strict=True)
    ]
    models = (
        span.attributes.get(f"gen_ai.{which}.model")
        for which in ("response", "request")
        for span in spans
    )
    model = next(filter(None, models), None)
    return assemble([*_opening(spans), *steps], model=str(model) if model else None)


def _in_order(spans: list[Span]) -> list[Span]:
    return sorted(spans, key=lambda span: (span.started or 0, -(span.ended or 0)))


def _depths(spans: list[Span]) -> list[int]:
    """How many agents stand between each span and the outermost one. Parents start first."""
    agents: dict[str, int] = {}
    depths = []
    for span in spans:
        above = agents.get(span.parent_id, 0) if span.parent_id else 0
        agents[span.span_id] = count = above + (span.operation == "invoke_agent")
        depths.append(max(count - 1, 0))
    return depths


def _above(spans: list[Span], by_id: dict[str, Span]) -> set[str]:
    """The ids of these spans' ancestors, whose token counts only repeat theirs."""
    found: set[str] = set()
    for span in spans:
        parent = by_id.get(span.parent_id)
        while parent and parent.span_id not in found:
            found.add(parent.span_id)
            parent = by_id.get(parent.parent_id)
    return found


def _step(span: Span, depth: int, own_usage: bool, requested_tools: bool) -> Step:
    step = Step(
        usage=_usage(span) if own_usage else None,
        started=span.started,
        seconds=max(span.ended - span.started, 0) if span.started and span.ended else None,
        attributes={k: v for k, v in span.attributes.items() if len(str(v)) <= _MAX_ATTRIBUTE},
        depth=depth,
    )
    if span.tool:
        result = span.attributes.get("gen_ai.tool.call.result")
        call = ToolCall(
            name=span.tool,
            arguments=_decoded(span.attributes.get("gen_ai.tool.call.arguments")),
            result=None if result is None else as_text(result),
            error=span.error,
        )
        step.tool_calls = [call]
    elif span.operation in _MODEL_CALLS:
        parts = [part for message in _messages(span, "output") for part in _parts(message)]
        step.message = _words(parts)
        step.tool_calls = [
            ToolCall(name=str(part.get("name")), arguments=_decoded(part.get("arguments")))
            for part in parts
            if requested_tools and part.get("type") == "tool_call"
        ]
    else:
        step.source, step.message = "system", span.name
    return step


def _opening(spans: list[Span]) -> list[Step]:
    """What the user asked, as the first model call saw it."""
    messages = next(filter(None, (_messages(span, "input") for span in spans)), [])
    asked = (_words(_parts(message)) for message in messages if message.get("role") == "user")
    return [Step(source="user", message=text) for text in asked if text]


def _usage(span: Span) -> Usage | None:
    figures: dict[str, Any] = {}
    for name, keys in _USAGE.items():
        for value in (_decoded(span.attributes.get(key)) for key in keys):
            if isinstance(value, int | float) and 0 <= value < 2**63:
                figures.setdefault(name, value if name == "cost_usd" else int(value))
    return Usage(**figures) if figures else None


def _messages(span: Span, direction: str) -> list[dict[str, Any]]:
    return _objects(_decoded(span.attributes.get(f"gen_ai.{direction}.messages")))


def _parts(message: dict[str, Any]) -> list[dict[str, Any]]:
    return _objects(message.get("parts"))


def _words(parts: list[dict[str, Any]]) -> str:
    return "\n".join(as_text(p.get("content", "")) for p in parts if p.get("type") == "text")


def _objects(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _decoded(value: Any) -> Any:
    """Span attributes carry structured values as JSON text."""
    try:
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return value
