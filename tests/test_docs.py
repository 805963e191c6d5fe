"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
BATCH_COMMAND = re.compile(r"^ponkan ((?:train|report|score|policy|export) .*)$", re.MULTILINE)


def find_examples(page, languages):
    return re.findall(rf"^```({languages})\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


def has_runnable_example(page):
    return find_examples(page, "python") or any(BATCH_COMMAND.search(code) for _, code in find_examples(page, "sh"))


@pytest.mark.parametrize("page", list(filter(has_runnable_example, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    names = {}
    for language, code in find_examples(page, "python|sh"):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
            continue
        for command in BATCH_COMMAND.findall(code.replace("\\\n", " ")):
            arguments = [sys.executable, "-m", "dashboard", *shlex.split(command, comments=True)]
            result = subprocess.run(arguments, capture_output=True, text=True)
            assert result.returncode == 0, result.stderr


def read_prose(page):
    return re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.DOTALL)


def list_anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", read_prose(page))
    assert not [target for target in targets if not (page.parent / target).exists()]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_headings(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)\)", read_prose(page))
    assert not [
        (name, anchor) for name, anchor in links if anchor not in list_anchors(page.parent / (name or page.name))
    ]
