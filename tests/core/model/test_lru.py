"""The cache drops what was used longest ago."""

from graphify_core.model.lru import LRUCache


def test_reading_a_value_keeps_it():
    cache = LRUCache(2)
    cache.put("a", 1)
    cache.put("b", 2)
    cache.get("a")
    cache.put("c", 3)
    assert list(map(cache.get, "abc")) == [1, None, 3]


def test_a_value_that_is_replaced_or_removed_gives_its_room_back():
    cache = LRUCache(4, len)
    cache.put("a", "xxx")
    cache.put("a", "xx")
    cache.put("b", "yy")
    assert cache.pop("b") == "yy"
    cache.put("c", "zz")
    assert list(map(cache.get, "abc")) == ["xx", None, "zz"]
    cache.put("d", "www")
    assert list(map(cache.get, "acd")) == [None, None, "www"]
    cache.clear()
    cache.put("a", "xx")
    cache.put("b", "yy")
    assert list(map(cache.get, "abd")) == ["xx", "yy", None]
