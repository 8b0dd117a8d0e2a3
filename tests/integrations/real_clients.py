"""Real LangChain clients that talk to the stand-in provider, and agents built on them."""

import asyncio
import operator
from functools import reduce

import pytest
from langchain.agents import create_agent
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from graphify_integrations.langchain import (
    ToolSelectorCallback,
    ToolSelectorMiddleware,
    ToolSelectorRunnable,
)


def client(api, provider, **options):
    """Return a client of "anthropic", "chat" or "responses". Skip the test if it is absent."""
    options = {"api_key": "stand-in", "max_retries": 0, **options}
    if api == "anthropic":
        claude = pytest.importorskip("langchain_anthropic").ChatAnthropic
        return claude(model="claude-opus-5-5", base_url=provider.url, max_tokens=99, **options)
    gpt, url = pytest.importorskip("langchain_openai").ChatOpenAI, f"{provider.url}/v1"
    return gpt(model="gpt-5.5", base_url=url, use_responses_api=api == "responses", **options)


class Thread:
    """A conversation with an agent. Without a `saver`, only its messages are kept."""

    def __init__(self, model, tools, *, adapter="middleware", how="invoke", **options):
        self.how, self.saver = how, options.pop("saver", None)
        self.messages, self.records = list(options.pop("messages", ())), []
        callbacks = [ToolSelectorCallback(self.records.append)]
        self.config = {"configurable": {"thread_id": "1"}, "callbacks": callbacks}
        build = self._with_middleware if adapter == "middleware" else self._with_runnable
        self.agent = build(model, tools, **options)

    def _with_middleware(self, model, tools, *, before=(), after=(), agent=None, **options):
        middleware = [*before, ToolSelectorMiddleware(tools, **options), *after]
        return create_agent(
            model, list(tools), middleware=middleware, checkpointer=self.saver, **(agent or {})
        )

    def _with_runnable(self, model, tools, *, search_tools=True, **options):
        selector = ToolSelectorRunnable(model, tools, search_tools=search_tools, **options)

        def reply(state):
            result = getattr(selector, self.how)(state["messages"])
            return {"messages": [reduce(operator.add, result) if self.how == "stream" else result]}

        async def areply(state):
            if self.how == "ainvoke":
                return {"messages": [await selector.ainvoke(state["messages"])]}
            chunks = [chunk async for chunk in selector.astream(state["messages"])]
            return {"messages": [reduce(operator.add, chunks)]}

        builder = StateGraph(MessagesState)
        builder.add_node("model", areply if self.how.startswith("a") else reply)
        builder.add_node("tools", ToolNode(selector.tools))
        builder.add_edge(START, "model").add_edge("tools", "model")
        return builder.add_conditional_edges("model", tools_condition).compile(self.saver)

    def say(self, text):
        """Run a turn, and return what its tools replied."""
        return self.run({"messages": [*([] if self.saver else self.messages), ("user", text)]})

    def run(self, given):
        options = {"stream_mode": ["messages", "values"]} if "stream" in self.how else {}
        result = getattr(self.agent, self.how)(given, self.config, **options)
        if self.how.startswith("a"):
            result = _LOOP.run_until_complete(_drained(result) if options else result)
        if options:
            result = [value for mode, value in result if mode == "values"][-1]
        self.messages = result["messages"]
        start = max(at for at, message in enumerate(self.messages) if message.type == "human")
        return [message.text for message in self.messages[start:] if message.type == "tool"]


# The clients keep their connections, which belong to one event loop.
_LOOP = asyncio.new_event_loop()


async def _drained(stream):
    return [each async for each in stream]
