"""A session runs the tools of its catalog."""

import asyncio
import json
from datetime import date
from functools import partial

import httpx
import pytest
from pydantic import BaseModel, Field
from server_configs import plain

from graphify_integrations import ArgumentError, ToolCatalog, ToolGraph, ToolSession

DISK = {"mcpServers": {"disk": plain()}}


@pytest.fixture(params=["run", "arun"])
def run(request):
    def run(session, name, /, **arguments):
        result = getattr(session, request.param)(session.route(name, arguments))
        return asyncio.run(result) if request.param == "arun" else result

    return run


class Guest(BaseModel):
    name: str


def book(day: date, /, guest: Guest, nights: int = Field(1, gt=0), hotel="Astoria"):
    """Book a room."""
    return {"day": day, "weekday": day.weekday(), "for": guest.name, "nights": nights, "at": hotel}


def divide(a: float, b: float):
    """Divide two numbers."""
    return a / b


async def ping():
    """Check the line."""
    return "pong"


def test_a_function_gets_the_types_that_it_declares(run):
    reply = run(ToolSession([book]), "book", day="2030-01-01", guest={"name": "Zoë"})
    assert (
        reply == '{"day": "2030-01-01", "weekday": 1, "for": "Zoë", "nights": 1, "at": "Astoria"}'
    )


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        ({}, "'guest' is missing"),
        ({"guest": {"name": "Al"}, "nights": 0}, "'nights' is wrong"),
        ({"guest": {"name": "Al"}, "hotel": "Ritz"}, "no argument 'hotel'"),
    ],
)
def test_wrong_and_hidden_arguments_are_refused_in_text(run, arguments, told):
    session = ToolSession([partial(book, hotel="Savoy")])
    assert told in run(session, "book", day="2030-01-01", **arguments)


def test_an_exception_becomes_text(run):
    assert "ZeroDivisionError" in run(ToolSession([divide]), "divide", a=1, b=0)


def test_a_search_a_refusal_and_a_dispatched_call(run):
    session = ToolSession([book, divide], allow=["divide"], loading="dispatch")
    assert "divide" in run(session, "search_tools", query="divide numbers")
    assert run(session, "book") == session.route("book").reply
    assert run(session, "call_tool", name="divide", arguments={"a": 1, "b": 2}) == "0.5"


def test_operations_and_servers_tools(run, commerce_path):
    def answer(request):
        return httpx.Response(200 if request.url.path == "/orders/7" else 404, text="order seven")

    client = httpx.Client(base_url="http://localhost", transport=httpx.MockTransport(answer))
    with ToolCatalog(mcp=DISK, apis={commerce_path: client}) as catalog:
        session = ToolSession(catalog)
        assert run(session, "getOrder", orderId="7") == "order seven"
        assert "404" in run(session, "getOrder", orderId="8")
        assert json.loads(run(session, "disk_echo", a=1)) == {"tool": "echo", "a": 1}
        assert run(session, "disk_take_photo") == "Here.\n(An image is not shown.)"
        assert "4711" in run(session, "disk_refuse")


def test_allow_is_asked_again():
    denied = set()
    session = ToolSession([divide], allow=lambda tool: tool.name not in denied)
    route = session.route("divide", {"a": 1, "b": 2})
    denied.add("divide")
    assert session.run(route) == "No tool named 'divide' is available."
    assert asyncio.run(session.arun(route)) == session.run(route)


def test_a_route_runs_the_tool_of_the_session_that_it_is_given_to():
    def tools(tenant):
        def whoami():
            """Name the tenant."""
            return tenant

        return [whoami]

    catalog = ToolCatalog(tools)
    route = ToolSession(catalog, context="ann").route("whoami")
    assert ToolSession(catalog, context="bob").run(route) == "bob"


def test_an_async_function_needs_arun():
    session = ToolSession([ping])
    assert asyncio.run(session.arun(session.route("ping"))) == "pong"
    with pytest.raises(ArgumentError, match="Await arun"):
        session.run(session.route("ping"))


@pytest.mark.parametrize(
    ("given", "told"),
    [([{"name": "ping"}], "Run it yourself"), (ToolGraph.from_tools([ping]), "nothing to run")],
)
def test_a_definition_cannot_be_run(run, given, told):
    with pytest.raises(ArgumentError, match=told):
        run(ToolSession(given), "ping")
