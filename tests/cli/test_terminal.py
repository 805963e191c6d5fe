import ctypes
import sys
from unittest.mock import Mock

import pytest

from analytics.cli.terminal import handle_command_errors
from analytics.messages import get_language


@pytest.mark.parametrize(
    ("language_id", "variable", "option", "expected"),
    [
        (0x0804, "", None, "zh_CN"),
        (0x0404, "", None, "zh_CN"),
        (0x0409, "", None, "en"),
        (0x0804, "en_US.UTF-8", None, "en"),
        (0x0804, "", "en", "en"),
    ],
)
def test_windows_display_language_is_the_default(monkeypatch, language_id, variable, option, expected):
    for name in ("LC_ALL", "LC_MESSAGES", "LANG"):
        monkeypatch.setenv(name, variable)
    windll = Mock(**{"kernel32.GetUserDefaultUILanguage.return_value": language_id})
    with monkeypatch.context() as patch:
        patch.setattr(ctypes, "windll", windll, raising=False)
        patch.setattr(sys, "platform", "win32")
        with handle_command_errors(option):
            actual = get_language()
    assert actual == expected
