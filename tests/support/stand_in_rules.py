"""The rules by which the stand-in provider refuses a request, each with its source.

None was tried on a hosted model. "Reported" marks a rule that rests on error messages which users
have published, and "assumed" one that is the stricter reading of something left open.

[thinking]  platform.claude.com/docs/en/build-with-claude/preserved-thinking
[system]    platform.claude.com/docs/en/build-with-claude/mid-conversation-system-messages
[fable]     platform.claude.com/docs/en/models/fable-5-2/whats-new-fable-5-2
[opus]      platform.claude.com/docs/en/models/opus-5-5/whats-new-opus-5-5
[bedrock]   docs.aws.amazon.com/bedrock/latest/userguide/claude-messages-thinking-block-binding.md
[search]    OpenAI's guide to tool search, on `additional_tools`
"""

import json
import re
from itertools import groupby

from stand_in_requests import blocks_of, name_of, signatures_in, without_link

MOST_CHAT_TOOLS = 128
INLINE_TOOLS_BETA = "inline-tools-2026-09-15"
TOOL_CHANGES_BETA = "mid-conversation-tool-changes-2026-07-01"

# [fable], [opus] and [bedrock]: from version 5.1, and not in 5.0. Some accounts and hosts are
# spared it on Fable 5.1 and Mythos 5.1. It is assumed of later versions.
_CHECKS_THE_PREFIX = re.compile(r"claude-[a-z]+-5[-.][1-9](?!\d)")
# [fable] and [opus]. Sonnet 5.5 is from the lists in langchain-anthropic and langchain-aws.
_NEVER_FORCED = ("fable-5-1", "fable-5-2", "mythos-5-1", "mythos-5-2", "opus-5-5", "sonnet-5-5")
# OpenAI's SDK (`FunctionDefinition.name`) and botocore's model of Converse (`ToolName`).
_TOOL_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")


class RefusedError(Exception):
    pass


def require(condition, message):
    if not condition:
        raise RefusedError(message)


def check(request):
    """Raise `RefusedError` if a request breaks a rule, and fill in what it offers."""
    _check_list(request)
    _BY_API[request.api](request)
    _check_choice(request)
    if _CHECKS_THE_PREFIX.search(request.model):
        _check_thinking(request)


def _check_list(request):
    # Reported of OpenAI's chat API, and botocore has the same minimum. Assumed of the others.
    require(request.tool_list != [], "tools: an empty array is not allowed.")
    # Reported of Anthropic, and assumed of the others.
    require(len(set(request.tools)) == len(request.tools), "tools: Tool names must be unique.")
    for tool in request.tool_list or ():
        _offer(request, tool)


def _offer(request, tool):
    name = name_of(tool)
    require(_TOOL_NAME.fullmatch(name), f"The tool name {name} does not match the pattern.")
    _check_schema(request, tool)
    if not tool.get("defer_loading"):  # [system]
        request.offered[name] = tool


def _check_schema(request, tool):
    if request.api == "anthropic" and tool.get("type", "custom") == "custom":
        # Anthropic's SDK (`ToolParam`).
        require("input_schema" in tool, "input_schema: Field required.")
    schema = (
        tool.get("input_schema")
        or tool.get("inputSchema", {}).get("json")
        or tool.get("function", tool).get("parameters")
    )
    # Reported of Anthropic (github.com/anthropics/claude-code/issues/5319) and of OpenAI's chat
    # API (github.com/langchain-ai/langchainjs/issues/9804). Assumed of the Responses API.
    refused = {"oneOf", "anyOf", "allOf"}
    if request.host == "openai" and not request.is_for("claude"):
        refused |= {"enum", "const", "not"}
    require(
        not schema or (schema.get("type") == "object" and refused.isdisjoint(schema)),
        f"A schema must have type 'object', and none of {sorted(refused)}, at the top level.",
    )


def _check_choice(request):
    if request.api == "converse":
        [(kind, named)] = request.body.get("toolConfig", {}).get("toolChoice", {None: {}}).items()
    elif isinstance(choice := request.body.get("tool_choice"), dict):
        kind, named = choice.get("type"), choice.get("function", choice)
    else:
        kind, named = choice, {}
        # OpenAI's SDK (`ToolChoiceOptions`).
        require(kind in (None, "auto", "none", "required"), f"tool_choice: {kind} is not valid.")
    # Reported of OpenAI's chat API, and assumed of the others.
    require(not kind or request.offered, "tool_choice is only allowed when there are tools.")
    require(
        kind in (None, "auto", "none") or not request.is_for(*_NEVER_FORCED),
        "tool_choice: this model does not support forced tool use.",
    )
    if name := named.get("name"):
        # Reported of OpenAI: "Tool choice ... not found in 'tools' parameter". It is assumed that
        # `additional_tools` do not count. Claude calls an added tool like a listed one [system].
        known = request.tools if request.api == "responses" else request.offered
        require(name in known, f"tool_choice: no tool is named {name} in the 'tools' parameter.")


def _check_thinking(request):
    """Apply [thinking] and [bedrock]. It is assumed that a gateway passes the blocks on.

    A block is bound to the tools, the system prompt and the messages before it, without their
    thinking. Blocks may be left out from the start or the end, but not between others.
    """
    is_first = True
    for at, message in enumerate(request.messages):
        for signature in signatures_in(message):
            expected = request.signature(at)
            require(
                (without_link(signature) if is_first else signature) == expected,
                f"messages.{at}: Invalid `signature` in `thinking` block. "
                "The block is bound to a different conversation.",
            )
            is_first = False


def _check_chat(request):
    # Reported, as are the rules on `parallel_tool_calls` and on calls without results.
    require(len(request.tools) <= MOST_CHAT_TOOLS, "tools: the array is too long.")
    require(
        request.tools or "parallel_tool_calls" not in request.body,
        "parallel_tool_calls is only allowed when there are tools.",
    )
    waiting = set()
    for message in request.messages:
        kinds = {block["type"] for block in blocks_of(message)}
        # OpenAI's SDK (`ChatCompletionSystemMessageParam`).
        require(message["role"] != "system" or kinds <= {"text"}, "A system message takes text.")
        if message["role"] == "tool":
            waiting.discard(message["tool_call_id"])
        else:
            require(not waiting, "Each tool call must be followed by its tool message.")
            waiting = {each["id"] for each in message.get("tool_calls") or ()}


def _check_responses(request):
    for item in request.messages:
        if item.get("type") == "additional_tools":
            # [search], and OpenAI's SDK (`AdditionalTools`).
            require(item.get("role") == "developer", "additional_tools needs the developer role.")
            for tool in item["tools"]:
                require("function" not in tool, "A Responses tool has its name at the top level.")
                # Assumed: [search] gives no way to replace a definition.
                require(name_of(tool) not in request.offered, f"{name_of(tool)} is defined twice.")
                _offer(request, tool)
        elif item.get("type") == "function_call":
            name = item["name"]
            # Reported: "Invalid 'input[1].name': string does not match pattern".
            require(
                _TOOL_NAME.fullmatch(name), f"The call's name {name} does not match the pattern."
            )
            require(
                item.get("namespace") or not namespace_of(name, request),
                f"Missing namespace for function_call '{name}'.",
            )


def namespace_of(name, request):
    """Return the namespace of a call to a tool that the request's own list lacks, or `None`.

    A tool that OpenAI's search loads has one of its own name, which a call must be sent back with
    (reported: github.com/vercel/ai/pull/15193). It is assumed that `additional_tools` do too.
    """
    is_added = name in request.offered and name not in request.tools
    return name if request.api == "responses" and is_added else None


def _check_converse(request):
    _check_system_places(request)
    blocks = [block for message in request.messages for block in blocks_of(message)]
    # Reported: github.com/vercel/ai/pull/7537.
    require(
        request.tools or not any("toolUse" in each or "toolResult" in each for each in blocks),
        "The toolConfig field must be defined when using toolUse and toolResult content blocks.",
    )
    _check_betas(request)


def _check_anthropic(request):
    # Reported: "A maximum of 4 blocks with cache_control may be provided".
    require(json.dumps(request.body).count('"cache_control"') <= 4, "Too many cache breakpoints.")
    # Anthropic's SDK (`MessageCreateParams.system`).
    system = blocks_of({"content": request.body.get("system")})
    require(all(block["type"] == "text" for block in system), "system takes only text.")
    _check_betas(request)
    _check_system_places(request)
    known = {name_of(tool): tool for tool in request.tool_list or ()}
    for message in request.messages:
        for block in blocks_of(message):
            if block["type"] in ("tool_addition", "tool_removal"):
                require(message["role"] == "system", f"{block['type']} needs a system message.")
                _change_tools(request, block, known)


def _check_betas(request):
    # Assumed: [fable] lists the platforms that take this beta, without Bedrock, which is reported
    # to refuse those that it lacks (github.com/anthropics/claude-code/issues/30926).
    is_bedrock = request.host in ("bedrock", "mantle")
    require(not (is_bedrock and INLINE_TOOLS_BETA in request.betas), "invalid beta flag")


def _check_system_places(request):
    """Apply [system], by which consecutive system messages count as one."""
    roles = [None, *(role for role, _ in groupby(each["role"] for each in request.messages)), None]
    for before, role, after in zip(roles, roles[1:], roles[2:], strict=False):
        require(
            role != "system" or (before == "user" and after in ("assistant", None)),
            "A system message follows a user turn, and precedes a reply.",
        )


def _change_tools(request, block, known):
    """Apply [system]: a definition needs the inline beta, and a reference either beta."""
    tool, needs_beta = block["tool"], f"{block['type']} needs a beta header."
    if tool["type"] == "tool_definition":  # it replaces an earlier one of its name
        require(INLINE_TOOLS_BETA in request.betas, needs_beta)
        known[name_of(tool["definition"])] = tool["definition"]
        _offer(request, tool["definition"])
        return
    require(INLINE_TOOLS_BETA in request.betas or TOOL_CHANGES_BETA in request.betas, needs_beta)
    require(tool["name"] in known, f"{block['type']}: no tool is named {tool['name']}.")
    if block["type"] == "tool_removal":
        request.offered.pop(tool["name"], None)
    else:
        request.offered[tool["name"]] = known[tool["name"]]


_BY_API = {
    "anthropic": _check_anthropic,
    "chat": _check_chat,
    "converse": _check_converse,
    "responses": _check_responses,
}
