"""Messages that ask for nothing, and so must not borrow a subject from earlier turns."""

import re

_LONGEST = 200
_PHRASE = re.compile(
    r"""\b(?:
      (?:hi|hello|hey|hiya|howdy|greetings)(?:\ (?:there|again|all|everyone))?
    | good\ (?:morning|afternoon|evening|night|day)
    | how(?:\ are|\ re|\ have)\ (?:you|things)(?:\ (?:doing|been))?(?:\ today)?
    | how(?:\ is|\ s)\ (?:it\ going|your\ day|everything)
    | what(?:\ is|\ s)\ up | who\ are\ you | what\ can\ you\ do | nice\ to\ meet\ you
    | (?:(?:no|many)\ )?(?:thanks|thank\ you|thx|cheers)
      (?:\ (?:a\ lot|so\ much|very\ much|again))?(?:\ for\ (?:the|your)\ help)?
    | that(?:\ is|\ s|\ was|\ will\ be)\ (?:all|it|great|perfect)(?:\ for\ (?:now|today))?
    | bye|goodbye|see\ you(?:\ later)?|have\ a\ (?:good|great|nice)\ (?:day|one|weekend)
    | 안녕(?:하세요|하십니까)?|감사(?:합니다|해요)|고맙습니다|고마워요?|수고하셨습니다
    )\b""",
    re.VERBOSE,
)
# Alone, these may approve what was proposed; beside a greeting or thanks they are only polite.
_FILLER = frozenset(("and", "oh", "well", "great", "perfect", "cool", "nice", "awesome"))


def is_small_talk(text: str) -> bool:
    """Say whether a message is only greetings, thanks and farewells."""
    if len(text) > _LONGEST:
        return False
    rest, phrases = _PHRASE.subn(" ", " ".join(re.findall(r"\w+", text.casefold())))
    return phrases > 0 and _FILLER.issuperset(rest.split())
