"""Tools and a scripted model for the LlamaIndex tests."""

import json
import re
from uuid import uuid4

from llama_index.core.llms import ChatMessage
from llama_index.core.llms.llm import ToolSelection
from llama_index.core.llms.mock import MockFunctionCallingLLM
from llama_index.core.tools import FunctionTool
from shop import SHOP


def make_tool(name, description="", run=None, **fields):
    def ran(text: str = ""):
        return f"ran {name}"

    return FunctionTool.from_defaults(run or ran, name=name, description=description, **fields)


def make_tools(catalog=SHOP):
    return [make_tool(name, description) for name, description in catalog.items()]


def calls(name, **arguments):
    wanted = [ToolSelection(tool_id=uuid4().hex, tool_name=name, tool_kwargs=arguments)]
    return ChatMessage(role="assistant", content="", additional_kwargs={"tool_calls": wanted})


def acts(name, **arguments):
    return f"Thought: I need a tool.\nAction: {name}\nAction Input: {json.dumps(arguments)}"


def scripted(*replies, last="done"):
    """Return a model that gives the replies in order, and the list of the tools it is offered."""
    waiting, offered = list(replies), []

    def reply(messages, tools=None, **kwargs):
        names = [tool.metadata.name for tool in tools or ()]
        offered.append(names or re.findall(r"Tool Name: (\S+)", messages[0].content or ""))
        message = waiting.pop(0) if waiting else last
        return ChatMessage(role="assistant", content=message) if type(message) is str else message

    return MockFunctionCallingLLM(response_generator=reply, is_chat_model=True), offered


def outputs(response):
    return [call.tool_output.content for call in response.tool_calls]
