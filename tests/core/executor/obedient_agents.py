"""Real agents of both frameworks, with scripted models that call only tools they are offered."""

from typing import Any
from uuid import uuid4

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.utils.function_calling import convert_to_openai_tool
from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.llms import ChatMessage
from llama_index.core.llms.llm import ToolSelection
from llama_index.core.llms.mock import MockFunctionCallingLLM
from llama_index.core.workflow import Context

from graphify_integrations import langchain, llama_index


class Conversation:
    """In each turn the model makes one call, if that tool is on offer, and then stops."""

    def __init__(self):
        self.records, self.offers, self.wanted = [], [], None

    def successes(self):
        return [record["call"]["success"] for record in self.records if record["event"] == "call"]

    def next_call(self, functions):
        self.offers.append([function["name"] for function in functions])
        wanted, self.wanted = self.wanted, None
        return wanted if wanted and wanted[0] in self.offers[-1] else None

    async def turn(self, request, name, /, **arguments):
        """Return the call's text, and whether the framework marks it as an error."""
        self.wanted = name, arguments
        results = await self.ask(request)
        assert len(results) == 1, f"{name} was not offered for {request!r}: {self.offers[-1]}"
        return results[0]


class ChatModel(BaseChatModel):
    conversation: Any

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **kwargs):
        return self.bind(tools=[convert_to_openai_tool(tool)["function"] for tool in tools])

    def _generate(self, messages, stop=None, run_manager=None, tools=(), **kwargs):
        call = self.conversation.next_call(tools)
        calls = [{"name": call[0], "args": call[1], "id": uuid4().hex}] if call else []
        return ChatResult(generations=[ChatGeneration(message=AIMessage("", tool_calls=calls))])


class LangChainConversation(Conversation):
    def __init__(self, graph, client, *, sync=False):
        super().__init__()
        tools = langchain.openapi_tools(graph, client)
        middleware = langchain.ToolSelectorMiddleware(tools, graph=graph, top_k=5)
        self.agent = create_agent(ChatModel(conversation=self), tools, middleware=[middleware])
        self.config = {"callbacks": [langchain.ToolSelectorCallback(self.records.append)]}
        self.messages, self.sync = [], sync

    async def ask(self, request):
        state = {"messages": [*self.messages, {"role": "user", "content": request}]}
        if self.sync:
            state = self.agent.invoke(state, self.config)
        else:
            state = await self.agent.ainvoke(state, self.config)
        new, self.messages = state["messages"][len(self.messages) :], state["messages"]
        return [(each.content, each.status == "error") for each in new if each.type == "tool"]


class LlamaIndexConversation(Conversation):
    def __init__(self, graph, client):
        super().__init__()
        retriever = llama_index.GraphifyObjectRetriever.from_tools(
            llama_index.openapi_tools(graph, client),
            graph=graph,
            k=5,
            callback=llama_index.ToolSelectorCallback(self.records.append),
        )
        llm = MockFunctionCallingLLM(response_generator=self.reply, is_chat_model=True)
        self.agent = FunctionAgent(llm=llm, tool_retriever=retriever)
        self.context = Context(self.agent)

    def reply(self, messages, tools=None, **kwargs):
        call = self.next_call([tool.metadata.to_openai_tool()["function"] for tool in tools or ()])
        if call is None:
            return ChatMessage(role="assistant", content="done")
        wanted = ToolSelection(tool_id=uuid4().hex, tool_name=call[0], tool_kwargs=call[1])
        return ChatMessage(role="assistant", content="", additional_kwargs={"tool_calls": [wanted]})

    async def ask(self, request):
        response = await self.agent.run(request, ctx=self.context)
        return [(c.tool_output.content, c.tool_output.is_error) for c in response.tool_calls]
