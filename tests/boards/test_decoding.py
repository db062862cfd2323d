import pytest

from dicefort.envs.boards import read_board_bytes

PLAIN = "".join(f"{node},{node + 1}\n" for node in range(30))


@pytest.mark.parametrize("name", ["Mühle", "Škoda", "Łódź", "Тверь", "東京"])
def test_utf_8_with_a_stray_byte_is_refused(name):
    content = f"{PLAIN}0,{name}\n".encode() + "0,café\n".encode("cp1252")
    with pytest.raises(ValueError, match="line 32 is not UTF-8"):
        read_board_bytes(content, "map.csv")


def test_one_name_in_another_code_page_is_refused():
    with pytest.raises(ValueError, match="line 31 is not UTF-8"):
        read_board_bytes(f"{PLAIN}0,Тверь\n".encode("cp1251"), "map.csv")


@pytest.mark.parametrize("name", ["Mühle", "€", "Ærø", "Iguaçú", "Åre", "SÃO PAULO"])
def test_western_names_are_read_from_windows_1252(name):
    with pytest.warns(UserWarning, match="Windows-1252"):
        assert name in read_board_bytes(f"a,{name}".encode("cp1252"), "map.csv").nodes


def test_a_declared_windows_1252_is_trusted():
    graph = '<graph><node id="ÅÄÖ"/><node id="b"/><edge source="ÅÄÖ" target="b"/></graph>'
    text = f'<?xml version="1.0" encoding="Windows-1252"?><graphml>{graph}</graphml>'
    with pytest.warns(UserWarning, match="Windows-1252"):
        assert "ÅÄÖ" in read_board_bytes(text.encode("cp1252"), "a.graphml").nodes
