"""Playwright's `expect`, tolerant of the elements that Streamlit keeps until a script run ends."""

from functools import partial

from playwright import sync_api

from tests.browser.server_process import wait_until_idle

sync_api.expect.set_options(timeout=60_000)


class _SettledAssertions:
    def __init__(self, actual):
        self._actual = actual

    def __getattr__(self, name):
        return partial(self._run_assertion, getattr(sync_api.expect(self._actual), name))

    def _run_assertion(self, assertion, *arguments, **options):
        try:
            assertion(*arguments, **options)
        except AssertionError as error:
            if "strict mode violation" not in str(error):
                raise
            wait_until_idle(self._actual.page)
            assertion(*arguments, **options)


def expect(actual):
    """Return assertions on `actual`. Playwright fails at once on several matches; these try again on the idle page."""
    return _SettledAssertions(actual)
