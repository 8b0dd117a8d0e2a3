"""A scripted reply in each provider's format: the whole of it, and the events that stream it.

A reply's parts are texts and calls. Texts and arguments are streamed in two pieces.
"""

import json
from uuid import uuid4


def _id(prefix):
    return f"{prefix}{uuid4().hex[:16]}"


def _halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


def anthropic(parts, model, signature):
    blocks = [{"type": "thinking", "thinking": "Hm.", "signature": signature}] if signature else []
    for part in filter(None, parts):
        if isinstance(part, str):
            blocks.append({"type": "text", "text": part})
        else:
            use = {"id": _id("toolu_"), "name": part.name, "input": part.arguments}
            blocks.append({"type": "tool_use", **use})
    has_calls = any(block["type"] == "tool_use" for block in blocks)
    stop = {"stop_reason": "tool_use" if has_calls else "end_turn", "stop_sequence": None}
    usage = {"input_tokens": 1, "output_tokens": 1}
    head = {"id": _id("msg_"), "type": "message", "role": "assistant", "model": model}
    events = [{"type": "message_start", "message": {**head, "content": [], "usage": usage}}]
    for index, block in enumerate(blocks):
        empty, deltas = _anthropic_deltas(block)
        events.append({"type": "content_block_start", "index": index, "content_block": empty})
        events += [{"type": "content_block_delta", "index": index, "delta": d} for d in deltas]
        events.append({"type": "content_block_stop", "index": index})
    events += [{"type": "message_delta", "delta": stop, "usage": usage}, {"type": "message_stop"}]
    return {**head, **stop, "content": blocks, "usage": usage}, events


def _anthropic_deltas(block):
    if block["type"] == "thinking":
        deltas = [{"type": f"{key}_delta", key: block[key]} for key in ("thinking", "signature")]
        return {**block, "thinking": "", "signature": ""}, deltas
    if block["type"] == "text":
        deltas = [{"type": "text_delta", "text": piece} for piece in _halves(block["text"])]
        return {**block, "text": ""}, deltas
    pieces = _halves(json.dumps(block["input"]))
    return {**block, "input": {}}, [{"type": "input_json_delta", "partial_json": p} for p in pieces]


def converse(parts, model, signature):
    blocks, events = [], [("messageStart", {"role": "assistant"})]
    thinking = [_converse_thinking(signature)] if signature else []
    for index, (block, start, deltas) in enumerate(
        [*thinking, *map(_converse_block, filter(None, parts))]
    ):
        blocks.append(block)
        place = {"contentBlockIndex": index}
        if start:
            events.append(("contentBlockStart", {**place, "start": start}))
        events += [("contentBlockDelta", {**place, "delta": delta}) for delta in deltas]
        events.append(("contentBlockStop", place))
    stop = {"stopReason": "tool_use" if any("toolUse" in each for each in blocks) else "end_turn"}
    usage = {"inputTokens": 1, "outputTokens": 1, "totalTokens": 2}
    metadata = {"usage": usage, "metrics": {"latencyMs": 1}}
    whole = {"output": {"message": {"role": "assistant", "content": blocks}}, **stop, **metadata}
    return whole, [*events, ("messageStop", stop), ("metadata", metadata)]


def _converse_thinking(signature):
    thinking = {"text": "Hm.", "signature": signature}
    deltas = [{"reasoningContent": {key: value}} for key, value in thinking.items()]
    return {"reasoningContent": {"reasoningText": thinking}}, None, deltas


def _converse_block(part):
    if isinstance(part, str):
        return {"text": part}, None, [{"text": piece} for piece in _halves(part)]
    use = {"toolUseId": _id("tooluse_"), "name": part.name}
    deltas = [{"toolUse": {"input": piece}} for piece in _halves(json.dumps(part.arguments))]
    return {"toolUse": {**use, "input": part.arguments}}, {"toolUse": use}, deltas


def chat(parts, model, signature):
    text = "".join(part for part in parts if isinstance(part, str))
    calls, deltas = [], [{"role": "assistant"}, *({"content": p} for p in _halves(text) if p)]
    for index, part in enumerate(part for part in parts if not isinstance(part, str)):
        call, arguments = {"id": _id("call_"), "type": "function"}, json.dumps(part.arguments)
        calls.append({**call, "function": {"name": part.name, "arguments": arguments}})
        pieces = [{**call, "function": {"name": part.name, "arguments": ""}}]
        pieces += [{"function": {"arguments": piece}} for piece in _halves(arguments)]
        deltas += [{"tool_calls": [{"index": index, **piece}]} for piece in pieces]
    message = {"role": "assistant", "content": text or None}
    if calls:
        message["tool_calls"] = calls
    if signature:  # Claude's thinking, as OpenRouter passes it on
        detail = {"type": "reasoning.text", "format": "anthropic-claude-v1", "index": 0}
        thinking = {"reasoning_details": [{**detail, "text": "Hm.", "signature": signature}]}
        message |= thinking
        deltas.insert(1, thinking)
    end = {"index": 0, "finish_reason": "tool_calls" if calls else "stop"}
    head = {"id": _id("chatcmpl-"), "created": 1, "model": model, "system_fingerprint": None}
    choices = [{"index": 0, "delta": delta, "finish_reason": None} for delta in deltas]
    choices.append({**end, "delta": {}})
    events = [{**head, "object": "chat.completion.chunk", "choices": [each]} for each in choices]
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    whole = {**head, "object": "chat.completion", "choices": [{**end, "message": message}]}
    return {**whole, "usage": usage}, [*events, "[DONE]"]


def responses(parts, model, signature):
    head = {"id": _id("resp_"), "object": "response", "created_at": 1, "model": model}
    head |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    items, events = [], [("created", {"response": {**head, "status": "in_progress", "output": []}})]
    for index, part in enumerate(parts):
        item, empty, steps = _text_item(part) if isinstance(part, str) else _call_item(part)
        items.append(item)
        place = {"output_index": index, "item_id": item["id"]}
        events.append(("output_item.added", {"output_index": index, "item": {**item, **empty}}))
        events += [(kind, {**place, **data}) for kind, data in steps]
        events.append(("output_item.done", {"output_index": index, "item": item}))
    usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
    usage["input_tokens_details"] = {"cached_tokens": 0, "cache_write_tokens": 0}
    usage["output_tokens_details"] = {"reasoning_tokens": 0}
    whole = {**head, "status": "completed", "output": items, "usage": usage}
    events.append(("completed", {"response": whole}))
    return whole, [
        {"type": f"response.{kind}", "sequence_number": number, **data}
        for number, (kind, data) in enumerate(events)
    ]


def _text_item(text):
    part = {"type": "output_text", "text": text, "annotations": []}
    item = {"type": "message", "id": _id("msg_"), "role": "assistant", "status": "completed"}
    place = {"content_index": 0, "logprobs": []}
    steps = [("content_part.added", {"content_index": 0, "part": {**part, "text": ""}})]
    steps += [("output_text.delta", {**place, "delta": piece}) for piece in _halves(text)]
    steps.append(("output_text.done", {**place, "text": text}))
    return {**item, "content": [part]}, {"content": []}, steps


def _call_item(call):
    # Compact, as the API writes it, so that a client which writes it again in its own way shows.
    arguments = json.dumps(call.arguments, separators=(",", ":"))
    item = {"type": "function_call", "id": _id("fc_"), "call_id": _id("call_"), "name": call.name}
    if call.namespace:
        item["namespace"] = call.namespace
    steps = [("function_call_arguments.delta", {"delta": piece}) for piece in _halves(arguments)]
    steps.append(("function_call_arguments.done", {"name": call.name, "arguments": arguments}))
    return {**item, "arguments": arguments, "status": "completed"}, {"arguments": ""}, steps


FORMATS = {"anthropic": anthropic, "chat": chat, "converse": converse, "responses": responses}
