"""A slip in a guard's name is refused, since the tool that was meant would run unguarded."""

import pytest
from server_configs import config, plain

from graphify_integrations import ArgumentError, ToolCatalog, ToolSession
from graphify_integrations.langchain import GraphifyRetriever, ToolSelectorMiddleware
from graphify_integrations.llama_index import GraphifyObjectRetriever


def delete_order(order_id: str):
    """Delete an order."""


def denying(*names):
    return {"allow": {"*": True} | dict.fromkeys(names, False)}


def approving(*names):
    return {"approve": list(names)}


either_guard = pytest.mark.parametrize("guard", [denying, approving])


@either_guard
@pytest.mark.parametrize(
    "name", ["delete_orders", "delte_order", "delete_odrer", "deleteOrder", "Delete-Order "]
)
def test_a_slip_is_refused(guard, name):
    with pytest.raises(ArgumentError, match="Did you mean 'delete_order'"):
        ToolCatalog([delete_order], **guard(name))


@pytest.mark.parametrize(
    "adapter",
    [
        ToolSession,
        ToolSelectorMiddleware,
        GraphifyRetriever.from_tools,
        GraphifyObjectRetriever.from_tools,
    ],
)
def test_a_slip_in_an_adapters_allow_is_refused(adapter):
    with pytest.raises(ArgumentError, match="Did you mean 'delete_order'"):
        adapter(ToolCatalog([delete_order]), **denying("delete_orders"))


@either_guard
def test_a_similar_name_gives_a_warning(guard):
    with pytest.warns(UserWarning, match="Did you mean 'delete_order'"):
        ToolCatalog([delete_order], **guard("delete_my_order"))


@either_guard
@pytest.mark.parametrize(
    ("names", "is_guarded"),
    [(["send_mail"], False), (["delete_orders*"], False), (["delete_orders", "delete_*"], True)],
)
def test_a_name_from_outside_the_catalog_is_accepted(guard, names, is_guarded):
    view = ToolCatalog([delete_order], **guard(*names)).view()
    tool = view.find("delete_order")
    assert (tool is None or view.needs_approval(tool)) == is_guarded


def test_a_tool_that_is_allowed_by_name_was_not_meant():
    catalog = ToolCatalog([delete_order], allow={"delete_order": True, "delete_orders": False})
    assert catalog.view().find("delete_order")


@either_guard
def test_a_servers_own_name_is_checked_unless_a_server_is_down(guard):
    with pytest.raises(ArgumentError, match="Did you mean 'take_photo'"):
        ToolCatalog(mcp=config(cam=plain()), **guard("take_photos"))
    servers = config(cam=plain(), down={"command": "no-such-one"})
    with pytest.warns(UserWarning, match="down"):
        catalog = ToolCatalog(mcp=servers, **guard("take_photos"))
    with catalog:
        assert catalog.view().find("cam_take_photo")
