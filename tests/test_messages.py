import ast
import string
from pathlib import Path

import pytest

from analytics.errors import DataError
from analytics.messages import Listing, _, load_catalog, match_language, speaking

ROOT = Path(__file__).parent.parent
ERROR_SUBCLASSES = {"DisconnectedError", "NoCustomerError", "StaleSampleError", "UnevenKeyError", "UnsettledWriteError"}
MARKERS = {"_", "Message", "DataError", *ERROR_SUBCLASSES}
FORWARDERS = {"messages.py", "errors.py"}  # they pass on a template that they were given


def iter_message_calls():
    for path in [*ROOT.glob("analytics/**/*.py"), *ROOT.glob("dashboard/**/*.py")]:
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Call) and getattr(node.func, "id", None) in MARKERS:
                yield path, node


def find_templates():
    return {call.args[0].value: path for path, call in iter_message_calls() if isinstance(call.args[0], ast.Constant)}


def parse_placeholders(template):
    parts = string.Formatter().parse(template.replace(":a}", "}"))  # Chinese has no plurals and no articles
    return {(name, spec) for _, name, spec, _ in parts if name and "|" not in spec}


def test_templates_are_literals():
    built = [
        f"{path.relative_to(ROOT)}:{call.lineno}"
        for path, call in iter_message_calls()
        if not isinstance(call.args[0], ast.Constant) and path.name not in FORWARDERS
    ]
    assert not built


def test_every_message_is_translated():
    missing = [
        f"{path.relative_to(ROOT)}: {text}"
        for text, path in find_templates().items()
        if text not in load_catalog("zh_CN")
    ]
    assert not missing, "\n".join(missing)


def test_catalog_holds_nothing_unused():
    assert not load_catalog("zh_CN").keys() - find_templates().keys()


def test_translations_keep_their_placeholders():
    assert not [
        text
        for text, chinese in load_catalog("zh_CN").items()
        if parse_placeholders(text) != parse_placeholders(chinese)
    ]


@pytest.mark.parametrize(("count", "expected"), [(0, "0 leaves"), (1, "1 leaf"), (1200, "1,200 leaves")])
def test_a_plural_follows_its_count(count, expected):
    assert _("{count:,} {count:leaf|leaves}", count=count) == expected


@pytest.mark.parametrize("expected", ["a churn rate", "an attrition rate", "an upgrade rate", "a usage rate"])
def test_an_article_follows_its_noun(expected):
    assert _("{rate:a}", rate=expected.partition(" ")[2]) == expected


def test_an_error_is_translated_when_shown():
    error = DataError("The table lacks columns that the model needs: {names}. Add them.", names=Listing(["a", "{b}"]))
    with speaking("zh_CN"):
        assert str(error) == "表中缺少模型所需的列：a、{b}。请补上这些列。"
    assert "needs: a, {b}." in str(error)


@pytest.mark.parametrize(("locale", "code"), [("zh-CN", "zh_CN"), ("zh-Hans", "zh_CN"), ("de", "en"), (None, "en")])
def test_closest_language(locale, code):
    assert match_language(locale) == code
