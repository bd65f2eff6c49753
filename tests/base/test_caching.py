from pgrecall.base.caching import Cache


def test_the_least_recently_used_make_room_and_one_too_large_is_kept_alone():
    cache = Cache(5, len)
    cache["a"], cache["b"] = "aa", "bb"
    cache.get("a")
    cache["c"] = "cc"
    assert list(map(cache.get, "abc")) == ["aa", None, "cc"]
    cache["d"] = "d" * 9
    assert list(map(cache.get, "acd")) == [None, None, "d" * 9]
