"""Real agents of both frameworks, with scripted models that call only tools they are offered."""

import base64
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
    def __init__(self, graph, client, *, sync=False, **options):
        super().__init__()
        tools = langchain.openapi_tools(graph, client, **options)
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
        self.outputs = [each for each in new if each.type == "tool"]
        return [(str(each.text), each.status == "error") for each in self.outputs]

    def file(self):
        """Return the kind, media type and bytes of the file that the model was last given."""
        block = self.outputs[-1].content_blocks[-1]
        return block["type"], block["mime_type"], base64.b64decode(block["base64"])


class LlamaIndexConversation(Conversation):
    def __init__(self, graph, client, **options):
        super().__init__()
        retriever = llama_index.GraphifyObjectRetriever.from_tools(
            llama_index.openapi_tools(graph, client, **options),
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
        self.outputs = [each.tool_output for each in response.tool_calls]
        return [(each.content, each.is_error) for each in self.outputs]

    def file(self):
        """Return the kind, media type and bytes of the file that the model was last given."""
        block = self.outputs[-1].blocks[-1]
        if block.block_type == "image":
            return "image", block.image_mimetype, block.resolve_image().read()
        return "file", block.document_mimetype, block.resolve_document().read()
