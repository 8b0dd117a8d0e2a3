"""A model call and its catalog, in the one form that the middleware and the Runnable both give."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core.runnables import RunnableConfig

from graphify_core.session.allow import Allowed
from graphify_core.session.snapshot import Snapshot

Definitions = dict[bool | None, dict[str, str]]


@dataclass(frozen=True, slots=True)
class ModelCall:
    """The parts of a model's request that selection reads or changes.

    Attributes:
        model: The chat model.
        messages: The messages to send.
        tools: The tools to bind. Before selection, only those that are not indexed.
        tool_choice: As `bind_tools` takes it.
        settings: The other keywords of `bind_tools`.
        config: The run's config.
        later_tools: How many tools the framework adds afterwards, for structured output.
    """

    model: Any
    messages: Sequence[Any]
    tools: Sequence[Any]
    tool_choice: Any
    settings: Mapping[str, Any]
    config: RunnableConfig
    later_tools: int = 0

    @property
    def agent(self) -> str:
        """The agent's name or else its path in a LangGraph graph, the same in every run."""
        metadata = self.config.get("metadata", {})
        path = (
            part.partition(":") for part in metadata.get("langgraph_checkpoint_ns", "").split("|")
        )
        return metadata.get("lc_agent_name") or "/".join(node for node, _, task in path if task)


@dataclass(frozen=True, slots=True)
class Catalog:
    """The tools that one call may be offered.

    Attributes:
        snapshot: All the indexed tools.
        allow: Says which of them this caller may use; `None` if all.
        tool_for: Returns the LangChain tool that has a safe name.
        definitions: A cache of those tools' definitions, by `strict` and then by safe name.
    """

    snapshot: Snapshot[Any]
    allow: Allowed | None
    tool_for: Callable[[str], Any]
    definitions: Definitions
