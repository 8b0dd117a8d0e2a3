"""One way to hold a conversation through each adapter, with a real OpenAI client at a stand-in."""

from functools import partial

import openai
import scripted_langchain
import scripted_llama_index
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.memory import ChatMemoryBuffer
from llama_index.llms.openai import OpenAI

from graphify_integrations import ToolGraph, ToolSession, langchain, llama_index

MODEL = "gpt-4.1"


class Driver:
    """Gives the catalog to an adapter. `say` runs one turn of the conversation.

    A catalog maps each name to a description, or to a description and the tool's result.
    """

    def __init__(self, provider, catalog, **options):
        self.provider, self.tools, self.ran, self.records = provider, [], [], []
        self.results = {}
        self.set_catalog(catalog)
        self.start({"api_key": "stand-in", "max_retries": 0}, f"{provider.url}/v1", options)

    @property
    def offered(self):
        """The tool list of each request so far."""
        return [request.tools for request in self.provider.requests]

    def set_catalog(self, catalog):
        tools = []
        for name, entry in catalog.items():
            description, self.results[name] = entry if type(entry) is tuple else (entry, "ok")
            tools.append(self.make_tool(name, description))
        self.tools[:] = tools

    def run(self, name, /, **arguments):
        self.ran.append((name, arguments.get("text")))
        return self.results[name]


class LangChainDriver(Driver):
    def make_tool(self, name, description):
        def run(**arguments):
            return self.run(name, **arguments)

        return scripted_langchain.make_tool(name, description, run, arguments=["text"])

    def start(self, settings, url, options):
        self.agent = self.build(ChatOpenAI(model=MODEL, base_url=url, **settings), options)
        callback = langchain.ToolSelectorCallback(self.records.append)
        self.config = {"configurable": {"thread_id": "1"}, "callbacks": [callback]}

    async def say(self, text):
        await self.agent.ainvoke(scripted_langchain.said(text), self.config)


class Middleware(LangChainDriver):
    def build(self, model, options):
        self.adapter = langchain.ToolSelectorMiddleware(lambda: self.tools, **options)
        return create_agent(model, middleware=[self.adapter], checkpointer=InMemorySaver())


class RegisteredTools(LangChainDriver):
    """The middleware in an agent that has the tools too."""

    def build(self, model, options):
        self.adapter = selector = langchain.ToolSelectorMiddleware(self.tools, **options)
        return create_agent(model, self.tools, middleware=[selector], checkpointer=InMemorySaver())


class HandBuiltGraph(LangChainDriver):
    def build(self, model, options):
        self.adapter = selector = langchain.ToolSelectorRunnable(model, self.tools, **options)

        async def reply(state):
            return {"messages": [await selector.ainvoke(state["messages"])]}

        graph = StateGraph(MessagesState)
        graph.add_node("model", reply)
        graph.add_node("tools", lambda state: ToolNode(selector.tools).invoke(state))
        graph.add_edge(START, "model")
        graph.add_conditional_edges("model", tools_condition)
        graph.add_edge("tools", "model")
        return graph.compile(InMemorySaver())


class LlamaIndexAgent(Driver):
    def make_tool(self, name, description):
        def run(text: str | None = None):
            return self.run(name, text=text)

        return scripted_llama_index.make_tool(name, description, run)

    def start(self, settings, url, options):
        callback = llama_index.ToolSelectorCallback(self.records.append)
        self.adapter = llama_index.GraphifyObjectRetriever(
            self.tools, k=options.pop("top_k", None), callback=callback, **options
        )
        llm = OpenAI(MODEL, api_base=url, **settings)
        self.agent = FunctionAgent(llm=llm, tool_retriever=self.adapter)
        self.memory = ChatMemoryBuffer.from_defaults(llm=llm, tokenizer_fn=str.split)

    async def say(self, text):
        await self.agent.run(text, memory=self.memory)


class PlainLoop(Driver):
    def make_tool(self, name, description):
        schema = {"type": "object", "properties": {"text": {"type": "string"}}}
        return {"name": name, "description": description, "inputSchema": schema}

    def start(self, settings, url, options):
        self.build = partial(ToolGraph.from_tools, metadata=options.pop("metadata", None))
        self.queries = options.pop("queries", lambda messages: None)
        self.session = ToolSession(self.build(self.tools), **options)
        self.client, self.messages = openai.OpenAI(base_url=url, **settings), []

    async def say(self, text):
        self.session.graph = self.build(self.tools)
        self.messages.append({"role": "user", "content": text})
        while calls := self._reply().tool_calls:
            for call in calls:
                route = self.session.route(call.function.name, call.function.arguments)
                result = self.run(route.tool.name, **route.arguments) if route.tool else route.reply
                self.messages.append({"role": "tool", "tool_call_id": call.id, "content": result})

    def _reply(self):
        selection = self.session.select(self.messages, queries=self.queries(self.messages))
        if selection.is_new:
            self.records.append(selection.record())
        if announcement := self.session.announcement(selection):
            self.messages.append({"role": "user", "content": announcement})
        tools = [{"type": "function", "function": each} for each in self.session.functions()]
        reply = self.client.chat.completions.create(
            model=MODEL, messages=self.messages, tools=tools or openai.omit
        )
        self.messages.append(reply.choices[0].message.model_dump(exclude_none=True))
        return reply.choices[0].message
