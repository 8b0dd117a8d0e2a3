"""What a retriever can learn about the agent step that is asking.

An agent passes only a string: the user's latest message before each model call, and a tool's bare
name before each tool call. The rest is read from the running workflow.
"""

import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from graphify_core.session.conversation import Turn
from llama_index.core.llms import ChatMessage, MessageRole
from llama_index.core.workflow import Context
from llama_index_instrumentation.dispatcher import active_instrument_tags
from llama_index_instrumentation.span import active_span_id

from graphify_core.ingest.sources.values import as_mapping
from graphify_core.model.limits import shorten

_TURNS_KEY = "graphify_turns"
_TURNS_KEPT = 3
_LONGEST_KEPT = 1000
_REACT_ACTION = re.compile(r"^Action: *([\w-]+)", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Step:
    """Where a query comes from.

    Attributes:
        run: The id of the workflow's run; `None` outside one.
        before_model: Whether an agent is about to call its model.
        before_tool: Whether an agent is about to call a tool.
        in_tool: Whether a tool that an agent called is running.
    """

    run: str | None
    before_model: bool
    before_tool: bool
    in_tool: bool


def current_step() -> Step:
    """Return the step that is running."""
    tags = active_instrument_tags.get()
    event = tags.get("llamaindex.step.input_event")
    # A tool runs in a span of its own, inside the span of the step that looked it up.
    before_tool = event == "ToolCall" and ".call_tool-" in (active_span_id.get() or "")
    in_tool = event == "ToolCall" and not before_tool
    return Step(tags.get("llamaindex.run_id"), event == "AgentSetup", before_tool, in_tool)


async def begin_turn(request: str, step: Step) -> list[Turn]:
    """Return the turns before this one, from the running agent's memory or its `Context`.

    A `Context` that is used again drops a memory that it cannot serialise, so the last few turns
    are kept in its store as well.
    """
    store = Context.get_step_context().store
    kept = [Turn(**turn) for turn in await store.get(_TURNS_KEY, default=[])]
    turn = Turn(shorten(request, _LONGEST_KEPT), step.run or "")
    if not kept or (kept[-1].key, kept[-1].request) != (turn.key, turn.request):
        kept = [*kept[-_TURNS_KEPT:], turn]
        await store.set(_TURNS_KEY, list(map(asdict, kept)))
    memory = await store.get("memory", default=None)
    turns: list[Turn] = []
    for message in await memory.aget_all() if memory else ():
        if message.role == MessageRole.USER:
            turns.append(Turn(message.content or ""))
        elif message.role == MessageRole.ASSISTANT and turns:
            turns[-1].called += _called(message)
    return turns[:-1] or kept[:-1]


async def note_call(name: str) -> None:
    """Add a call to the turn that `begin_turn` kept."""
    store = Context.get_step_context().store
    *earlier, turn = await store.get(_TURNS_KEY)
    await store.set(_TURNS_KEY, [*earlier, {**turn, "called": [*turn["called"], name]}])


def _called(message: ChatMessage) -> Iterator[str]:
    """Yield the tools that a message calls, in any of the forms that agents store."""
    names = [getattr(block, "tool_name", None) for block in message.blocks]
    for call in message.additional_kwargs.get("tool_calls") or ():
        inner = _part(call, "function") or call
        names.append(_part(inner, "name") or _part(inner, "tool_name"))
    names += _REACT_ACTION.findall(message.content or "")
    yield from dict.fromkeys(name for name in names if isinstance(name, str))


def _part(call: Any, key: str) -> Any:
    return as_mapping(call).get(key) or getattr(call, key, None)
