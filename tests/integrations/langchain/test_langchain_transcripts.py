"""What is kept of a conversation's earlier requests never changes what is sent."""

import random

import pytest
from langchain_core.messages import AIMessage, HumanMessage

from graphify_core.session.delivery import (
    ANTHROPIC,
    DISPATCH,
    OPENAI,
    DeliveryLog,
    SentDefinitions,
    as_text,
)
from graphify_integrations import ToolCatalog
from graphify_integrations.langchain import transcript
from graphify_integrations.langchain.transcript import Transcripts

NAMES = [f"tool_{number}" for number in range(8)]

pytestmark = pytest.mark.parametrize("channel", [ANTHROPIC, OPENAI, DISPATCH])


def text_of(written):
    """Return every field of the messages. A message's own `repr` is far slower."""
    return repr([dict(message) for message in written.messages])


class Conversation:
    """Each request is written twice: with what was kept, and from nothing."""

    def __init__(self, channel, *, is_shared=True):
        self.channel, self.denied, self.descriptions = channel, set(), dict.fromkeys(NAMES, "Old.")
        tools = [{"name": name, "description": name} for name in NAMES]
        self.catalog = ToolCatalog(tools, allow=lambda tool: tool.name not in self.denied)
        self.sent, self.kept = SentDefinitions(is_shared=is_shared), Transcripts()
        self.messages, self.deliveries = [], []

    def request(self, transcripts, names):
        view = self.catalog.view()
        wanted = {
            name: as_text({"name": name, "description": self.descriptions[name]})
            for name in view.permitted(names)
        }
        log = DeliveryLog(self.channel, "", view, wanted, {}, self.sent)
        log.open(filter(None, self.deliveries), tuple)
        return transcripts.write(log, self.messages, self.deliveries), log.deliver()

    def turn(self, names):
        self.messages.append(HumanMessage([{"type": "text", "text": "Go on."}]))
        self.deliveries.append(None)
        written, (delivery, notice) = self.request(self.kept, names)
        assert (written, (delivery, notice)) == self.request(Transcripts(), names)
        self.messages.append(AIMessage("Done."))
        self.deliveries.append(delivery)
        return text_of(written)


@pytest.mark.parametrize("is_shared", [True, False])
@pytest.mark.parametrize("seed", range(2))
def test_a_kept_transcript_is_the_one_that_would_be_written(channel, is_shared, seed):
    chance, chat = random.Random(seed), Conversation(channel, is_shared=is_shared)
    for turn in range(40):
        sent = chat.turn(NAMES[: 1 + turn // 3])
        assert not any(name in sent for name in chat.denied)
        at, name = chance.randrange(len(chat.messages)), chance.choice(NAMES)
        match chance.randrange(8):
            case 0:
                chat.denied ^= {name}
            case 1:
                chat.descriptions[name] = f"Changed in turn {turn}."
            case 2:
                chat.messages[at].content = chance.choice(["", "Redacted."])
            case 3 if isinstance(chat.messages[at].content, list):
                chat.messages[at].content.clear()
            case 4:
                chat.messages[at] = chat.messages[at].model_copy(update={"content": "Edited."})
            case 5:
                chat.deliveries[at] = None


def test_only_the_latest_messages_are_read_again(channel, monkeypatch):
    chat, read = Conversation(channel), []
    for turn in range(len(NAMES)):
        chat.turn(NAMES[: turn + 1])
    monkeypatch.setattr(transcript, "as_made", lambda given, **_: read.extend(given) or given)
    written, _ = chat.request(chat.kept, NAMES)
    assert read == chat.messages[-3:]
    assert all(name in text_of(written) for name in NAMES)
