"""Legacy encodings under an ASCII header, and undecodable bytes."""

import random

import pytest

from analytics.errors import DataError
from analytics.messages import LANGUAGES, speaking
from analytics.tables.readers import text
from analytics.tables.readers.formats import pin_encoding
from analytics.tables.readers.reading import read_table
from analytics.tables.settings import ReadOptions


def build_csv(levels, row_count=60):
    return "income,level\n" + "".join(f"{1000 + row},{levels[row % len(levels)]}\n" for row in range(row_count))


@pytest.mark.parametrize("row_count", [6, 600])
@pytest.mark.parametrize(
    ("levels", "encoding", "languages"),
    [
        ("高中低", "gbk", ["zh_CN"]),
        (["A类", "B类"], "gbk", LANGUAGES),
        (["北京", "上海"], "gbk", LANGUAGES),
        ("是否", "big5", ["zh_CN"]),
        (["臺北", "高雄", "新竹"], "big5", LANGUAGES),
        (["Zürich", "Köln"], "cp1252", LANGUAGES),
        (["Müller", *["Smith"] * 599], "cp1252", LANGUAGES),
        (["女", "女", "女", "女", "女", "男"], "gbk", ["zh_CN"]),  # 女 is valid UTF-8 too
    ],
)
def test_values_under_an_english_header(read_content, levels, encoding, languages, row_count):
    for language in languages:
        with speaking(language):
            assert set(read_content(build_csv(levels, row_count).encode(encoding)).frame["level"]) == set(levels)


def test_pinned_encoding_is_independent_of_the_language(write_file):
    path = write_file(build_csv("高中低").encode("gbk"))
    with speaking("zh_CN"):
        options = pin_encoding(path, ReadOptions())
    assert set(read_table(path, options).frame["level"]) == set("高中低")


@pytest.mark.parametrize("content", [build_csv("高中低").encode(), build_csv(["北京", "上海"]).encode("gbk"), b""])
def test_only_a_tie_is_pinned(write_file, content):
    assert pin_encoding(write_file(content), ReadOptions()) == ReadOptions()


def test_version_1_detection_ignores_the_language(read_content):
    content = ("income,level,churn\n" + "".join(f"1000,{level},yes\n" for level in "高中低" * 2)).encode("gbk")
    with speaking("zh_CN"):
        assert [read_content(content, detection_version=version).assumed.encoding for version in (1, 2)] == [
            "cp1252",
            "gb18030",
        ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk"])
@pytest.mark.parametrize("byte", [b"\xff", b"\x81"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_undecodable_byte_gets_its_line_number(read_content, monkeypatch, encoding, byte, newline):
    monkeypatch.setattr(text, "_BLOCK_CHARACTERS", 100)
    content = build_csv(["北京", "上海"]).replace("\n", newline).encode(encoding)
    with pytest.raises(DataError, match="Line 42 is not text"):
        read_content(content.replace(b"1040,", b"1040" + byte + b","))


@pytest.mark.parametrize("language", LANGUAGES)
def test_valid_utf_8_is_detected_regardless_of_mess_ratio(write_file, language):
    rng = random.Random(0)
    for _ in range(100):
        path = write_file("a\n" + "".join(rng.choices("共é€aZ\t|#;\x1b\x02 ", k=rng.randint(0, 8))) + "共\n")
        assert text.detect_encodings(path, 2)[language] == "utf_8", path.read_text("utf-8")
