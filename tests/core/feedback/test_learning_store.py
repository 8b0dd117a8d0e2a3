"""The store, on SQLite and on PostgreSQL."""

import multiprocessing
import socket
import sqlite3
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from datetime import timedelta
from hashlib import blake2b
from pathlib import Path

import pytest
import teaching
from teaching import DELIVERY, MISS, names, small_graph, teach

from graphify_core.feedback.store import Call
from graphify_core.feedback.suggestion import Tally
from graphify_integrations import ArgumentError, FeedbackStore, StoreError, ToolGraph

RELEASED = Path(__file__).parents[2] / "released" / "files"
SECRETS = (
    *("zanzibarquux", "sk-live-51hx9ab", "ada.quill@example.com", "4242424242424242"),
    *("hunter2pass", "montgomeryq", "confidentialmerger", "10.77.3.19", "비밀번호"),
)
REQUEST = (
    "zanzibarquux the order for Montgomeryq, ada.quill@example.com, card 4242424242424242, key "
    'sk-live-51hx9ab, password hunter2pass, from 10.77.3.19, note "confidentialmerger" 비밀번호'
)


@pytest.fixture(scope="module")
def processes():
    context = multiprocessing.get_context("forkserver")
    heavy = ["graphify_integrations._public", "sklearn.feature_extraction.text", "psycopg"]
    context.set_forkserver_preload([*heavy, "pytest", "sqlalchemy.dialects.postgresql"])
    return context


def counts(store):
    return [(each.status, each.successes, each.failures) for each in store.suggestions()]


def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_suggestion_keeps_its_id_through_every_status(store, place, commerce):
    id_ = teach(store, commerce, times=1)
    assert counts(store) == [("suggested", 1, 0)]
    with pytest.raises(ArgumentError, match="not promotable"):
        store.promote(id_)
    store.record(commerce, "wismo on order 9", DELIVERY, correction=True)
    (found,) = FeedbackStore(place.url).suggestions(status="promotable")
    assert (found.id, found.corrections, found.words, found.hashed_words) == (id_, 1, ("order",), 1)
    assert names(commerce.with_learning(store), MISS) == []
    store.promote(id_)
    assert names(commerce.with_learning(store), MISS)[0] == DELIVERY
    store.revoke(id_)
    assert teach(store, commerce) == id_
    assert counts(store) == [("rejected", 5, 0)]
    assert names(commerce.with_learning(store), MISS) == []
    with pytest.raises(ArgumentError, match="nothing to revoke"):
        store.revoke(id_)


def test_failures_count_against_it_and_a_batch_is_all_or_none(store, commerce):
    good = teach(store, commerce, "zorblat", "getStock")
    teach(store, commerce, times=20, success=False)
    bad = teach(store, commerce, times=2)
    for ids in ((good, bad), (good, "p-'; DROP TABLE\0")):
        with pytest.raises(ArgumentError):
            store.promote(*ids)
    assert counts(store) == [("promotable", 3, 0), ("suggested", 2, 20)]


def test_a_retraction_turns_one_success_into_a_failure_for_good(place, commerce):
    store = FeedbackStore(place.url, keep_words=True)
    call = Call(commerce, "wismo 주문", DELIVERY, True, True)
    for each in (call, call, replace(call, query="wismo zorblat")):
        store._queue.put(each)
    assert store.flush()
    place.run("UPDATE graphify_outcomes SET recorded = recorded - 3600 WHERE id = 1")
    store._queue.put(replace(call, retracts=True))
    store._queue.put(replace(call, query="never stored", retracts=True))
    assert store.flush()
    assert counts(store) == [("suggested", 2, 1)]
    assert store.suggestions()[0].corrections == 2
    store.prune(timedelta(minutes=30))  # which counts the outcomes again
    assert counts(store) == [("suggested", 1, 1)]


def test_no_planted_secret_reaches_the_bytes(place, commerce, tmp_path):
    with FeedbackStore(place.url, key="my-own-hashing-key") as store:
        store.promote(teach(store, commerce, REQUEST))
        store.record(commerce, REQUEST, "getOrder", previous="listOrders")
        store.promote(store.suggestions(kind="workflow")[0].id)
        commerce.with_learning(store).save(tmp_path / "collection.json")
        stored = place.raw_bytes() + (tmp_path / "collection.json").read_bytes().lower()
    assert DELIVERY.lower().encode() in place.raw_bytes()
    unkeyed = blake2b(b"zanzibarquux", digest_size=8).hexdigest()
    for secret in (*SECRETS, "quill", "비밀", "my-own-hashing-key", unkeyed):
        assert secret.encode() not in stored
        assert secret.encode("unicode_escape") not in stored


def test_kept_words_are_in_clear_and_values_still_are_not(place, commerce):
    with FeedbackStore(place.url, keep_words=True) as store:
        teach(store, commerce, REQUEST.replace("zanzibarquux", "optedinword"))
        assert "optedinword" in store.suggestions()[0].words
    stored = place.raw_bytes()
    assert b"optedinword" in stored
    for value in ("51hx9ab", "quill", "4242424242", "hunter2", "confidentialmerger", "10.77.3"):
        assert value.encode() not in stored


@pytest.mark.parametrize(
    "value",
    [
        f'"{"sekrit words " * 50}"',
        '"first line\nsekrit line"',
        "\u00absekrit plan\u00bb",
        r"C:\Users\sekrit\notes",
        r"\\server\sekrit",
        "Xk9$mPq!sekrit",
        "sekrit@localhost",
    ],
    ids=lambda value: ascii(value[:12]),
)
def test_a_value_is_no_word_however_it_is_written(commerce, value):
    store = FeedbackStore(":memory:", keep_words=True)
    teach(store, commerce, f"wismo {value}")
    assert [each.words for each in store.suggestions()] == [("wismo",)]


def test_a_supplied_key_must_be_the_same_everywhere(place, commerce, monkeypatch):
    id_ = teach(FeedbackStore(place.url, key="first"), commerce)
    for key, cause in ((None, "a supplied key"), ("second", "another key")):
        with pytest.raises(StoreError, match=cause):
            FeedbackStore(place.url, key=key)
    monkeypatch.setenv("GRAPHIFY_FEEDBACK_KEY", "first")
    assert teach(FeedbackStore(place.url), commerce) == id_


def test_pruning_forgets_old_outcomes_and_keeps_decisions(store, place, commerce):
    store.promote(teach(store, commerce, times=4))
    store.reject(teach(store, commerce, "quuxify", "getCart"))
    teach(store, commerce, "zorblat", "getStock", success=False)
    teach(store, commerce, "frobnitz", "getOrder")
    place.run("UPDATE graphify_outcomes SET recorded = recorded - 100 * 86400")
    teach(store, commerce, "zorblat", "getStock", times=2)
    before = commerce.with_learning(store).retrieve_with_scores(MISS)
    assert store.prune(timedelta(days=101)) == 0
    assert store.prune(timedelta(days=90)) == 13
    assert counts(store) == [("promoted", 4, 0), ("promotable", 2, 0), ("rejected", 0, 0)]
    assert commerce.with_learning(store).retrieve_with_scores(MISS) == before
    assert store.prune(timedelta()) == 2


def test_pruning_takes_the_words_of_a_promotion_and_its_counts_once_revoked(place, commerce):
    store = FeedbackStore(place.url, keep_words=True)
    store.promote(id_ := teach(store, commerce))
    assert store.prune(timedelta()) == 3
    assert store.suggestion(id_).words == ()
    assert names(commerce.with_learning(store), MISS)[0] == DELIVERY
    store.revoke(id_)
    store.prune(timedelta())
    assert counts(store) == [("rejected", 0, 0)]
    assert store.suggestion(id_).hashed_words == 0


@pytest.mark.slow
def test_eight_processes_race_to_make_the_store_and_lose_nothing(place, processes):
    arguments = (place.url, processes.Barrier(8), 10)
    writers = [processes.Process(target=teaching.record_together, args=arguments) for _ in range(8)]
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()
    assert [writer.exitcode for writer in writers] == [0] * 8
    store = FeedbackStore(place.url)
    assert counts(store) == [("promotable", 80, 0)]  # a second key would make a second suggestion
    assert store.prune(timedelta()) == 80


def test_threads_share_a_store(store, commerce):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: store.record(commerce, MISS, DELIVERY), range(24)))
    assert counts(store) == [("promotable", 24, 0)]


@pytest.mark.slow
def test_a_killed_writer_leaves_the_store_whole(place, processes):
    here, there = processes.Pipe()
    writer = processes.Process(target=teaching.hang_inside_a_write, args=(place.url, there))
    writer.start()
    was_writing = here.poll(60)
    writer.kill()
    writer.join()
    assert was_writing
    store = FeedbackStore(place.url)
    assert counts(store) == [("suggested", 1, 0)]
    store.record(small_graph(), MISS, "track_parcel")
    assert counts(store) == [("promotable", 2, 0)]


def test_a_newer_store_is_refused(store, place):
    place.run("UPDATE graphify_settings SET value = '2' WHERE name = 'version'")
    with pytest.raises(StoreError, match=r"version 2 .* Upgrade"):
        FeedbackStore(place.url)


def test_a_version_1_store_opens_for_ever(place):
    script = (RELEASED / "parcel-store.sql").read_text()
    if place.cluster:
        script = script.replace("id INTEGER", "id BIGSERIAL")
    place.run(*script.split(";\n")[:-1])
    store, graph = FeedbackStore(place.url), small_graph()
    store.record(graph, "wismo on that parcel", "track_parcel")
    assert counts(store) == [("promoted", 4, 0), ("promoted", 3, 0), ("rejected", 0, 1)]
    assert names(graph.with_learning(store), MISS) == ["track_parcel", "list_orders"]
    assert store.prune(timedelta()) == 8
    assert place.tables().isdisjoint({"graphify_turns", "graphify_habits"})

    store.record(graph, "track that parcel", "track_parcel", previous="list_orders")
    [workflow] = store.suggestions(kind="workflow")
    store.promote(workflow.id)
    promoted = FeedbackStore(place.url).promotions().promotions
    assert [each.id for each in promoted] == ["e-c1bac66196cd", "p-98d6fe0390b8", workflow.id]


def test_a_follower_takes_up_promotions_and_outlives_an_outage(store, place, commerce, caplog):
    current = FeedbackStore(place.url).follow(commerce, every=0.01)
    first = current()
    id_ = teach(store, commerce)
    assert current() is first
    store.promote(id_)
    until(lambda: names(current(), MISS))
    place.run("ALTER TABLE graphify_settings RENAME TO away")
    until(lambda: "cannot be read" in caplog.text)
    assert names(current(), MISS)[0] == DELIVERY
    place.run("ALTER TABLE away RENAME TO graphify_settings")
    store.revoke(id_)
    until(lambda: not names(current(), MISS))


def failure(location, **options):
    with pytest.raises((StoreError, ArgumentError)) as caught:
        FeedbackStore(location, **options)
    return "".join(traceback.format_exception(caught.value))


@pytest.mark.slow
def test_a_dropped_connection_is_made_again(postgres, commerce):
    postgres.run("CREATE DATABASE dropped")
    store = FeedbackStore(postgres.url("dropped").replace("postgresql:", "postgres:"))
    postgres.run(
        "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = 'dropped'"
    )
    store.record(commerce, MISS, DELIVERY)
    assert counts(store) == [("suggested", 1, 0)]
    assert postgres.password not in repr(store)


@pytest.mark.slow
def test_a_server_s_refusals_hold_no_password(postgres):
    assert postgres.password not in (message := failure(postgres.url("absent")))
    assert "does not exist" in message
    assert "wr0ngpw" not in failure(postgres.url().replace(postgres.password, "wr0ngpw"))
    assert "holds no feedback store" in failure(postgres.url(), create=False)


@pytest.mark.parametrize(
    "location",
    [
        "postgresql://ada:s3cr3t@127.0.0.1:{port}/db",
        "postgresql://ada@127.0.0.1:{port}/db?password=s3cr3t",
        "postgresql://ada:p@s3cr3t@127.0.0.1:{port}/db",
        "postgresql://ada:s3cr3t/db",
        "postgresql:/ada:s3cr3t@127.0.0.1:{port}/db",
        "postgresql://ada:s3cr3t@127.0.0.1:{port}/db?port=x",
        "mysql://ada:s3cr3t@127.0.0.1:{port}/db",
        "host=127.0.0.1 port={port} password=s3cr3t",
    ],
)
def test_a_bad_location_never_shows_its_password(location, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert "s3cr3t" not in failure(location.format(port=closed.getsockname()[1]))
    assert not list(tmp_path.iterdir())


def test_files(tmp_path):
    FeedbackStore(tmp_path / "what? 100%.db")
    assert (tmp_path / "what? 100%.db").stat().st_mode & 0o077 == 0
    assert "key of its own" in failure(tmp_path / "what? 100%.db", key="mine")
    (other := tmp_path / "notes.txt").write_text("Not a database. " * 20)
    assert "not a database" in failure(other)
    assert other.read_text() == "Not a database. " * 20
    assert "No such file" in failure(tmp_path / "absent" / "feedback.db")


def test_the_key_is_not_written_to_an_existing_file_that_others_can_read(tmp_path, commerce):
    database, collection = tmp_path / "feedback.db", tmp_path / "collection.json"
    database.touch()
    commerce.save(collection)
    for path in (database, collection):
        path.chmod(0o664)
    commerce.save(collection)
    assert collection.stat().st_mode & 0o777 == 0o664
    with FeedbackStore(database) as store:
        store.promote(teach(store, commerce))
        commerce.with_learning(store).save(collection)
    assert [path.stat().st_mode & 0o777 for path in (database, collection)] == [0o600, 0o600]


def test_a_lazy_store_starts_without_its_database(tmp_path, commerce):
    store = FeedbackStore(tmp_path / "later" / "feedback.db", lazy=True)
    assert store.follow(commerce)() is commerce
    (tmp_path / "later").mkdir()
    assert store.suggestions() == []


def test_a_lazy_store_is_followed_while_its_database_is_locked(tmp_path, commerce, caplog):
    with FeedbackStore(tmp_path / "feedback.db") as store:
        store.promote(teach(store, commerce))
    with closing(sqlite3.connect(tmp_path / "feedback.db")) as other:
        other.execute("BEGIN EXCLUSIVE")
        current = FeedbackStore(tmp_path / "feedback.db", lazy=True).follow(commerce, every=600)
        assert current() is commerce
        assert "cannot be read" not in caplog.text  # the first read has not given up
    until(lambda: names(current(), MISS))


def test_recording_reads_only_the_suggestions_that_share_a_word(store, monkeypatch):
    graph, compared, similarity = small_graph(), [], Tally.similarity
    for word in ("wismo", "zorblat", "frobnitz", "quuxify"):
        store.record(graph, word, "track_parcel")
    monkeypatch.setattr(
        Tally, "similarity", lambda *given: compared.append(1) or similarity(*given)
    )
    store.record(graph, "zorblat again", "track_parcel")
    assert len(compared) == 1
    assert [each.successes for each in store.suggestions()] == [2, 1, 1, 1]


@pytest.mark.slow
def test_a_url_for_an_async_driver_keeps_its_meaning(postgres, tmp_path):
    postgres.run("CREATE DATABASE async_url")
    url = postgres.url("async_url").replace("postgresql:", "postgresql+asyncpg:")
    options = "ssl=disable&timeout=9&prepared_statement_cache_size=0&command_timeout=5"
    for location in (f"{url}?{options}", f"sqlite+aiosqlite:///{tmp_path}/feedback.db"):
        with FeedbackStore(location) as store:
            assert store.suggestions() == []
    for mode in ("require", "true"):  # the test's server has no TLS
        assert "SSL was required" in failure(f"{url}?ssl={mode}")
    assert "sslmode" in failure(f"{url}?ssl=requir")
    assert "made_up" in failure(f"{url}?made_up=1")


def test_stems_from_another_analyzer_are_pointed_out(commerce, tmp_path):
    with FeedbackStore(tmp_path / "feedback.db") as store:
        store.promote(teach(store, commerce))
        assert commerce.with_learning(store).notices == ()
    with closing(sqlite3.connect(tmp_path / "feedback.db")) as database, database:
        changed = database.execute("UPDATE graphify_settings SET value = 7 WHERE name = 'analyzer'")
        assert changed.rowcount == 1
    with pytest.warns(UserWarning, match="version 7 of the analyzer"):
        store = FeedbackStore(tmp_path / "feedback.db")
    with store:
        commerce.with_learning(store).save(tmp_path / "collection.json")
    (notice,) = ToolGraph.load(tmp_path / "collection.json").notices
    assert "version 7 of the analyzer" in notice.message
