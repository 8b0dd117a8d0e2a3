"""What each client turns off, and what it supplies. Nothing is started."""

import json
from pathlib import Path

import pytest

from graphify_core.mcp.config import read_config
from graphify_core.mcp.endpoint import read_endpoint
from graphify_integrations import SourceError

BOTH = {"mcpServers": {"on": {"command": "x"}, "Off": {"command": "y", "args": ["1"]}}}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """The current folder, inside an empty home folder."""
    home = tmp_path.resolve()
    (home / "project/src").mkdir(parents=True)
    monkeypatch.chdir(home / "project")
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(home))
    for name in ("CLAUDE_CONFIG_DIR", "CLAUDE_PROJECT_DIR", "CLAUDE_PLUGIN_ROOT"):
        monkeypatch.delenv(name, raising=False)
    return home / "project"


def write(path, data):
    path = Path(path).expanduser()
    path.parent.mkdir(exist_ok=True, parents=True)
    path.write_text(json.dumps(data).replace("PROJECT/", Path.cwd().as_posix() + "/"))
    return path


def names(config):
    return [server.name for server in read_config(config)[0]]


@pytest.mark.parametrize(
    ("config", "file", "settings"),
    [
        ("any.json", "any.json", {"mcp": {"excluded": ["off"]}}),
        ("any.json", "any.json", {"mcp": {"excluded": "Off", "allowed": []}}),
        ("any.json", "any.json", {"mcp": {"allowed": ["on"]}}),
        ("any.json", "any.json", {"mcp": {"allowed": ["on", "Off"], "excluded": ["Off"]}}),
        ("any.json", "any.json", {"excludeMCPServers": ["Off"]}),
        ("any.json", "any.json", {"allowMCPServers": ["on"]}),
        ("any.json", "any.json", {"projects": {"PROJECT/": {"disabledMcpServers": ["Off"]}}}),
        (".gemini/settings.json", "~/.gemini/settings.json", {"mcp": {"allowed": ["on"]}}),
        ("~/.gemini/settings.json", ".gemini/settings.json", {"mcp": {"excluded": ["Off"]}}),
        (
            ".gemini/settings.json",
            "~/.gemini/mcp-server-enablement.json",
            {"off": {"enabled": False}},
        ),
        (
            ".mcp.json",
            "~/.claude.json",
            {"projects": {"PROJECT/": {"disabledMcpServers": ["Off"]}}},
        ),
        (".mcp.json", ".claude/settings.local.json", {"disabledMcpjsonServers": ["Off"]}),
        (".mcp.json", "~/.claude/settings.json", {"deniedMcpServers": [{"serverName": "Off"}]}),
        (
            ".mcp.json",
            ".claude/settings.json",
            {"deniedMcpServers": [{"serverCommand": ["y", "1"]}]},
        ),
        ("~/.claude.json", ".claude/settings.json", {"allowedMcpServers": [{"serverName": "on"}]}),
    ],
)
def test_a_server_that_is_turned_off_is_left_out(config, file, settings):
    write(config, BOTH)
    write(file, settings | (BOTH if file == config else {}))
    [server], [notice] = read_config(config)
    assert server.name == "on"
    assert "'Off' is turned off by" in notice.message and Path(file).name in notice.message


@pytest.mark.parametrize(
    ("value", "expected"),
    [(1, ["on"]), ("True", ["on"]), ("y", ["on"]), (0, ["on", "b"]), ("false", ["on", "b"])],
)
def test_only_a_clear_no_leaves_a_disabled_server_on(value, expected):
    entry = {"transport": {"type": "stdio", "command": "x"}, "disabled": value}
    assert names({"mcpServers": {"on": {"command": "x"}, "b": entry}}) == expected


def test_a_denial_covers_every_file_and_an_allow_list_only_its_own():
    gemini = {"mcpServers": {"a": {"command": "x"}}, "mcp": {"allowed": ["a"], "excluded": ["Off"]}}
    assert names([gemini, BOTH]) == ["a", "on"]


def test_a_misspelt_denial_gives_a_notice():
    _, [notice] = read_config(BOTH | {"mcp": {"excluded": ["off.", "elsewhere"]}})
    assert notice.message.endswith("Did you mean 'Off'?")


def test_settings_that_cannot_be_read_start_nothing():
    write(".claude/settings.json", {}).write_text('{"disabledMcpjsonServers": ["Off"')
    with pytest.raises(SourceError, match=r"settings\.json is not valid JSON"):
        read_config(write(".mcp.json", BOTH))


def test_a_project_gets_its_own_servers_and_no_other_projects(project, monkeypatch):
    projects = {
        str(project): {
            "mcpServers": {"on": {"command": "local"}},
            "disabledMcpjsonServers": ["on"],
        },
        str(project.parent): {
            "mcpServers": {"home": {"command": "z"}},
            "disabledMcpServers": ["Off"],
        },
        str(project.parent / "other"): {"mcpServers": {"other": {"command": "z"}}},
    }
    file = write("~/.claude.json", BOTH | {"projects": projects})
    monkeypatch.chdir("src")
    assert [server.fields["command"] for server in read_config(file)[0]] == ["local", "y"]
    Path(".git").mkdir()  # a repository is a project of its own
    assert [server.fields["command"] for server in read_config(file)[0]] == ["x", "y"]
    with pytest.raises(SourceError, match="only for projects other than"):
        read_config({"projects": projects})


@pytest.mark.parametrize(
    ("file", "variable", "value", "cwd"),
    [
        ("src/.mcp.json", "${CLAUDE_PROJECT_DIR}", "src", "src"),
        ("src/../src/.mcp.json", "${CLAUDE_PROJECT_DIR:-.}", "src", "src"),
        ("~/.claude.json", "$CLAUDE_PROJECT_DIR", "", ""),
        ("src/.claude-plugin/plugin.json", "${CLAUDE_PLUGIN_ROOT}", "src", None),
        ("src/gemini-extension.json", "${extensionPath}", "src", None),
        ("src/gemini-extension.json", "${workspacePath}", "", None),
        ("src/.gemini/settings.json", "${workspaceFolder}", "src", "src"),
    ],
)
def test_what_a_client_supplies(file, variable, value, cwd, project):
    [server], _ = read_config(write(file, {"mcpServers": {"a": {"command": variable}}}))
    target = read_endpoint(server).target
    assert target.program == str(project / value)
    assert target.env.get("CLAUDE_PROJECT_DIR") == (target.program if "DIR" in variable else None)
    assert target.cwd == (None if cwd is None else str(project / cwd))


TOOLS = {"read", "read_all", "files.delete", "my-disk_read"}


@pytest.mark.parametrize(
    ("fields", "settings", "off"),
    [
        ({"disabled_tools": ["read"]}, {}, {"read"}),
        ({"disabledTools": ["my-disk_read_all"]}, {}, {"read_all"}),
        ({"disabledTools": ["my-disk_files_delete"]}, {}, {"files.delete"}),
        ({"disabledTools": ["my-disk_read"]}, {}, {"read", "my-disk_read"}),
        ({"excludeTools": ["my_disk_read*"]}, {}, {"read", "read_all"}),
        ({"enabled_tools": ["my-disk_read"]}, {}, TOOLS - {"my-disk_read"}),
        ({"allowedTools": ["read*"], "disabledTools": ["*_all"]}, {}, TOOLS - {"read"}),
        ({"tools": ["*"], "includeTools": ["my-disk_read_all"]}, {}, TOOLS - {"read_all"}),
        ({"allowedTools": []}, {}, TOOLS),
        ({}, {"tools": {"exclude": ["my_disk__read", "run_shell_command"]}}, {"read"}),
        ({}, {"permissions": {"deny": ["mcp__my_disk__read", "read_all", "mcp__my"]}}, {"read"}),
        ({}, {"permissions": {"deny": ["mcp__my_disk"]}}, TOOLS),
    ],
)
def test_a_tool_is_turned_off_under_any_of_its_names(fields, settings, off):
    [server], _ = read_config({"mcpServers": {"my_disk": {"command": "x", **fields}}, **settings})
    tools = read_endpoint(server).tools
    assert (tools.offered(TOOLS), tools.unknown(TOOLS)) == (TOOLS - off, [])
