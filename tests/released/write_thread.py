"""How `thread.json` was written by release 0.1.0: a thread with Claude, paused before a call.

Run it with that release installed and tests/support on the path, and name the file to write.
"""

import json
import sys
from pathlib import Path

from langchain_core.messages import messages_to_dict
from langgraph.checkpoint.memory import InMemorySaver
from real_clients import Thread, client
from scripted_langchain import shop_tools
from stand_in_provider import StandInProvider, call

if __name__ == "__main__":
    with StandInProvider(call("cancel_order")) as provider:
        options = {"saver": InMemorySaver(), "agent": {"interrupt_before": ["tools"]}, "top_k": 1}
        thread = Thread(client("anthropic", provider), shop_tools(), **options)
        thread.say("cancel order 7")
    state = thread.saver.get(thread.config)["channel_values"]
    stored = {
        "messages": messages_to_dict(state["messages"]),
        "graphify_binding": state["graphify_binding"],
    }
    Path(sys.argv[1]).write_text(json.dumps(stored) + "\n")
