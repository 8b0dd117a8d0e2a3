"""How the files in `files/conversations` were written by release 0.1.0 (commit 648ff23).

They are evidence of what that release stored, so never write them again. For a later format, run
this with that release installed and tests/support on the path, and give it a new folder.
The replies are the stand-in provider's.
"""

import json
import sys
from pathlib import Path

from conversations import ASKED, PAUSED
from stand_in_provider import StandInProvider, call
from stand_in_requests import digest

QUESTION = "It is deleted. Shall I create a coupon?"


def write(path, program, options):
    script = [call("cancel_order"), "Done.", call("files_delete"), QUESTION]
    with StandInProvider(*script) as provider:
        conversation = program(provider, **options)
        conversation.say("cancel order 7")
        conversation.say("now delete the file")
    last = provider.requests[-1]
    request = {"tools": last.tools, "prefix": [digest(part)[:8] for part in last.prefix()]}
    path.write_text(laid_out({"last_request": request, "stored": conversation.stored()}) + "\n")


def laid_out(value, indent=""):
    """Return JSON in which a message, or anything short, has one line."""
    line = json.dumps(value)
    is_message = isinstance(value, dict) and not value.keys().isdisjoint({"message", "role"})
    if len(line) < 200 or is_message or not isinstance(value, dict | list):
        return line
    inner = f"{indent} "
    if isinstance(value, list):
        return "[\n" + ",\n".join(inner + laid_out(each, inner) for each in value) + f"\n{indent}]"
    rows = (f"{inner}{json.dumps(key)}: {laid_out(each, inner)}" for key, each in value.items())
    return "{\n" + ",\n".join(rows) + f"\n{indent}}}"


if __name__ == "__main__":
    for name, (program, options) in (ASKED | PAUSED).items():
        write(Path(sys.argv[1]) / f"{name}.json", program, options)
