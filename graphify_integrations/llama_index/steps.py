"""What a retriever can learn about the agent step that is asking.

An agent passes only a string: the user's latest message before each model call, and a tool's bare
name before each tool call. The rest is read from the running workflow.
"""

from dataclasses import dataclass
from typing import Any

from llama_index.core.agent.workflow import AgentSetup, BaseWorkflowAgent
from llama_index.core.llms import ChatMessage, MessageRole
from llama_index.core.workflow import Context
from llama_index_instrumentation.dispatcher import active_instrument_tags
from llama_index_instrumentation.span import active_span_id
from workflows.runtime.types.results import StepWorkerStateContextVar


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


def model_input() -> list[ChatMessage]:
    """Return the memory's messages that the running step will send, if they can be seen.

    The lowest supported version of the workflow engine does not keep a step's event.
    """
    event = getattr(StepWorkerStateContextVar.get(None), "event", None)
    messages = event.input if isinstance(event, AgentSetup) else []
    return messages[1:] if messages and messages[0].role == MessageRole.SYSTEM else messages


async def current_agent(context: Context) -> BaseWorkflowAgent | None:
    """Return the agent whose step is running, or `None` in a workflow of another kind."""
    # There is no public way from a `Context` to its workflow.
    workflow: Any = getattr(getattr(context, "_face", None), "_workflow", None)
    if isinstance(agents := getattr(workflow, "agents", None), dict):
        workflow = agents.get(await context.store.get("current_agent_name", default=None))
    return workflow if isinstance(workflow, BaseWorkflowAgent) else None
