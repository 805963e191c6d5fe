import threading

import pytest

from analytics.core.threads import prefetch_items
from analytics.errors import DataError
from analytics.messages import get_language, speaking


@pytest.fixture(params=["1", "2"], autouse=True)
def thread_count(request, monkeypatch):
    monkeypatch.setenv("PONKAN_THREADS", request.param)
    return int(request.param)


def test_prefetched_items_keep_their_order_and_the_language(thread_count):
    items = ((index, get_language(), threading.current_thread() is threading.main_thread()) for index in range(3))
    with speaking("zh_CN"):
        assert list(prefetch_items(items)) == [(index, "zh_CN", thread_count == 1) for index in range(3)]


def test_an_error_is_raised_after_the_items_before_it():
    def iter_items():
        yield 1
        raise DataError("Bad row.")

    items = prefetch_items(iter_items())
    assert next(items) == 1
    with pytest.raises(DataError, match="Bad row"):
        next(items)


def test_closing_closes_the_source():
    source = (index for index in range(100))
    items = prefetch_items(source)
    next(items)
    items.close()
    assert list(source) == []
