"""A request to the stand-in provider, read in the same way whatever its API."""

import hashlib
import json
import re
from dataclasses import dataclass, field
from urllib.parse import unquote

# A path, the format of its body, and who hosts it.
_ROUTES = [
    (r"/v1/messages", "anthropic", "anthropic"),
    (r"/v1/chat/completions", "chat", "openai"),
    (r"/v1/responses", "responses", "openai"),
    (r"/model/(?P<model>.+)/converse(?P<stream>-stream)?", "converse", "bedrock"),
    (r"/model/(?P<model>.+)/invoke(?P<stream>-with-response-stream)?", "anthropic", "bedrock"),
    (r"/anthropic/v1/messages", "anthropic", "mantle"),
    (r"/projects/.+/models/(?P<model>.+):(rawPredict|streamRawPredict)", "anthropic", "vertex"),
]
_DIGEST_LENGTH = 64


@dataclass
class Request:
    """One request. `offered` holds what the model can call directly at its end, by name.

    `api` is "anthropic", "converse", "chat" or "responses".
    """

    api: str
    body: dict
    betas: str
    host: str
    model: str
    streams: bool
    offered: dict = field(default_factory=dict)

    @classmethod
    def posted(cls, path, headers, body):
        for pattern, api, host in _ROUTES:
            if match := re.fullmatch(pattern, unquote(path.partition("?")[0])):
                given = {**body, **match.groupdict()}
                # Bedrock takes the betas in the body.
                listed = body.get("additionalModelRequestFields", body).get("anthropic_beta", ())
                betas = ",".join([*headers.get_all("anthropic-beta", ()), *listed])
                return cls(api, body, betas, host, given["model"], bool(given.get("stream")))
        raise LookupError(f"The stand-in serves no API at {path}.")

    @property
    def tool_list(self):
        """The request's own tool list as it was sent, or `None`."""
        if self.api != "converse":
            return self.body.get("tools")
        listed = self.body.get("toolConfig", {}).get("tools")
        return listed and [tool["toolSpec"] for tool in listed if "toolSpec" in tool]

    @property
    def tools(self):
        """The names in the request's own tool list."""
        return [name_of(tool) for tool in self.tool_list or ()]

    @property
    def messages(self):
        messages = self.body.get("messages") or self.body["input"]
        return [{"role": "user", "content": messages}] if isinstance(messages, str) else messages

    def is_for(self, *models):
        """Say whether the model is one of some, each given as a part of its dashed name."""
        return any(each in self.model.replace(".", "-") for each in models)

    def prefix(self, end=None):
        """Return what a prompt cache is bound to, as a list."""
        return self._after_tools_and_system(self.messages[:end])

    def signature(self, end=None):
        """Return the signature of a thinking block that follows the first `end` messages.

        It is a digest of those without their thinking, and then one of the last block in them.
        """
        messages = self.messages[:end]
        earlier = [each for message in messages for each in signatures_in(message)]
        prefix = self._after_tools_and_system(map(_without_thinking, messages))
        return digest(prefix) + (digest(earlier[-1])[:8] if earlier else "")

    def announces(self, name):
        """Say whether a message's text holds a tool's definition."""
        return json.dumps(f'{{"name": "{name}", "description"')[1:-1] in json.dumps(self.messages)

    def _after_tools_and_system(self, messages):
        system = self.body.get("system") or self.body.get("instructions")
        return [_canonical(part) for part in (self.tool_list, {"content": system}, *messages)]


def name_of(tool):
    return tool.get("function", tool).get("name") or tool["type"]


def blocks_of(message):
    return message["content"] if isinstance(message.get("content"), list) else []


def digest(value):
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def without_link(signature):
    """Return a signature without the part that names the thinking block before it."""
    return signature[:_DIGEST_LENGTH]


def signatures_in(message):
    """Return a message's thinking signatures, in Anthropic's, Converse's or a gateway's form."""
    blocks = [*filter(_is_thinking, blocks_of(message)), *(message.get("reasoning_details") or ())]
    inner = (each.get("reasoningContent", {}).get("reasoningText", each) for each in blocks)
    return [each.get("signature") or "" for each in inner]


def _is_thinking(block):
    return block.get("type") == "thinking" or "reasoningContent" in block


def _without_thinking(message):
    kept = {k: v for k, v in message.items() if k not in ("reasoning", "reasoning_details")}
    if blocks := blocks_of(message):
        kept["content"] = [block for block in blocks if not _is_thinking(block)]
    return kept


def _canonical(value):
    """Drop cache marks, and write text content in one way: neither counts as a change."""
    if isinstance(value, list):
        items = (item for item in value if not (isinstance(item, dict) and "cachePoint" in item))
        return [_canonical(item) for item in items]
    if not isinstance(value, dict):
        return value
    if isinstance(value.get("content"), str):
        value = {**value, "content": [{"type": "text", "text": value["content"]}]}
    return {k: _canonical(v) for k, v in value.items() if k != "cache_control" and v is not None}
