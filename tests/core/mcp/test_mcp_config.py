"""Config files as clients write them. Nothing is started."""

import json

import pytest

from graphify_core.mcp.config import read_config
from graphify_core.mcp.endpoint import read_endpoint
from graphify_integrations import ArgumentError, SourceError

GIT = {"command": "uvx", "args": ["mcp-server-git", "http://a/*b*/,]"]}
SERVERS = json.dumps({"git": GIT})


def endpoint(fields, **root):
    [server], _ = read_config({"servers": {"a": fields}, **root})
    return read_endpoint(server)


@pytest.mark.parametrize(
    "text",
    [
        '{"mcpServers": %s, "globalShortcut": ""}',
        '\ufeff{\r\n"servers": %s,\r\n"inputs": []\r\n}',
        '// "mine\n{"mcp": {"servers": /* all\n*/ %s, // more\n},}',
        '```json\n{"mcpServers": %s}\n```',
        "%s",
    ],
)
def test_each_form_gives_the_same_server(text, tmp_path):
    (tmp_path / "mcp.json").write_text(text % SERVERS, encoding="utf-8")
    [server], notices = read_config(tmp_path / "mcp.json")
    assert (server.name, server.fields, notices) == ("git", GIT, [])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "configures no MCP server"),
        ('{"mcpServers": {}}', "configures no MCP server"),
        ('[{"name": "a_tool"}]', "with --source"),
        (
            '/* a\nb */ {"mcpServers": {"a": {"command": "C:\\Users"}}}',
            r"escape \(line 2, column 42",
        ),
        (
            '{"servers": {"a": {"command": "x", "disabled": true}, "b": {"enabled": false}}}',
            "Every",
        ),
        ('{"servers": {"a b": {}, "a_b": {}}}', "would both name their tools a-b_"),
        ('{"servers": {"": {}}}', "no letter or digit"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(text, message, tmp_path):
    (tmp_path / "mcp.json").write_text(text)
    with pytest.raises(SourceError, match=message):
        read_config(tmp_path / "mcp.json")


@pytest.mark.parametrize("config", [None, 7, []])
def test_a_config_is_a_path_or_a_mapping(config):
    with pytest.raises(ArgumentError):
        read_config(config)


def test_a_later_config_replaces_or_disables_a_server():
    later = {"servers": {"a": {"command": "new"}, "b": {"disabled": True}}}
    [server], notices = read_config([{"mcpServers": {"a": GIT, "b": GIT}}, later])
    assert server.fields == {"command": "new"} and len(notices) == 2


def test_variables(monkeypatch):
    monkeypatch.setenv("REGION", "eu")
    monkeypatch.setenv("API_KEY", "${REGION}")
    wanted = {
        "${env:REGION}-${REGION}": "eu-eu",
        "${UNSET_HERE:-west}": "west",
        "${input:api-key}": "${REGION}",
        "${input:graphify.size}": "10",
        "Authorization:${OWN}": "Authorization:true",
        "--in=$REGION/$OWN $API_KEY": "--in=eu/true ${REGION}",
        "pa$REGION $UNSET_HERE $5 ${1} ${x%.txt}": "pa$REGION $UNSET_HERE $5 ${1} ${x%.txt}",
        "-c": "-c",
        "$REGION/app.ini": "eu/app.ini",
        8080: "8080",
    }
    fields = {"command": "x", "args": list(wanted), "env": {"OWN": True, "NONE": None}}
    target = endpoint(fields, inputs=[{"id": "graphify.size", "default": 10}]).target
    assert target.args == list(wanted.values()) and "NONE" not in target.env


def test_a_variable_without_braces_is_a_secret(monkeypatch):
    monkeypatch.setenv("TOKEN", "pw+1234x")
    found = endpoint({"url": "http://localhost", "headers": {"Authorization": "Bearer $TOKEN"}})
    assert found.target.headers == {"Authorization": "Bearer pw+1234x"}
    assert found.secrets.mask("bad pw+1234x") == "bad ***"


@pytest.mark.parametrize(
    "fields",
    [{"command": "sh", "args": ["-lc", 'run "$TOKEN"']}, {"command": "sh -lc 'run \"$TOKEN\"'"}],
)
def test_a_script_reads_its_variables_from_the_environment(fields, monkeypatch):
    monkeypatch.setenv("TOKEN", 'a"; b')
    target = endpoint(fields).target
    assert (target.args, target.env["TOKEN"]) == (["-lc", 'run "$TOKEN"'], 'a"; b')


def test_an_editors_file_is_relative_to_its_project(tmp_path):
    (tmp_path / ".cursor").mkdir()
    (tmp_path / ".env").write_text('\ufeffexport A="1 2"\nB=file # note\n', encoding="utf-8")
    fields = {"command": "./run --in '${workspaceFolder}'", "envFile": ".env", "env": {"B": "own"}}
    (tmp_path / ".cursor/mcp.json").write_text(json.dumps({"mcpServers": {"a": fields}}))
    [server], _ = read_config(tmp_path / ".cursor/mcp.json")
    target = read_endpoint(server).target
    assert (target.program, target.args) == ("./run", ["--in", str(tmp_path)])
    assert (target.cwd, target.env["A"], target.env["B"]) == (str(tmp_path), "1 2", "own")


@pytest.mark.parametrize(
    ("fields", "is_sse"),
    [
        ({"url": "http://localhost/mcp"}, False),
        ({"serverUrl": "http://localhost/sse?key=1"}, True),
        ({"url": "http://localhost/events", "type": "SSE"}, True),
        ({"url": "http://localhost/sse", "transport": "streamable_http"}, False),
        ({"httpUrl": "http://localhost/sse", "url": "http://localhost/sse"}, False),
        ({"url": "http://localhost/events", "transportType": "sse"}, True),
        ({"transport": {"type": "sse", "url": "http://localhost/events"}, "timeout": 60}, True),
        ({"httpUrl": "http://localhost", "type": "streamable-http", "command": ""}, False),
    ],
)
def test_the_transport(fields, is_sse):
    assert endpoint(fields).target.is_sse is is_sse


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ("hunter2", "must be an object"),
        ({}, "neither a 'command' nor a 'url'"),
        ({"type": "ws", "url": "ws://localhost"}, "stdio, http or sse"),
        ({"url": "localhost/hunter2"}, "must start with http"),
        ({"url": "http://localhost", "headers": {"A": "hunter2\nB: c"}}, "one line"),
        ({"command": "x", "args": "hunter2"}, "'args' must be a list"),
        ({"command": "x", "env": ["A=hunter2"]}, "'env' must be an object"),
        ({"command": "x", "cwd": "no/hunter2"}, "not a folder"),
        ({"command": "x", "args": ["${input:graphify-pat}"]}, "variable GRAPHIFY_PAT"),
        ({"command": "${command:python.path}"}, "only an editor"),
        ({"command": "${workspaceFolder:api}/run"}, "only an editor"),
        ({"command": "x", "sandboxEnabled": True}, "sandbox that it asks for"),
        ({"command": "x", "allowedTools": "hunter2"}, "'allowedTools' must be a list"),
    ],
)
def test_a_bad_setting_is_named_and_not_quoted(fields, message):
    with pytest.raises(SourceError, match=message) as raised:
        endpoint(fields)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    "fields",
    [
        {"command": "x", "env": {"DB": "postgres://me:pw+1234x@localhost/db"}},
        {"command": "x", "args": ["--api-key", "pw+1234x"]},
        {"command": "x", "args": ["--token=pw+1234x"]},
        {"command": "x", "args": ["--header", "Authorization: Bearer pw+1234x"]},
        {"url": "http://localhost/mcp?a=1&key=pw%2B1234x"},
        {"url": "http://localhost/mcp", "headers": {"Authorization": "Bearer pw+1234x"}},
    ],
)
def test_a_credential_is_masked_wherever_it_was_given(fields):
    secrets = endpoint(fields).secrets
    assert secrets.mask("bad pw+1234x or pw%2B1234x") == "bad *** or ***"
    assert secrets.mask_credentials({"a": ["pw+1234x", 1]}) == {"a": ["***", 1]}


def test_ordinary_settings_are_masked_in_messages_only():
    secrets = endpoint(
        {"command": "x", "env": {"PASSWORD": "postgres", "TZ": "Asia/Seoul"}}
    ).secrets
    assert secrets.mask("postgres in Asia/Seoul") == "*** in ***"
    assert secrets.mask_credentials("postgres in Asia/Seoul") == "postgres in Asia/Seoul"
