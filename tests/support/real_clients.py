"""Real LangChain clients that talk to the stand-in provider, and agents built on them."""

import asyncio
import operator
import os
from functools import partial, reduce

import pytest
from langchain.agents import create_agent
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from graphify_integrations.langchain import (
    ToolSelectorCallback,
    ToolSelectorMiddleware,
    ToolSelectorRunnable,
)

CLAUDE = "claude-opus-5-5"
_AWS = {
    "region_name": "us-east-1",
    "aws_access_key_id": "stand-in",
    "aws_secret_access_key": "stand-in",
}
# Without these, the SDKs look for a cloud's metadata server, and LiteLLM fetches its tables.
os.environ.update(
    AWS_EC2_METADATA_DISABLED="true",
    NO_GCE_CHECK="true",
    LITELLM_LOCAL_MODEL_COST_MAP="True",
    LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS="True",
)


def client(api, provider, /, **options):
    """Return one of the clients in `_CLIENTS`, by its name. Skip the test if it is absent.

    "chat" and "responses" are for GPT-5.5, and the others for Claude Opus 5.5, unless `model` is
    given. The packages of "vertex", "openrouter" and "litellm" are not in the dev group, because
    they need older versions of other packages.
    """
    package, name, settings = _CLIENTS[api](provider.url)
    kind = getattr(pytest.importorskip(package), name)
    if api != "bedrock":
        return kind(**{"max_retries": 0, **settings, **options})
    # This one takes its address only from the environment, when it is first used.
    os.environ["ANTHROPIC_BEDROCK_BASE_URL"] = provider.url
    model = kind(**{"max_retries": 0, **settings, **options})
    assert str(model._client.base_url) == str(model._async_client.base_url) == provider.url
    return model


def _anthropic(url):
    settings = {"model": CLAUDE, "base_url": url, "api_key": "stand-in", "max_tokens": 99}
    return "langchain_anthropic", "ChatAnthropic", settings


def _openai(url, *, responses):
    settings = {"model": "gpt-5.5", "base_url": f"{url}/v1", "api_key": "stand-in"}
    return "langchain_openai", "ChatOpenAI", {**settings, "use_responses_api": responses}


def _converse(url):
    settings = {"model": f"us.anthropic.{CLAUDE}", "endpoint_url": url, **_AWS}
    return "langchain_aws", "ChatBedrockConverse", settings


def _invoke(url):
    settings = {"model": f"us.anthropic.{CLAUDE}", "endpoint_url": url, **_AWS}
    return "langchain_aws", "ChatBedrock", settings


def _bedrock(_):
    settings = {"model": f"us.anthropic.{CLAUDE}", "max_tokens": 99, **_AWS}
    return "langchain_aws", "ChatAnthropicBedrock", settings


def _mantle(url):
    settings = {"model": f"anthropic.{CLAUDE}", "base_url": f"{url}/anthropic", "max_tokens": 99}
    return "langchain_aws", "ChatAnthropicMantle", {**settings, **_AWS}


def _vertex(url):
    settings = {"model": CLAUDE, "api_endpoint": url, "project": "stand-in", "max_tokens": 99}
    settings["access_token"] = "stand-in"
    return "langchain_google_vertexai.model_garden", "ChatAnthropicVertex", settings


def _openrouter(url):
    settings = {"model": "anthropic/claude-opus-5.5", "base_url": f"{url}/v1"}
    return "langchain_openrouter", "ChatOpenRouter", {**settings, "api_key": "stand-in"}


def _litellm(url):
    settings = {"model": f"anthropic/{CLAUDE}", "api_base": url, "api_key": "stand-in"}
    return "langchain_litellm", "ChatLiteLLM", settings


_CLIENTS = {
    "anthropic": _anthropic,
    "chat": partial(_openai, responses=False),
    "responses": partial(_openai, responses=True),
    "converse": _converse,
    "invoke": _invoke,
    "bedrock": _bedrock,
    "mantle": _mantle,
    "vertex": _vertex,
    "openrouter": _openrouter,
    "litellm": _litellm,
}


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
