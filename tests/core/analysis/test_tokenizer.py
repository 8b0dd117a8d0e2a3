import pytest

from graphify_core.analysis.english.inflection import stem_all
from graphify_core.analysis.tokenizer import ANALYZER_VERSION, stem, words
from graphify_core.analysis.vocabulary import load_vocabulary

CHANGED = (
    "Saved collections and feedback stores hold these terms. If the change is meant, raise "
    "ANALYZER_VERSION and pin the new terms here."
)
STEMS = """
orders:order repositories:repositori movies:movi cookies:cooki ties:tie addresses:address
boxes:box statuses:status aliases:alia branches:branch batches:batch searches:search
people:person children:child indices:index series:seri status:status analysis:analysi news:news
dns:dns analytics:analyt ids:id running:run cancelled:cancel created:creat dying:die skies:sky
added:add deployment:deploy notification:notif authorization:author organization:organiz
university:universiti generously:generous availability:avail assignable:assign
community:communiti emergency:emergenc international:internat lateral:lateral pasted:paste
biologist:biolog evening:evening us:us v2:v2 oauth2:oauth2 2fa:2fa größe:größe
"""
TERMS = {
    "Lists the user's 20 SSHKeys": "list user ssh key",
    "Créer des événements": "creer de even",
    "주문들을 삭제합니다": "주문 order 삭제 delet remov",
    "注文をキャンセル": "注文 文を をキ キャ ャン ンセ セル",
}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("renewTLSCert", ["renew", "tls", "cert"]),
        ("list_user-IDs.v2", ["list", "user", "ids", "v2"]),
        ("enable 2fa\x00now", ["enable", "2fa", "now"]),
        ("Café ＡＰＩ", ["cafe", "api"]),
        ("查询订单", ["查询", "询订", "订单"]),
        ("getUser를 हिन्दी", ["get", "user", "를", "हिन्दी"]),
    ],
)
def test_words(text, expected):
    assert words(text) == expected


def test_ascii_is_split_alike_with_and_without_other_scripts():
    text = "".join(f"ab{chr(code)}Cd9 2x{chr(code)}EFs " for code in range(128))
    assert words(f"{text}ß") == [*words(text), "ss"]


def test_the_analyzer_version_pins_the_stems():
    pinned = dict(pair.split(":") for pair in STEMS.split())
    assert (ANALYZER_VERSION, {word: stem(word) for word in pinned}) == (1, pinned), CHANGED
    assert stem_all(pinned) == pinned


@pytest.mark.parametrize("text", TERMS)
def test_the_analyzer_version_pins_the_terms_of_a_text(text):
    terms = [term for word in words(text) for term in load_vocabulary().terms(word)]
    assert (ANALYZER_VERSION, " ".join(terms)) == (1, TERMS[text]), CHANGED
