import pytest

from dicefort.envs.boards import preview, read_board_bytes
from dicefort.envs.core.hooks import AmbiguousFileError

PLAIN = "".join(f"{node},{node + 1}\n" for node in range(30))


@pytest.mark.parametrize("start", ["", "\ufeff"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_utf_8_with_a_stray_byte_is_refused(start, ending):
    content = f"{start}{PLAIN}0,Łódź\n".replace("\n", ending).encode() + "é,0".encode("cp1252")
    with pytest.raises(ValueError, match="line 32 is not UTF-8"):
        read_board_bytes(content, "map.csv")


@pytest.mark.parametrize(
    ("name", "encoding"), [("Mühle", "cp1252"), ("Łódź", "cp1250"), ("Тверь", "cp1251")]
)
def test_a_code_page_is_read_only_once_it_is_named(name, encoding):
    content = f"{PLAIN}0,{name}\n".encode(encoding)
    for read in (read_board_bytes, preview):
        with pytest.raises(
            AmbiguousFileError, match=f"(?s)'{name}' in {encoding}.*--enc"
        ) as caught:
            read(content, "map.csv")
        assert caught.value.reason == (
            "board file map.csv: line 31 is not UTF-8; save the file as UTF-8, or name its encoding"
        )
    assert name in read_board_bytes(content, "map.csv", encoding=encoding).nodes


@pytest.mark.parametrize(
    ("encoding", "cause"),
    [("ascii", "line 1 is not ascii"), ("latin-99", "not a known"), ("hex", "not a known")],
)
def test_a_wrong_encoding_is_refused(encoding, cause):
    with pytest.raises(AmbiguousFileError, match=cause):
        read_board_bytes("a,é".encode(), "map.csv", encoding=encoding)


def test_a_declared_windows_1252_is_trusted():
    graph = '<graph><node id="ÅÄÖ"/><node id="b"/><edge source="ÅÄÖ" target="b"/></graph>'
    text = f'<?xml version="1.0" encoding="Windows-1252"?><graphml>{graph}</graphml>'
    assert "ÅÄÖ" in read_board_bytes(text.encode("cp1252"), "a.graphml").nodes
