"""A request whose tool list never changes, for `loading="append"` and `"dispatch"`."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from langchain_core.messages import AIMessage

from graphify_core.session.messages import DISPATCH_NAME
from graphify_core.session.meta_tools import DISPATCH_FUNCTION, search_function
from graphify_core.session.options import SessionOptions
from graphify_core.session.state import SessionState
from graphify_integrations.langchain.definitions import bindable, definition_of, name_of
from graphify_integrations.langchain.delivery import (
    DELIVERY_KEY,
    Delivery,
    by_name,
)
from graphify_integrations.langchain.dispatch import (
    generic_choice,
    with_real_calls,
)
from graphify_integrations.langchain.messages import as_messages
from graphify_integrations.langchain.model_call import Catalog, ModelCall
from graphify_integrations.langchain.providers import ANTHROPIC, DISPATCH, OPENAI, Channel
from graphify_integrations.langchain.transcript import Transcript, TranscriptCache


class FixedList:
    """One model call: it reads what the model has, delivers what is new, and marks the reply."""

    def __init__(
        self,
        call: ModelCall,
        catalog: Catalog,
        options: SessionOptions,
        channel: Channel,
        transcripts: TranscriptCache,
    ) -> None:
        self._call, self._catalog, self._options, self._channel = call, catalog, options, channel
        self.is_dispatch = channel is DISPATCH
        own = {options.search_name, DISPATCH_NAME if self.is_dispatch else None}
        self._transcript = transcripts.read(
            Transcript(channel, call.agent, own),
            as_messages(call.messages),
            lambda name: name in catalog.snapshot.ids,
        )
        self._is_list_stored = self._transcript.listed is not None
        self._stored = ""

    def resume(self, state: SessionState) -> None:
        """Tell a session which tools the model has, from the messages that are present.

        The latest of those that were lost with earlier messages stay, and are delivered again.
        """
        transcript = self._transcript
        if transcript.listed is None and (listed := self._list_in(state)) is not None:
            transcript.fix_list(listed)
        if transcript.listed is not None and state.fixed is None:
            state.fixed = list(map(json.loads, transcript.listed.values()))
        lost = [name for name in state.bound if name not in transcript.tools]
        state.bound = [*transcript.tools, *lost[-self._options.max_tools :]]

    def request(
        self, bound: Sequence[str], forced: Sequence[str], state: SessionState
    ) -> ModelCall:
        """Return the request that leaves the model with some tools."""
        call, transcript = self._call, self._transcript
        wanted = self._definitions(bound)
        if (listed := transcript.listed) is None:
            listed = self._first_list(wanted, forced)
            transcript.fix_list(listed)
        if not self._is_list_stored:
            state.fixed = list(map(json.loads, listed.values()))
        tools = self._tool_list(listed)
        unlisted = tuple(name for name in forced if name in wanted and name not in listed)
        delivery = Delivery(
            call.agent,
            self._channel.loading,
            None if self._is_list_stored else listed,
            {name: text for name, text in wanted.items() if transcript.tools.get(name) != text},
            tuple(name for name in transcript.tools if name not in wanted),
            unlisted if self.is_dispatch else (),
        )
        delivery = transcript.deliver(delivery)
        self._stored = delivery.to_text()
        if delivery.has_message and self._channel is ANTHROPIC:
            # The message is cached, and the client may write a cache breakpoint into the last one.
            transcript.messages[-1] = transcript.messages[-1].model_copy(deep=True)
        choice = self._choice(unlisted) if unlisted else call.tool_choice
        return replace(call, messages=transcript.messages, tools=tools, tool_choice=choice)

    def finished(self, reply: AIMessage) -> AIMessage:
        """Return a whole reply as the conversation must keep it."""
        return self.unwrapped(self.marked(reply))

    def marked(self, reply: AIMessage) -> AIMessage:
        """Return a reply, or its first chunk, with what its request delivered."""
        if not self._stored:
            return reply
        metadata = {**reply.response_metadata, DELIVERY_KEY: self._stored}
        return reply.model_copy(update={"response_metadata": metadata})

    def unwrapped(self, reply: AIMessage) -> AIMessage:
        """Return a reply with the real calls in place of dispatched ones."""
        return with_real_calls(reply, self._offered_name) if self.is_dispatch else reply

    def _offered_name(self, name: str) -> str | None:
        """Return the one name by which approval knows a tool, whichever the model wrote."""
        if tool := self._catalog.snapshot.find(name):
            return tool.safe_name
        return name if name in map(name_of, self._call.tools) else None

    def _list_in(self, state: SessionState) -> Mapping[str, str] | None:
        """Return the list of a conversation whose messages do not hold it, if it had one."""
        if state.fixed is not None:
            listed = by_name(state.fixed)
            return listed if (DISPATCH_NAME in listed) == self.is_dispatch else None
        if not state.selection:
            return None
        # Its tools were bound until now, so that list becomes the fixed one. A state that has
        # read no message is the first release's, whose search tool named no areas.
        names = [*self._options.always_include, *state.bound]
        bound = self._catalog.snapshot.permitted(names, self._catalog.allow)
        return self._own_tools(names_areas=state.read > 0) | self._definitions(bound)

    def _first_list(self, wanted: Mapping[str, str], forced: Sequence[str]) -> dict[str, str]:
        """With append, keep the list the same for all conversations, so that they share a cache.

        The first selection is listed only if the list would otherwise be empty.
        """
        snapshot = self._catalog.snapshot
        names = snapshot.permitted([*self._options.always_include, *forced], self._catalog.allow)
        if self.is_dispatch or not (names or self._call.tools):
            names = list(wanted)
        new = (name for name in names if name not in self._transcript.tools)
        return self._own_tools() | {n: wanted[n] for n in new if self._channel.takes(wanted[n])}

    def _own_tools(self, *, names_areas: bool = True) -> dict[str, str]:
        functions = []
        if name := self._options.search_name:
            snapshot = self._catalog.snapshot if names_areas else None
            functions.append(search_function(name, snapshot, self._catalog.allow))
        return by_name([*functions, DISPATCH_FUNCTION] if self.is_dispatch else functions)

    def _definitions(self, names: Sequence[str]) -> dict[str, str]:
        strict = None if self.is_dispatch else self._call.settings.get("strict")
        known = self._catalog.definitions.setdefault(strict, {})
        for name in names:
            if name not in known:
                known[name] = definition_of(self._catalog.tool_for(name), strict)
        return {name: known[name] for name in names}

    def _tool_list(self, listed: Mapping[str, str]) -> list[Any]:
        """Return the tools that are not indexed, the search tool among them, and then ours."""
        search, tools = self._options.search_name, []
        for tool in self._call.tools:
            name = name_of(tool) or ""
            if name == search and name in listed:
                tools.append(bindable(listed[name]))
            elif name not in listed and name not in self._transcript.tools:
                tools.append(tool)
        return tools + [bindable(text) for name, text in listed.items() if name != search]

    def _choice(self, unlisted: Sequence[str]) -> Any:
        """Return a `tool_choice` that forces tools which only a message has defined."""
        choice = self._call.tool_choice
        if self.is_dispatch:
            return generic_choice(choice, unlisted)
        if self._channel is OPENAI and isinstance(
            choice, str
        ):  # its client knows listed names only
            return {"type": "function", "name": choice}
        return choice
