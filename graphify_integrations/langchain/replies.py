"""The Runnable's model call when the tool list is fixed, streamed or not."""

from collections.abc import AsyncIterator, Iterator, Sequence
from typing import Any

from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.messages.ai import add_ai_message_chunks
from langchain_core.runnables import Runnable, RunnableConfig

from graphify_integrations.langchain.fixed_list import FixedList


class FixedListCall(Runnable[Any, AIMessage]):
    """Calls a model with prepared messages in place of its input. It makes no run of its own."""

    def __init__(
        self, model: Runnable[Any, AIMessage], messages: Sequence[Any], fixed_list: FixedList
    ) -> None:
        self._model, self._messages, self._fixed_list = model, messages, fixed_list

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> AIMessage:
        """Return the model's reply."""
        return self._fixed_list.finished(self._model.invoke(self._messages, config, **kwargs))

    async def ainvoke(
        self, input: Any, config: RunnableConfig | None = None, **kwargs: Any
    ) -> AIMessage:
        """Return the model's reply."""
        reply = await self._model.ainvoke(self._messages, config, **kwargs)
        return self._fixed_list.finished(reply)

    def stream(
        self, input: Any, config: RunnableConfig | None = None, **kwargs: Any
    ) -> Iterator[AIMessage]:
        """Yield chunks whose sum is what `invoke` returns."""
        chunks = _Chunks(self._fixed_list)
        for chunk in self._model.stream(self._messages, config, **kwargs):
            yield from chunks.passed(chunk)
        yield from chunks.rest()

    async def astream(
        self, input: Any, config: RunnableConfig | None = None, **kwargs: Any
    ) -> AsyncIterator[AIMessage]:
        """Yield chunks whose sum is what `ainvoke` returns."""
        chunks = _Chunks(self._fixed_list)
        async for chunk in self._model.astream(self._messages, config, **kwargs):
            for each in chunks.passed(chunk):
                yield each
        for each in chunks.rest():
            yield each


class _Chunks:
    """Marks a stream's first chunk. With dispatch it holds calls back until they are whole."""

    def __init__(self, fixed_list: FixedList) -> None:
        self._fixed_list = fixed_list
        self._is_first = True
        self._held: list[AIMessageChunk] = []

    def passed(self, chunk: AIMessage) -> list[AIMessage]:
        if self._is_first:
            chunk, self._is_first = self._fixed_list.marked(chunk), False
        if not isinstance(chunk, AIMessageChunk):  # from a model that does not stream
            return [self._fixed_list.unwrapped(chunk)]
        if self._held or (self._fixed_list.is_dispatch and chunk.tool_call_chunks):
            self._held.append(chunk)
            return []
        return [chunk]

    def rest(self) -> list[AIMessage]:
        if not self._held:
            return []
        return [self._fixed_list.unwrapped(add_ai_message_chunks(*self._held))]
