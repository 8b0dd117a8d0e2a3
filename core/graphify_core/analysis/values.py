"""Recognising values, such as ids, addresses and dates, among the words of a request.

Ranking uses `value_kind`, and reads doubtful text as words. Feedback stores must hold no values, so
they first apply `masked`, which treats doubtful text as a value.
"""

import re

LONGEST_VALUE = 400  # in characters; anything longer is read word by word

# Kinds of value that are an id or a name.
OPAQUE = frozenset({"id", "number", "reference", "name"})
# Kinds of value that can pick out one entity, unlike an amount or a date.
IDENTIFYING = OPAQUE | {"slug", "version", "mention", "path", "file"}

# The first pattern that fits the whole token names its kind.
_VALUE = re.compile(
    r"""(?P<url>https?://.+|www\..+|[\w.-]+\.(?:com|org|net|io|dev|co|ai|app)(?:/.*)?)
    |(?P<email>[^@]+@[^@]+\.\w+)
    |(?P<mention>@.+)
    |(?P<address>\d{1,3}(?:\.\d{1,3}){3}(?:[:/]\d+)?)
    |(?P<money>[$\u20ac\u00a3]\d.*)
    |(?P<percent>[\d.]+%)
    |(?P<date>\d{4}-\d\d-\d\d.*|\d\d?/\d\d?/\d{2,4}|\d\d?(?:st|nd|rd|th))
    |(?P<time>\d\d?(?::\d\d)+(?:[ap]m)?|\d\d?[ap]m)
    |(?P<phone>\+\d[\d-]{6,}|\d{3}-\d{3,4}-\d{4})
    |(?P<reference>[^#]*\#\d+)
    |(?P<channel>\#[a-z][\w-]*)
    |(?P<version>v\d+(?:\.\d+)+.*|\d+(?:\.\d+){2,}.*)
    |(?P<quantity>\d+[.,][\d.,]+|\d+(?:\.\d+)?-?[a-z]{1,5})
    |(?P<number>\d+)
    |(?P<path>[.~]*/.+|(?:[a-z]:|\\)\\.+|[^/]+/[^/]+/.+)
    |(?P<file>.{2,}\.[a-z][a-z\d]{1,3})
    |(?P<slug>[^/]{2,}/[^/]{2,})
    |(?P<id>(?=.*\d).{4,}|.+[:#=].+)
    |(?P<name>.+[-_].+|(?-i:[A-Z]{8,}))""",
    re.VERBOSE | re.IGNORECASE,
)
_IDENTIFIER = re.compile(
    r"^[$_]+[A-Za-z]|[^\W_][_./:#-]+[^\W_]|[a-z\d][A-Z]|[A-Z]{2}[a-z]{2}|[A-Za-z]\d"
)

# Only feedback needs these, so they are left for `re` to compile on first use.
_QUOTATION = (
    '"[^"]*"|`[^`]*`|\u201c[^\u201c\u201d]*\u201d|\u00ab[^\u00ab\u00bb]*\u00bb'
    "|\u201e[^\u201e\u201c]*\u201c|\u300c[^\u300c\u300d]*\u300d"
)
_SYMBOL_INSIDE = r"(?a)\w[,.:'()-]*[!$%&*;<>?@\[\]^{|}~][!-/:-@\[-`{-~]*\w"
_MASK = '"0"'


def value_kind(raw: str) -> str:
    """Return the kind of value that a token is, such as `email`, or an empty string for a word."""
    match = None if " " in raw or len(raw) > LONGEST_VALUE else _VALUE.fullmatch(raw)
    return (match.lastgroup or "") if match else ""


def is_identifier(raw: str) -> bool:
    """Say whether a token is written like code, as `ship_box` is, and so could name a tool."""
    return _IDENTIFIER.search(raw) is not None


def masked(text: str) -> str:
    """Replace quotations, Windows paths, and runs such as `Xk9$mPq` that may be passwords."""
    text = re.sub(_QUOTATION, _MASK, text)
    text = re.sub(r"\S+", lambda run: _MASK if "\\" in run[0] else run[0], text)
    return re.sub(
        "[!-~]+", lambda run: _MASK if re.search(_SYMBOL_INSIDE, run[0]) else run[0], text
    )
