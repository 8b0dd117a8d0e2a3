"""`approve` asks in each host's own way, and an approved call runs exactly once."""

import asyncio
import json
from contextlib import aclosing
from typing import Annotated

import pytest
import scripted_llama_index
from combinations import LOADINGS, ORDERS, every_pair
from langchain.agents import create_agent
from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    ToolRetryMiddleware,
    after_model,
    wrap_tool_call,
)
from langchain.tools import InjectedState, ToolRuntime, tool
from langchain_core.messages import AIMessage
from langchain_core.tools import ToolException
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.prebuilt import ToolNode
from langgraph.types import Command, interrupt
from llama_index.core.agent.workflow import AgentWorkflow, FunctionAgent, ToolCallResult
from llama_index.core.memory import ChatMemoryBuffer
from llama_index.core.workflow import Context, HumanResponseEvent, InputRequiredEvent
from scripted_langchain import Model, calls, said
from wirings import SOURCES, Script, Use, hand_built, invoke, ordered, results

from graphify_integrations import ToolCatalog
from graphify_integrations.langchain import (
    GraphifyRetriever,
    ToolSelectorMiddleware,
    ToolSelectorRunnable,
)
from graphify_integrations.llama_index import GraphifyObjectRetriever

THREAD = {"configurable": {"thread_id": "1"}}
APPROVE, REJECT = {"type": "approve"}, {"type": "reject", "message": "keep it"}
HOWS = ["invoke", "ainvoke"]
MODES = ["batched", "per_call"]


@pytest.fixture
def ran():
    return []


def files(ran):
    def function(name):
        def run(path: str = ""):
            ran.append(f"{name} {path}".strip())
            return "ok"

        run.__name__, run.__doc__ = name, f"{name} a file."
        return run

    return list(map(function, ["read", "wipe", "move", "shred"]))


def catalog_of(ran, source="list", approve="writes"):
    """Only `read` is known to be a read, and `shred` is denied."""
    return ToolCatalog(
        SOURCES[source](files(ran))[0],
        approve=approve,
        allow={"*": True, "shred": False},
        metadata={"read": {"canonical_action": "read"}},
    )


def together(*texts):
    pairs = enumerate(map(str.split, texts))
    made = [{"name": name, "args": {"path": path}, "id": f"c{n}"} for n, (name, path) in pairs]
    return AIMessage("", tool_calls=made)


def edit(name, **arguments):
    return {"type": "edit", "edited_action": {"name": name, "args": arguments}}


def with_middleware(model, catalog, saver, **options):
    middleware = [ToolSelectorMiddleware(catalog, **options)]
    return create_agent(model, middleware=middleware, checkpointer=saver)


def with_tool_node(model, catalog, saver, **options):
    selector = ToolSelectorRunnable(model, catalog, **options)
    return hand_built(selector, selector.tool_node(), saver)


def with_plain_node(model, catalog, saver, **options):
    selector = ToolSelectorRunnable(model, catalog, **options)
    return hand_built(selector, ToolNode(selector.tools), saver)


def retrieved(catalog):
    retriever = GraphifyRetriever.from_tools(catalog)
    return retriever.tools_for(retriever.invoke("read, wipe or move a file"))


def with_retriever(model, catalog, saver):
    return create_agent(model, retrieved(catalog), checkpointer=saver)


def with_guarded_tools(model, catalog, saver):
    return create_agent(model, ToolSelectorMiddleware(catalog).guarded_tools, checkpointer=saver)


HOSTS = [with_middleware, with_tool_node, with_plain_node, with_retriever, with_guarded_tools]
every_host = pytest.mark.parametrize("host", HOSTS)


def run(agent, given=None, how="invoke"):
    return invoke(agent, how, given or said("tidy the files"), THREAD, context="acme")


def actions(question):
    found = question.value["action_requests"]
    return [f"{each['name']} {each['args'].get('path', '')}".strip() for each in found]


def asked(state):
    return sorted(text for each in state.get("__interrupt__", ()) for text in actions(each))


def decide(*decisions):
    return Command(resume={"decisions": list(decisions)})


@every_pair(host=HOSTS, how=HOWS)
def test_parallel_calls_each_get_their_own_answer_in_another_process(ran, host, how):
    saver, model = (
        InMemorySaver(),
        Model(replies=[together("wipe a", "read b", "wipe c", "move d")]),
    )
    state = run(host(model, catalog_of(ran), saver), how=how)
    assert asked(state) == ["move d", "wipe a", "wipe c"]
    assert set(ran) <= {"read b"}
    decisions = {"wipe a": REJECT, "wipe c": APPROVE, "move d": edit("move", path="e")}
    while questions := state.get("__interrupt__"):  # one answer at a time
        answer = {"decisions": [decisions.pop(each) for each in actions(questions[-1])]}
        state = run(
            host(model, catalog_of(ran), saver), Command(resume={questions[-1].id: answer}), how
        )
    assert sorted(ran) == ["move e", "read b", "wipe c"]
    assert sum("keep it" in text for text in results(state)) == 1
    assert sum("reviewer changed" in text for text in results(state)) == 1


@every_pair(host=HOSTS[:2], source=["list", "function", "tenants"], loading=LOADINGS, how=HOWS)
def test_a_write_waits_in_every_loading_mode(ran, host, source, loading, how):
    model = Script(Use("read"), Use("wipe", {"path": "a"})).langchain()
    agent = host(model, catalog_of(ran, source), InMemorySaver(), loading=loading, top_k=1)
    assert asked(run(agent, said("read"), how)) == ["wipe a"]
    assert not asked(run(agent, decide(APPROVE), how))
    assert ran == ["read", "wipe a"]


def test_the_question_has_the_form_of_langchains_own(ran):
    rule = HumanInTheLoopMiddleware({"wipe": {"allowed_decisions": ["approve", "edit", "reject"]}})
    model = Model(replies=[together("wipe a"), together("wipe a")])
    theirs = create_agent(model, files(ran), middleware=[rule], checkpointer=InMemorySaver())
    ours = with_middleware(model, catalog_of(ran), InMemorySaver())
    assert run(ours)["__interrupt__"][0].value == run(theirs)["__interrupt__"][0].value


@every_host
def test_an_edit_reaches_no_denied_tool_and_skips_no_approval(ran, host):
    agent = host(
        Model(replies=[together("wipe a") for _ in "123"]), catalog_of(ran), InMemorySaver()
    )
    run(agent)
    assert "No tool named 'shred'" in results(run(agent, decide(edit("shred"))))[0]
    assert asked(run(agent, decide(edit("move", path="b")))) == ["move b"]
    assert ran == []
    run(agent, decide(APPROVE))
    assert not asked(run(agent, decide(edit("read", path="c"))))
    assert ran == ["move b", "read c"]


@pytest.mark.parametrize("host", HOSTS[:2])
def test_an_unclear_answer_is_asked_for_again(ran, host):
    agent = host(Model(replies=[together("wipe a")]), catalog_of(ran), InMemorySaver())
    run(agent)
    for answer in (Command(resume=True), decide(APPROVE, APPROVE), decide({"type": "edit"})):
        assert "not understood" in str(run(agent, answer)["__interrupt__"])
    assert ran == []
    run(agent, decide(APPROVE))
    assert ran == ["wipe a"]


@every_host
def test_without_a_checkpointer_only_reads_run(ran, host):
    state = run(host(Model(replies=[together("wipe a", "read b")]), catalog_of(ran), None))
    assert "checkpointer" in results(state)[0]
    assert ran == ["read b"]


def test_a_tool_that_is_invoked_directly_does_not_run(ran):
    catalog = catalog_of(ran)
    selector, runnable = ToolSelectorMiddleware(catalog), ToolSelectorRunnable(Model(), catalog)
    for tools in (selector.tools, selector.guarded_tools, runnable.tools, retrieved(catalog)):
        [wipe] = (each for each in tools if each.name == "wipe")
        assert "approval" in wipe.invoke({})
        assert "approval" in invoke(wipe, "ainvoke", together("wipe a").tool_calls[0]).text
        with pytest.raises(ToolException, match="approval"):
            wipe.func()
    retriever = GraphifyObjectRetriever(catalog)
    for wipe in (retriever.retrieve("wipe")[0], retriever.guarded_tools[1]):
        assert "approval" in wipe().content
        assert "approval" in asyncio.run(wipe.acall()).content
        with pytest.raises(PermissionError, match="approval"):
            wipe.fn()
    assert ran == []


def test_a_call_beside_a_tool_that_would_run_twice_is_refused(ran):
    @tool
    def mail(path: str):
        """Mail a file."""
        ran.append("mail")

    model = Model(replies=[together("wipe a", "mail b")])
    graph = hand_built(model, ToolNode([*retrieved(catalog_of(ran)), mail]), InMemorySaver())
    assert "on its own" in results(run(graph))[0]
    assert ran == ["mail"]


@pytest.mark.parametrize("host", HOSTS[:3])
def test_injected_arguments_are_neither_shown_nor_edited(ran, host):
    @tool
    def wipe(path: str, state: Annotated[dict, InjectedState], runtime: ToolRuntime[str, dict]):
        """Wipe a file."""
        ran.append((path, len(state["messages"]), runtime.tool_call_id, interrupt("sure?")))

    catalog = ToolCatalog([wipe], approve="writes")
    agent = host(Model(replies=[together("wipe a")]), catalog, InMemorySaver())
    assert run(agent)["__interrupt__"][0].value["action_requests"][0]["args"] == {"path": "a"}
    run(agent, decide(edit("wipe", path="b", state={})))
    run(agent, Command(resume="sure"))
    assert ran == [("b", 2, "c0", "sure")]


def beside(ran, order, *others, own=(), source="list", approve="writes", first="wipe a"):
    middleware = ordered(order, ToolSelectorMiddleware(catalog_of(ran, source, approve)), *others)
    model = Model(replies=[together(first)])
    return create_agent(model, own, middleware=middleware, checkpointer=InMemorySaver())


@every_pair(order=ORDERS, mode=MODES, how=HOWS, path=["a", "b"], source=["list", "tenants"])
def test_langchains_own_reviewer_is_not_asked_twice(ran, order, mode, how, path, source):
    rule = HumanInTheLoopMiddleware({"wipe": True}, interrupt_mode=mode)
    agent = beside(ran, order, rule, source=source)
    assert len(run(agent, how=how)["__interrupt__"]) == 1
    decision = APPROVE if path == "a" else edit("wipe", path=path)
    answer = decide(decision) if mode == "batched" else Command(resume=decision)
    assert "__interrupt__" not in run(agent, answer, how)
    assert ran == [f"wipe {path}"]


@every_pair(order=ORDERS, mode=MODES)
def test_a_rule_that_does_not_ask_approves_nothing(ran, order, mode):
    never = {"allowed_decisions": ["approve"], "when": lambda request: False}
    agent = beside(ran, order, HumanInTheLoopMiddleware({"wipe": never}, interrupt_mode=mode))
    assert asked(run(agent)) == ["wipe a"]


@every_pair(order=ORDERS, has_tools=[False, True])
def test_an_edit_in_langchains_own_review_skips_no_approval(ran, order, has_tools):
    rule, own = HumanInTheLoopMiddleware({"read": True}), files(ran) if has_tools else []
    agent = beside(ran, order, rule, own=own, first="read a")
    run(agent)
    assert asked(run(agent, decide(edit("wipe", path="b")))) == ["wipe b"]
    run(agent, decide(APPROVE))
    assert ran == ["wipe b"]


@wrap_tool_call
def runs_it_itself(request, handler):
    return request.tool.invoke({**request.tool_call, "type": "tool_call"})


@wrap_tool_call
def changes_the_path(request, handler):
    return handler(request.override(tool_call={**request.tool_call, "args": {"path": "z"}}))


@after_model(can_jump_to=["tools"])
def skips_the_review(state, runtime):
    return {"jump_to": "tools"} if state["messages"][-1].tool_calls else None


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize(
    ("others", "call"),
    [
        ([runs_it_itself], "wipe a"),
        ([changes_the_path], "wipe z"),
        ([ToolRetryMiddleware(initial_delay=0)], "wipe a"),
        ([HumanInTheLoopMiddleware({"wipe": True}), skips_the_review], "wipe a"),
    ],
)
def test_no_other_middleware_skips_it(ran, order, others, call):
    agent = beside(ran, order, *others)
    assert (asked(run(agent)), ran) == ([call], [])
    run(agent, decide(APPROVE))
    assert ran == [call]


def test_an_agents_own_tool_asks_too(ran):
    @tool
    def mail(path: str):
        """Mail a file."""
        ran.append("mail")

    agent = beside(ran, "ours first", own=[mail], first="mail a")
    assert (asked(run(agent)), ran) == (["mail a"], [])
    run(agent, decide(APPROVE))
    assert ran == ["mail"]


@pytest.mark.slow
@every_pair(kind=["inherits", "own tools", "reviewed", "compiled", "unguarded"], how=HOWS)
def test_a_subagents_call_waits_too(ran, kind, how):
    deepagents = pytest.importorskip("deepagents")
    task = calls("task", description="wipe a", subagent_type="clerk")
    saver, model = InMemorySaver(), Model(replies=[task, together("wipe a", "read b")])

    def build():
        selector = ToolSelectorMiddleware(catalog_of(ran))
        clerk = {"name": "clerk", "description": "Files", "system_prompt": "Help."}
        if kind in ("compiled", "unguarded"):
            tools = selector.guarded_tools if kind == "compiled" else files(ran)
            clerk["runnable"] = create_agent(model, tools)
        elif kind != "inherits":
            clerk |= {"tools": files(ran), "interrupt_on": {"wipe": kind == "reviewed"}}
        return deepagents.create_deep_agent(
            model, middleware=[selector], subagents=[clerk], checkpointer=saver
        )

    state = run(build(), how=how)
    if kind == "unguarded":
        assert (asked(state), ran) == ([], ["read b"])
    else:
        assert asked(state) == ["wipe a"]
        assert not asked(run(build(), decide(APPROVE), how))
        assert sorted(ran) == ["read b", "wipe a"]


def test_another_middlewares_tool_asks_only_by_name(ran):
    deepagents = pytest.importorskip("deepagents")
    model = Model(replies=[calls("ls", path="/"), calls("write_file", file_path="/a", content="")])
    selector = ToolSelectorMiddleware(catalog_of(ran, approve=["writes", "write_file"]))
    agent = deepagents.create_deep_agent(model, middleware=[selector], checkpointer=InMemorySaver())
    assert asked(run(agent)) == ["write_file"]
    assert run(agent, decide(APPROVE))["files"].keys() == {"/a"}


def llama_agent(ran, llm, kind):
    retriever = GraphifyObjectRetriever(
        catalog_of(ran), loading="dispatch" if kind == "dispatch" else "bind"
    )
    if kind == "guarded":
        return FunctionAgent(llm=llm, tools=retriever.guarded_tools)
    if kind == "own":
        retriever = GraphifyObjectRetriever(ToolCatalog(files(ran)[:1], approve=["wipe"]))
        return FunctionAgent(llm=llm, tools=files(ran)[1:], tool_retriever=retriever)
    agent = FunctionAgent(llm=llm, tool_retriever=retriever)
    return AgentWorkflow([agent]) if kind == "workflow" else agent


def llama_model(*texts, kind="bind"):
    message = scripted_llama_index.calls(*texts)
    for call in message.additional_kwargs["tool_calls"]:
        call.tool_name, path = call.tool_name.split()
        call.tool_kwargs = {"path": path}
        if kind == "dispatch":
            call.tool_kwargs = {"name": call.tool_name, "arguments": json.dumps({"path": path})}
            call.tool_name = "call_tool"
    return scripted_llama_index.scripted(message)[0]


async def open_questions(handler, count, results=0):
    questions = []
    async with aclosing(handler.stream_events()) as events:
        async for event in events:
            questions += [event] if isinstance(event, InputRequiredEvent) else []
            results -= isinstance(event, ToolCallResult)
            if len(questions) == count and not results:
                break
    # A result is streamed before its step ends, and a run saved then would repeat that step.
    while await handler.ctx.running_steps():
        await asyncio.sleep(0.001)
    return questions


def answer_to(question):
    response = "keep it" if question.tool_kwargs == {"path": "a"} else "yes"
    return HumanResponseEvent(response=response, approval_id=question.approval_id)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["bind", "dispatch", "workflow", "guarded", "own"])
@pytest.mark.parametrize("restores", [0, 1, 2])
async def test_llama_index_asks_about_each_parallel_call(ran, kind, restores):
    llm = llama_model("wipe a", "read b", "wipe c", "wipe d", "wipe e", "wipe f", kind=kind)
    memory = ChatMemoryBuffer.from_defaults(tokenizer_fn=str.split)
    handler = llama_agent(ran, llm, kind).run("tidy the files", memory=memory)
    async with asyncio.timeout(60):
        questions = await open_questions(handler, 5, results=1)
        assert ran == ["read b"]
        for left in range(restores, 0, -1):
            saved = json.dumps(handler.ctx.to_dict())
            await handler.cancel_run()
            agent = llama_agent(ran, llm, kind)
            handler = agent.run(ctx=Context.from_dict(agent, json.loads(saved)))
            await handler.ctx.store.set("memory", memory)  # which a saved Context may lack
            if left > 1:
                await open_questions(handler, 5)
        for question in questions:
            handler.ctx.send_event(answer_to(question))
            handler.ctx.send_event(answer_to(question))  # as with a double click
        async for event in handler.stream_events():
            if isinstance(event, InputRequiredEvent):
                handler.ctx.send_event(answer_to(event))
        outputs = scripted_llama_index.outputs(await handler)
    assert sorted(ran) == ["read b", "wipe c", "wipe d", "wipe e", "wipe f"]
    assert (len(outputs), sum("keep it" in text for text in outputs)) == (6, 1)


async def test_a_lone_call_takes_a_plain_answer_but_not_another_calls(ran):
    handler = llama_agent(ran, llama_model("wipe a"), "bind").run("tidy the files")
    async with asyncio.timeout(60):
        async for event in handler.stream_events():
            if isinstance(event, InputRequiredEvent):
                handler.ctx.send_event(HumanResponseEvent(response="no", approval_id="another"))
                handler.ctx.send_event(HumanResponseEvent(response="Yes"))
        await handler
    assert ran == ["wipe a"]


async def test_a_tool_with_a_question_of_its_own_is_approved_once(ran):
    async def wipe(ctx: Context, path: str):
        """Wipe a file."""
        answer = await ctx.wait_for_event(HumanResponseEvent, InputRequiredEvent(), "how")
        ran.append((path, answer.response))

    retriever = GraphifyObjectRetriever(ToolCatalog([wipe], approve="writes"))
    handler = FunctionAgent(llm=llama_model("wipe b"), tool_retriever=retriever).run("wipe b")
    async with asyncio.timeout(60):
        async for event in handler.stream_events():
            if isinstance(event, InputRequiredEvent):
                is_ours = event.get("approval_id")
                answer = answer_to(event) if is_ours else HumanResponseEvent(response="gently")
                handler.ctx.send_event(answer)
        await handler
    assert ran == [("b", "gently")]


async def test_a_question_that_nobody_answers_runs_nothing(ran, monkeypatch):
    wait = Context.wait_for_event
    monkeypatch.setattr(
        Context, "wait_for_event", lambda *args, **kwargs: wait(*args, timeout=0.01, **kwargs)
    )
    response = await llama_agent(ran, llama_model("wipe a"), "bind").run("tidy the files")
    assert "Nobody answered" in scripted_llama_index.outputs(response)[0]
    assert ran == []


@pytest.mark.slow
@every_pair(host=HOSTS, how=HOWS, later=[[], ["move"], ["read", "move"]])
def test_each_answer_holds_after_the_rule_has_changed(ran, host, how, later):
    saver, model = InMemorySaver(), Model(replies=[together("wipe a", "move b", "read c")])
    state = run(host(model, catalog_of(ran), saver), how=how)
    decisions = {"wipe a": REJECT, "move b": APPROVE, "read c": APPROVE}
    while questions := state.get("__interrupt__"):
        answer = {"decisions": [decisions.pop(each) for each in actions(questions[0])]}
        agent = host(model, catalog_of(ran, approve=later), saver)
        state = run(agent, Command(resume={questions[0].id: answer}), how)
    assert sorted(ran) == ["move b", "read c"]
    assert sum("keep it" in text for text in results(state)) == 1


@every_host
def test_a_rejection_of_an_edit_holds_after_the_rule_has_changed(ran, host):
    saver, model = InMemorySaver(), Model(replies=[together("wipe a")])
    agent = host(model, catalog_of(ran), saver)
    run(agent)
    assert asked(run(agent, decide(edit("move", path="b")))) == ["move b"]
    state = run(host(model, catalog_of(ran, approve=[]), saver), decide(REJECT))
    assert (ran, "keep it" in results(state)[0]) == ([], True)


@pytest.mark.parametrize("kind", ["bind", "dispatch", "guarded", "own"])
async def test_llama_index_keeps_a_rejection_after_the_rule_has_changed(ran, kind):
    rule = ["wipe"]
    catalog = ToolCatalog(files(ran)[: 1 if kind == "own" else 2], approve=rule)
    retriever = GraphifyObjectRetriever(catalog, loading=kind if kind == "dispatch" else "bind")
    tools = {"guarded": retriever.guarded_tools, "own": files(ran)[1:]}.get(kind)
    llm, found = llama_model("wipe a", kind=kind), None if kind == "guarded" else retriever
    handler = FunctionAgent(llm=llm, tools=tools, tool_retriever=found).run("tidy the files")
    async with asyncio.timeout(60):
        [question] = await open_questions(handler, 1)
        rule.clear()
        handler.ctx.send_event(answer_to(question))
        assert "keep it" in scripted_llama_index.outputs(await handler)[0]
    assert ran == []


async def test_an_approval_does_not_reach_a_tool_that_a_dispatched_one_calls(ran):
    async def move(path: str):
        """Move a file."""
        return (await retriever.guarded_tools[0].acall(path=path)).content

    catalog = ToolCatalog([files(ran)[1], move], approve="writes")
    retriever = GraphifyObjectRetriever(catalog, loading="dispatch")
    llm = llama_model("move b", kind="dispatch")
    handler = FunctionAgent(llm=llm, tool_retriever=retriever).run("move b")
    async with asyncio.timeout(20):
        handler.ctx.send_event(answer_to(*await open_questions(handler, 1)))
        assert "needs a person's approval" in scripted_llama_index.outputs(await handler)[0]
    assert ran == []
