import pytest

from graphify_core.ingest.vocabulary_file import read_vocabulary
from graphify_integrations import SourceError, ToolGraph, retrieve_graphify


def first(graph, query):
    return graph.retrieve_with_scores(query)[0].tool.name


def described(options=None, **tools):
    dicts = [{"name": name, "description": text} for name, text in tools.items()]
    return ToolGraph.from_tools(dicts, **options or {})


@pytest.mark.parametrize(
    ("query", "action", "shape"),
    [
        ("show order 7", "read", "single"),
        ("show my orders", "search", "list"),
        ("how many orders came in today?", "search", "count"),
        ("we're done with product P-3, get rid of it", "delete", "mutation"),
        ("don't delete product P-3, just show it", "read", "single"),
        ("get the number of open orders", "search", "count"),
        ("when was order 7 created?", "read", "single"),
        ("I want product P-3 deleted", "delete", "mutation"),
        ("상품 목록 보여줘", "search", "list"),
        ("상품 P-3 삭제하지 말고 보여줘", "read", "single"),
    ],
)
def test_action_and_shape(commerce, query, action, shape):
    parsed = retrieve_graphify(commerce, query)["query"]
    assert (parsed["action"], parsed["shape"]) == (action, shape)


@pytest.mark.parametrize(
    ("query", "wanted"),
    [
        ("don't delete product P-3, just show it", "getProduct"),
        ("refund payment pay_81", "createRefund"),
        ("how many members do we have?", "countMembers"),
        ("list the cuopons", "listCoupons"),
        ('create a product called "Refund Payment Coupon"', "createProduct"),
        ("delete the product coupon-review-7", "deleteProduct"),
        ("회원들을 보여주세요", "listMembers"),
    ],
)
def test_requests_as_people_write_them(commerce, query, wanted):
    assert first(commerce, query) == wanted


def test_each_clause_gets_its_tool(commerce):
    rows = commerce.retrieve_with_scores("cancel order 7, delete review 9 and list the coupons", 3)
    assert {row.tool.name for row in rows} == {"cancelOrder", "deleteReview", "listCoupons"}


def test_a_hyphenated_word_before_a_plural_is_no_id(commerce):
    rows = commerce.retrieve_with_scores("find refund-ready orders")
    assert [row.tool.shape for row in rows[:2]] == ["list", "list"]
    assert "ready" in retrieve_graphify(commerce, "find refund-ready orders")["query"]["tokens"]


def test_a_value_points_to_the_field_that_takes_it():
    tools = [
        {"name": f"find_user_{n}", "inputSchema": {"properties": {field: {"type": "string"}}}}
        for n, field in enumerate(["city", "email"])
    ]
    assert first(ToolGraph.from_tools(tools), "find the user ana@example.com") == "find_user_1"


@pytest.mark.parametrize("path", ["/srv/orders/new", r"C:\orders\new", r"\\srv\orders\new"])
def test_a_path_is_a_value_and_no_words(commerce, path):
    query = retrieve_graphify(commerce, f"show the product at {path}")["query"]
    assert query == retrieve_graphify(commerce, "show the product at /a/b/c")["query"]


def test_initials_that_the_catalog_spells_out():
    graph = described(list_work_zones="List work zones.", list_cranes="List cranes.")
    assert first(graph, "list the WZs") == "list_work_zones"


@pytest.mark.parametrize(
    ("wanted", "other", "query"),
    [
        ("주문을 취소합니다", "날씨를 조회합니다", "주문 취소해줘"),
        ("取消一个订单", "查询天气预报", "请帮我取消订单"),
        ("注文をキャンセルする", "天気を調べる", "注文をキャンセルして"),
        ("Créer un événement", "Lire la météo", "creer un evenement"),
    ],
)
def test_a_catalog_in_the_language_of_the_request(wanted, other, query):
    assert first(described(t1=other, t2=wanted), query) == "t2"


def test_users_extend_the_vocabulary(tmp_path):
    file = tmp_path / "words.tsv"
    file.write_text("phrase\tmeaning\r\n\r\nbig hook\tcrane\r\n", encoding="utf-8-sig")
    tools = {"list_cranes": "", "list_docks": ""}
    assert not described(**tools).retrieve_with_scores("big hooks")
    for vocabulary in ({"big hook": "crane"}, file):
        assert first(described({"vocabulary": vocabulary}, **tools), "big hooks") == "list_cranes"


@pytest.mark.parametrize(
    ("query", "wanted"),
    [
        ("write in the memo", "update_memo"),
        ("write a memo", "create_memo"),
        ("the pump is stopped, bring it up", "start_pump"),
    ],
)
def test_what_exists_or_is_done_already(query, wanted):
    names = ("create_memo", "update_memo", "get_memo", "list_memos", "start_pump", "stop_pump")
    assert first(described(**dict.fromkeys(names, "")), query) == wanted


@pytest.mark.parametrize(
    "text",
    [
        "big, tall hook\tcrane hoist\n",
        '# ours\n\n"Big, tall hook",crane hoist,\n,,\n',
        "Our words\nMeaning;Phrase;Notes\ncrane hoist;big, tall hook;from the yard\n",
    ],
)
def test_a_vocabulary_file_as_people_save_it(tmp_path, text):
    (tmp_path / "words.csv").write_text(text, encoding="utf-8-sig")
    assert read_vocabulary(tmp_path / "words.csv") == {"big, tall hook": "crane hoist"}


@pytest.mark.parametrize("row", ["hook", "hook,crane,from the yard"])
def test_a_vocabulary_row_that_is_no_pair_is_refused(tmp_path, row):
    (tmp_path / "words.csv").write_text(f"quay,dock\n{row}\n")
    with pytest.raises(SourceError, match="line 2"):
        read_vocabulary(tmp_path / "words.csv")


def test_matched_terms_are_a_korean_catalogs_own_words():
    (row,) = described(주문_삭제="").retrieve_with_scores("delete the order")
    assert set(row.matched_terms) == {"주문", "삭제"}


@pytest.mark.parametrize(
    ("tool", "facts"),
    [
        ({"name": "op1", "description": "주문 목록을 조회합니다."}, ("search", "list")),
        ({"name": "op2", "description": "주문 상세를 조회합니다."}, ("read", "single")),
        ({"name": "op3", "description": "회원을 삭제합니다."}, ("delete", "mutation")),
        ({"name": "회원_정보_수정"}, ("update", "mutation")),
        ({"name": "op4", "description": "오늘의 주문"}, ("unknown", "unknown")),
    ],
)
def test_a_korean_tool_has_an_action_and_a_shape(tool, facts):
    derived = ToolGraph.from_tools([tool]).tools[tool["name"]]
    assert (derived.action, derived.shape) == facts
