"""Tools and a scripted chat model for the LangChain tests."""

import asyncio
import json
from typing import Any
from uuid import uuid4

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.tools import StructuredTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.checkpoint.memory import InMemorySaver
from pydantic import Field
from shop import SHOP

from graphify_integrations.langchain import ToolSelectorCallback, ToolSelectorMiddleware


def make_tool(name, description="", run=None, *, arguments=(), **fields):
    schema = {"type": "object", "properties": {key: {"type": "string"} for key in arguments}}
    return StructuredTool(
        name=name,
        description=description,
        args_schema=schema,
        func=run or (lambda **_: f"ran {name}"),
        **fields,
    )


def shop_tools():
    return [make_tool(name, description) for name, description in SHOP.items()]


def calls(*names, **arguments):
    wanted = [{"name": name, "args": arguments, "id": uuid4().hex} for name in names]
    return AIMessage("", tool_calls=wanted)


def said(text):
    return {"messages": [{"role": "user", "content": text}]}


class Model(BaseChatModel):
    """Gives its replies in order, then "done", and keeps the tools bound to each call."""

    replies: Any = Field(default_factory=list)
    bound: list = Field(default_factory=list)
    schemas: list = Field(default_factory=list)
    choices: list = Field(default_factory=list)

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **kwargs):
        return self.bind(tools=[convert_to_openai_tool(tool) for tool in tools], **kwargs)

    def _reply(self, messages, tools=(), tool_choice=None, **kwargs):
        self.schemas.append(list(tools))
        self.bound.append([each.get("function", {}).get("name") or each["type"] for each in tools])
        self.choices.append(tool_choice)
        if callable(self.replies):
            return self.replies(messages, [each["function"]["name"] for each in tools])
        reply = self.replies.pop(0) if self.replies else "done"
        return AIMessage(reply) if isinstance(reply, str) else reply

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        return ChatResult(generations=[ChatGeneration(message=self._reply(messages, **kwargs))])

    def _stream(self, messages, stop=None, run_manager=None, **kwargs):
        reply = self._reply(messages, **kwargs)
        wanted = [
            {"name": call["name"], "args": json.dumps(call["args"]), "id": call["id"], "index": at}
            for at, call in enumerate(reply.tool_calls)
        ]
        yield ChatGenerationChunk(
            message=AIMessageChunk(reply.content[:2], tool_call_chunks=wanted)
        )
        yield ChatGenerationChunk(message=AIMessageChunk(reply.content[2:]))


class Chat:
    """One thread of an agent with the middleware, a scripted model, and a list as its sink."""

    def __init__(self, tools, *replies, how="invoke", before=(), after=(), saver=None, **options):
        self.model, self.records, self.how = Model(replies=list(replies)), [], how
        selector = ToolSelectorMiddleware(options.pop("given", tools), **options)
        self.agent = create_agent(
            self.model,
            tools,
            middleware=[*before, selector, *after],
            checkpointer=saver or InMemorySaver(),
        )
        callbacks = [ToolSelectorCallback(self.records.append)]
        self.config = {"configurable": {"thread_id": "1"}, "callbacks": callbacks}

    def say(self, text, **options):
        """Run a turn, and return what its tools replied."""
        method, arguments = getattr(self.agent, self.how), (said(text), self.config)
        if self.how.endswith("stream"):
            options["stream_mode"] = "messages"
        result = method(*arguments, **options)
        if self.how.startswith("a"):
            result = asyncio.run(_drained(result) if self.how == "astream" else result)
        self.streamed = list(result)
        messages = self.agent.get_state(self.config).values["messages"]
        start = max(at for at, message in enumerate(messages) if message.type == "human")
        return [message.text for message in messages[start:] if message.type == "tool"]


async def _drained(stream):
    return [each async for each in stream]
