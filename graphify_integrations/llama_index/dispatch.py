"""`loading="dispatch"`: a fixed tool list, and messages that introduce the later tools.

Whatever a request held must be sent unchanged in every later one. So the list and the
announcements are written into the conversation itself, and are read back from there.
"""

import re
from collections.abc import Iterable, Sequence

from llama_index.core.agent.react.types import ObservationReasoningStep
from llama_index.core.agent.workflow import BaseWorkflowAgent, FunctionAgent, ReActAgent
from llama_index.core.llms import ChatMessage, MessageRole, TextBlock

from graphify_core.model.result import Json
from graphify_core.model.tool import Tool
from graphify_core.session.messages import DISPATCH_NAME
from graphify_core.session.meta_tools import ANNOUNCEMENT, announcement
from graphify_core.session.state import SessionState
from graphify_integrations.llama_index.conversation import Conversation
from graphify_integrations.llama_index.messages import NOTE, is_request

_OPENING_NOTE = f"If more tools are announced later, run them with {DISPATCH_NAME}."
_DEFINED = re.compile(r'^\{"name": "([\w-]+)"', re.MULTILINE)
# Also matches Bedrock's and Vertex's names, and not the old order, as in `claude-3-haiku`.
_CLAUDE = re.compile(r"claude-[a-z]+-(\d{1,2})(?!\d)")
_FIRST_WITH_PREFIX_CHECK = 5


def needs_fixed_list(agent: BaseWorkflowAgent | None) -> bool:
    """Say whether an agent's model may refuse a tool list that changes.

    A `ReActAgent` sends no tool list and no thinking blocks, so its model never does.
    """
    if not isinstance(agent, FunctionAgent):
        return False
    claude = _CLAUDE.search(agent.llm.metadata.model_name.lower())
    return claude is not None and int(claude[1]) >= _FIRST_WITH_PREFIX_CHECK


def recall(state: SessionState, messages: Sequence[ChatMessage], agent_name: str) -> None:
    """Set a state's tools to those that the messages have told the model about."""
    for message in messages:
        note = message.additional_kwargs.get(NOTE, {})
        if note.get("agent") == agent_name:
            state.fixed = note["tools"]
    listed = [function["name"] for function in state.fixed or ()]
    state.bound = list(dict.fromkeys([*listed, *_defined_in(messages)]))


async def write_list(conversation: Conversation, functions: list[Json]) -> None:
    """Store the fixed list in a message, for a caller who keeps only the memory."""
    kwargs = {NOTE: {"agent": conversation.agent_name, "tools": functions}}
    note, store = ChatMessage(_OPENING_NOTE, additional_kwargs=kwargs), conversation.store
    if isinstance(conversation.agent, ReActAgent):
        await (await store.get("memory")).aput(note)
    else:
        scratchpad = await store.get(conversation.scratchpad_key, default=[])
        await store.set(conversation.scratchpad_key, [*scratchpad, note])


async def announce(
    conversation: Conversation, tools: Sequence[Tool], messages: Sequence[ChatMessage]
) -> None:
    """Give the model the definitions of new tools, unless its own search has just done so.

    They are added to the last tool result if there is one that the model has not seen, since a
    message of the user's would start a new turn for the agent, the memory and the model.
    """
    known = set(_defined_in(_since_request(messages))) if tools else set()
    if not (new := [tool for tool in tools if tool.safe_name not in known]):
        return
    text, is_react = announcement(new), isinstance(conversation.agent, ReActAgent)
    key = conversation.reasoning_key if is_react else conversation.scratchpad_key
    items = list(await conversation.store.get(key, default=[]))
    last = items[-1] if items and not await conversation.is_first_step() else None
    if isinstance(last, ObservationReasoningStep):
        items[-1] = last.model_copy(update={"observation": f"{last.observation}\n\n{text}"})
    elif isinstance(last, ChatMessage) and last.role == MessageRole.TOOL:
        blocks = [*last.blocks, TextBlock(text=f"\n\n{text}")]
        items[-1] = last.model_copy(update={"blocks": blocks})
    elif is_react:
        items.append(ObservationReasoningStep(observation=text))
    else:
        items.append(ChatMessage(text, additional_kwargs={NOTE: {}}))
    await conversation.store.set(key, items)


def _since_request(messages: Sequence[ChatMessage]) -> Iterable[ChatMessage]:
    for message in reversed(messages):
        if is_request(message):
            return
        yield message


def _defined_in(messages: Iterable[ChatMessage]) -> list[str]:
    """Return the names of the tools whose definitions are in some messages."""
    texts = (getattr(block, "text", "") for message in messages for block in message.blocks)
    return [name for text in texts for name in _DEFINED.findall(text.partition(ANNOUNCEMENT)[2])]
