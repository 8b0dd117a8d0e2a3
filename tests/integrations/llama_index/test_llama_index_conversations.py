"""What the retriever reads of each kind of agent's run, and what dispatch does to a call."""

import json

import pytest
from llama_index.core.agent.workflow import AgentWorkflow, FunctionAgent, ReActAgent
from llama_index.core.llms import ChatMessage
from llama_index.core.memory import ChatMemoryBuffer, Memory
from llama_index.core.workflow import Context, HumanResponseEvent, InputRequiredEvent
from scripted_llama_index import acts, calls, make_tool, make_tools, outputs, scripted
from shop import CHAIN, MUSIC, SHOP, SUPPORT

from graphify_core.session.reader import ConversationReader
from graphify_integrations import ArgumentError, ToolGraph
from graphify_integrations.llama_index import GraphifyObjectRetriever, ToolSelectorCallback
from graphify_integrations.llama_index.messages import Transcript

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:Skipping serial")

SEARCH = "search_tools"
THINGS = ("album", "invoice", "parcel", "coupon", "ticket", "folder", "truck", "branch", "photo")

every_agent = pytest.mark.parametrize("kind", ["function", "react", "workflow"])


class Run:
    """An agent whose model gives texts and makes `(name, arguments)` calls, and its memory."""

    def __init__(self, kind, tools, *replies, name="Agent", **options):
        self.records, self.is_react = [], kind == "react"
        self.llm, self.offered = scripted(*map(self._reply, replies), last=self._reply("done"))
        callback = ToolSelectorCallback(self.records.append)
        retriever = GraphifyObjectRetriever(tools, callback=callback, **options)
        agent = (ReActAgent if self.is_react else FunctionAgent)(
            name=name, description=name, llm=self.llm, tool_retriever=retriever
        )
        self.agent = AgentWorkflow([agent]) if kind == "workflow" else agent
        self.memory = ChatMemoryBuffer.from_defaults(tokenizer_fn=str.split, token_limit=10**6)

    def _reply(self, reply):
        if isinstance(reply, str):
            return f"Thought: I can answer.\nAnswer: {reply}" if self.is_react else reply
        name, arguments = reply
        return (acts if self.is_react else calls)(name, **arguments)

    async def say(self, text, **kept):
        return outputs(await self.agent.run(text, memory=self.memory, **kept))

    def calls(self):
        return [(r["call"]["tool"], r["call"]["success"]) for r in self.records if "call" in r]


def dispatched(name, **arguments):
    return "call_tool", {"name": name, "arguments": json.dumps(arguments)}


def chain():
    return [make_tool(name, text, lambda said=said: said) for name, (text, said) in CHAIN.items()]


@every_agent
async def test_a_yes_gets_the_tool_that_the_assistant_offered(kind):
    run = Run(kind, make_tools(SHOP | SUPPORT), "It was lost. Shall I issue a refund?")
    await run.say("where is my parcel?")
    await run.say("yes please")
    assert "issue_refund" not in run.offered[0]
    assert "issue_refund" in run.offered[1]


@every_agent
async def test_each_result_leads_to_the_next_tool(kind):
    run = Run(kind, [*make_tools(), *chain()], *((name, {}) for name in CHAIN))
    await run.say("open the runbook")
    assert all(name in offered for name, offered in zip(CHAIN, run.offered, strict=False))
    assert max(map(len, run.offered)) <= 10


@pytest.mark.parametrize("first", ["function", "react"])
@pytest.mark.parametrize("second", ["function", "react"])
async def test_a_handoffs_reason_is_read(first, second):
    tools = make_tools(SHOP | SUPPORT)
    handoff = ("handoff", {"to_agent": "ops", "reason": "fetch the pod logs"})
    desk = Run(first, tools, handoff, name="desk", k=2)
    ops = Run(second, tools, ("get_pod_logs", {}), name="ops", k=2)
    flow = AgentWorkflow([desk.agent, ops.agent], root_agent="desk")
    ctx = Context(flow)
    await flow.run("list the customers who complained", ctx=ctx, memory=desk.memory)
    assert "get_pod_logs" not in desk.offered[0]
    assert "get_pod_logs" in ops.offered[0]
    await flow.run("what is the weather forecast", ctx=ctx, memory=desk.memory)
    assert "get_weather" in ops.offered[-1]
    assert ops.records[-1]["results"][0]["name"] == "get_weather"
    assert not ops.records[-1]["results"][-1]["score_breakdown"].get("handoff")


async def test_a_subagent_selects_for_its_own_task():
    inner = Run("function", make_tools(SHOP | SUPPORT), k=1)

    async def delegate():
        return str(await inner.agent.run("fetch the pod logs"))

    outer = Run("function", [make_tool("ask_ops", "Ask ops.", delegate)], ("ask_ops", {}))
    await outer.say("ask ops about the customers")
    assert inner.offered == [[SEARCH, "get_pod_logs"]]


@pytest.mark.slow
@every_agent
@pytest.mark.parametrize("keeps_context", [True, False])
async def test_a_step_reads_no_more_as_the_conversation_grows(kind, keeps_context, monkeypatch):
    read, translated = [], []
    for owner, name, log in (
        (ConversationReader, "read", read),
        (Transcript, "__getitem__", translated),
    ):
        method = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a, m=method, g=log, **k: g.append(1) or m(*a, **k))
    run = Run(kind, make_tools(), *[("get_order", {}), "It is paid."] * 20)
    kept, counts = {"ctx": Context(run.agent)} if keeps_context else {}, []
    for number in range(20):
        read.clear()
        translated.clear()
        await run.say(f"get order {number}", **kept)
        counts.append((len(read), len(translated)))
    # The last answer, the request, the call and its result.
    assert len(read) == counts[12][0] == 4
    # Without a Context, the state is found by a digest of every message.
    assert counts[-1] == counts[12] or not keeps_context


async def test_a_reply_that_cannot_be_parsed_starts_no_turn():
    llm, offered = scripted("Thought: hm\nAction: ???", last="Thought: ok\nAnswer: done")
    records = []
    retriever = GraphifyObjectRetriever(make_tools(), callback=ToolSelectorCallback(records.append))
    agent = ReActAgent(llm=llm, tool_retriever=retriever)
    await agent.run("zip a folder", memory=Memory.from_defaults(tokenizer_fn=str.split))
    assert offered == [[SEARCH, "zip_folder"]] * 2
    assert len(records) == 1


@every_agent
async def test_the_default_list_lasts_the_conversation_and_holds_twenty_tools(kind):
    catalog = {f"{verb}_{thing}": "" for thing in THINGS for verb in ("get", "list", "delete")}
    run = Run(kind, make_tools(catalog))
    for thing in THINGS:
        await run.say(f"delete the {thing}")
        assert f"delete_{thing}" in run.offered[-1]
    assert run.offered[1][: len(run.offered[0])] == run.offered[0]
    assert max(map(len, run.offered)) == 1 + 20


async def test_max_tools_alone_fills_its_slots_and_keeps_the_order():
    run = Run("function", make_tools(MUSIC), max_tools=6)
    await run.say("get or delete an album, a playlist or a track")
    await run.say("delete the track")
    assert len(run.offered[0]) == 1 + 6
    assert run.offered[1] == run.offered[0]


@every_agent
async def test_a_failed_call_is_not_history(kind):
    tools = [make_tool("cancel_order", "Cancel.", lambda: 1 / 0), *make_tools()[1:]]
    run = Run(kind, tools, ("cancel_order", {}), ("get_order", {}))
    ctx = Context(run.agent)
    await run.say("cancel sekrit order 7", ctx=ctx)
    states = await ctx.store.get("graphify_sessions")
    assert states["Agent"]["called"] == ["get_order"]
    assert "sekrit" not in json.dumps(states)


async def test_an_agents_state_is_not_read_as_a_request():
    run = Run("function", make_tools(), k=2)
    run.agent = AgentWorkflow([run.agent], initial_state={"weather": "forecast"})
    await run.say("cancel order 7")
    await run.say("and the other one")
    assert not any("get_weather" in offered for offered in run.offered)


async def test_a_context_that_the_first_release_saved_resumes():
    run = Run("function", make_tools(MUSIC), k=1)
    ctx = Context(run.agent)
    turn = {"request": "open playlist 8", "key": "r1", "called": ["get_playlist"], "found": []}
    await ctx.store.set("graphify_turns", [{**turn, "is_request": True}])
    await run.agent.run("now delete it", ctx=ctx)
    assert run.offered == [[SEARCH, "get_playlist", "delete_playlist"]]


@pytest.mark.parametrize("is_async", [True, False])
async def test_queries_add_search_text(is_async):
    def rewrite(messages):
        return ["track a parcel"] if messages[-1].content == "wismo" else []

    async def later(messages):
        return rewrite(messages)

    run = Run("function", make_tools(), queries=later if is_async else rewrite)
    await run.say("wismo")
    assert run.offered[0][:2] == [SEARCH, "track_parcel"]
    assert run.records[0]["results"][0]["score_breakdown"]["custom_query"] > 0


async def test_a_forced_first_tool_is_offered():
    run = Run("function", make_tools(), k=1)
    run.agent.initial_tool_choice = "add_note"
    await run.say("cancel order 7")
    assert run.offered == [[SEARCH, "cancel_order", "add_note"]]


@every_agent
async def test_the_search_tool_takes_a_name(kind):
    replies = ("find", {"query": "track parcel"}), ("track_parcel", {})
    run = Run(kind, make_tools(), *replies, search_tools="find")
    assert (await run.say("wismo"))[1] == "ran track_parcel"
    assert run.offered[0] == ["find"]
    assert "track_parcel" in run.offered[1]
    assert run.records[-1]["call"]["after_search"]


def test_outside_an_agent_the_standing_tools_come_first():
    tools = make_tools()
    retriever = GraphifyObjectRetriever(tools, k=1, always_include=tools[-1])
    assert retriever.retrieve("cancel order 7") == [tools[-1], tools[0]]


@every_agent
async def test_with_dispatch_only_a_tool_that_was_new_counts_as_searched_for(kind):
    search = ("search_tools", {"query": "track parcel"})
    run = Run(
        kind, make_tools(), *[search, dispatched("track_parcel"), "ok"] * 2, loading="dispatch"
    )
    await run.say("wismo")
    await run.say("wismo again")
    assert [r["call"]["after_search"] for r in run.records if "call" in r] == [True, False]


@every_agent
async def test_dispatch_announces_each_tool_once_and_keeps_the_list(kind):
    replies = [(name, {}) if name == "get_runbook" else dispatched(name) for name in CHAIN]
    run = Run(kind, [*make_tools(), *chain()], *replies, loading="dispatch", k=1)
    assert await run.say("open the runbook") == [said for _, said in CHAIN.values()]
    await run.say("zip a folder")
    await run.say("zip a folder again")
    assert all(offered == [SEARCH, "call_tool", "get_runbook"] for offered in run.offered)
    assert run.calls() == [(name, True) for name in CHAIN]
    text = "\n".join(message.content for message in run.memory.get_all())
    assert all(text.count(f'{{"name": "{n}", "desc') == 1 for n in [*CHAIN, "zip_folder"][1:])


@every_agent
async def test_a_dispatched_tool_can_return_directly(kind):
    tools = [make_tool("send_invoice", "Send an invoice.", return_direct=True), *make_tools(MUSIC)]
    replies = dispatched("get_album"), dispatched("send_invoice")
    run = Run(kind, tools, *replies, loading="dispatch")
    assert str(await run.agent.run("wismo")) == "ran send_invoice"
    assert len(run.offered) == 2


@pytest.mark.parametrize("loading", ["bind", "dispatch"])
@pytest.mark.parametrize("is_saved", [True, False])
async def test_a_tool_gets_its_context_and_waits_for_approval(loading, is_saved):
    async def cancel_order(ctx: Context, order: str):
        """Cancel an order."""
        asked = InputRequiredEvent(prefix="Sure?")
        return order + (await ctx.wait_for_event(HumanResponseEvent, asked, "sure")).response

    direct = ("cancel_order", {"order": "7"})
    wanted = direct if loading == "bind" else dispatched("cancel_order", order="7")
    run = Run("function", [cancel_order], wanted, loading=loading)
    handler = run.agent.run("cancel order 7")
    async for event in handler.stream_events():
        if isinstance(event, InputRequiredEvent):
            break
    selection = run.records[0]
    if is_saved:
        saved = json.loads(json.dumps(handler.ctx.to_dict()))
        await handler.cancel_run()
        run = Run("function", [cancel_order], loading=loading)
        ctx = Context.from_dict(run.agent, saved)
        await ctx.store.set("memory", run.memory)  # a saved Context may lack it
        handler = run.agent.run(ctx=ctx)
    handler.ctx.send_event(HumanResponseEvent(response=" yes"))
    assert outputs(await handler) == ["7 yes"]
    assert run.calls() == [("cancel_order", True)]
    assert run.records[-1]["selection_id"] == selection["selection_id"]


@pytest.mark.parametrize(
    "given",
    [
        {},
        {"name": 7},
        {"name": "call_tool", "arguments": "{}"},
        {"name": "cancel_order", "arguments": '{"text": '},
    ],
)
async def test_a_malformed_dispatch_runs_nothing(given):
    run = Run("function", make_tools(), ("call_tool", given), loading="dispatch")
    [result] = (await run.agent.run("cancel order 7")).tool_calls
    assert result.tool_output.is_error


async def test_with_dispatch_a_tool_that_left_the_memory_is_announced_again():
    run = Run("function", make_tools(), loading="dispatch", k=1)
    ctx = Context(run.agent)
    for text in ("cancel order 7", "zip a folder"):
        await run.say(text, ctx=ctx)
    run.memory.set([ChatMessage("Let us start again."), ChatMessage("Yes.", role="assistant")])
    await run.say("zip a folder", ctx=ctx)
    assert '"zip_folder"' in run.memory.get_all()[-2].content
    assert run.offered[-1] == run.offered[0]


async def test_the_fixed_list_holds_a_tool_that_the_graph_lacks_if_it_is_always_included():
    tools = [make_tool("list_cars"), make_tool("write_todos")]
    graph = ToolGraph.from_tools([{"name": "list_cars"}])
    options = {"graph": graph, "loading": "dispatch", "always_include": ["write_todos"]}
    run = Run("function", tools, ("write_todos", {}), **options)
    assert await run.say("list the cars") == ["ran write_todos"]
    tools.append(make_tool("read_todos"))
    await run.say("list them again")
    assert run.offered == [[SEARCH, "call_tool", "write_todos", "list_cars"]] * 3


async def test_dispatch_refuses_a_tool_with_the_generic_tools_name():
    with pytest.raises(ArgumentError, match="Rename the one you have"):
        await Run("function", [make_tool("call_tool")], loading="dispatch").say("call a tool")


@pytest.mark.parametrize(
    ("model", "is_fixed"),
    [
        ("claude-sonnet-5-5", True),
        ("us.anthropic.claude-haiku-5-5", True),
        ("anthropic/claude-fable-5.1", True),
        ("claude-sonnet-5", False),
        ("claude-sonnet-4-5-20250929", False),
        ("claude-3-5-haiku-20241022", False),
        ("gpt-5", False),
    ],
)
async def test_auto_goes_by_the_agents_model(model, is_fixed):
    run = Run("workflow", make_tools())
    run.llm.model = model
    await run.say("cancel order 7")
    assert ("call_tool" in run.offered[0]) == is_fixed


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"loading": "append"}, "Use loading='dispatch'"),
        ({"loading": "lazy"}, "loading must be 'auto', 'bind'"),
        ({"k": 3, "max_tools": 2}, r"less than top_k \(3\)"),
        ({"always_include": ["get_ordre"]}, "get_ordre"),
        ({"search_tools": "get_order"}, "cannot be named"),
        ({"queries": "orders"}, "must be a function"),
    ],
)
def test_a_wrong_option_names_its_fix(options, message):
    with pytest.raises(ArgumentError, match=message):
        GraphifyObjectRetriever(make_tools(), **options)
