"""Tools and a scripted model for the LlamaIndex tests."""

import json
import re
from functools import cache
from typing import Any
from uuid import uuid4

from llama_index.core.llms import ChatMessage, ChatResponse, LLMMetadata
from llama_index.core.llms.function_calling import FunctionCallingLLM
from llama_index.core.llms.llm import ToolSelection
from llama_index.core.tools import FunctionTool
from shop import SHOP


def _reporting(name):
    def ran(text: str = ""):
        return f"ran {name}"

    return ran


@cache
def _schema(name):
    """Return the schema of `_reporting`. Making a pydantic class is most of a tool's cost."""
    return FunctionTool.from_defaults(_reporting(name), name=name).metadata.fn_schema


def make_tool(name, description="", run=None, **fields):
    if run is None and not fields:
        fields = {"fn_schema": _schema(name)}
    run = run or _reporting(name)
    return FunctionTool.from_defaults(run, name=name, description=description, **fields)


def make_tools(catalog=SHOP):
    return [make_tool(name, description) for name, description in catalog.items()]


def calls(*names, **arguments):
    wanted = [ToolSelection(tool_id=uuid4().hex, tool_name=n, tool_kwargs=arguments) for n in names]
    return ChatMessage(role="assistant", content="", additional_kwargs={"tool_calls": wanted})


def acts(name, /, **arguments):
    return f"Thought: I need a tool.\nAction: {name}\nAction Input: {json.dumps(arguments)}"


class Scripted(FunctionCallingLLM):
    """Replies with `reply(messages, tools)`, in the streaming form that agents ask for."""

    reply: Any
    model: str = "scripted"

    @property
    def metadata(self):
        return LLMMetadata(
            is_function_calling_model=True, is_chat_model=True, model_name=self.model
        )

    def _prepare_chat_with_tools(self, tools, chat_history=None, **kwargs):
        return {"messages": chat_history, "tools": tools}

    def get_tool_calls_from_response(self, response, **kwargs):
        return response.message.additional_kwargs.get("tool_calls", [])

    async def astream_chat(self, messages, tools=(), **kwargs):
        async def stream():
            message = self.reply(messages, tools)
            yield ChatResponse(message=message, delta=message.content)

        return stream()

    def chat(self, *args, **kwargs):
        raise NotImplementedError

    achat = stream_chat = complete = acomplete = stream_complete = astream_complete = chat


def scripted(*replies, last="done"):
    """Return a model that gives the replies in order, and the list of the tools it is offered."""
    waiting, offered = list(replies), []

    def reply(messages, tools):
        names = [tool.metadata.name for tool in tools]
        offered.append(names or re.findall(r"Tool Name: (\S+)", messages[0].content or ""))
        message = waiting.pop(0) if waiting else last
        return ChatMessage(role="assistant", content=message) if type(message) is str else message

    return Scripted(reply=reply), offered


def outputs(response):
    return [call.tool_output.content for call in response.tool_calls]
