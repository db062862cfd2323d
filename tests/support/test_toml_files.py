import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, ConfigDict, Field

from dicefort.support.errors import InputError
from dicefort.support.toml_files import MAX_FILE_BYTES, read_model, validate


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Layer(Strict):
    width: int = Field(gt=0)


class Network(Strict):
    dropout: float = 0.0
    layers: list[Layer] = []
    heads: dict[str, Layer] = {}
    last: Layer | str | None = None


class Recipe(Strict):
    title: str
    network: Network = Network()


TEXT = 'title = "café"\n[[network.layers]]\nwidth = 3\n'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_files_read_the_same_however_they_were_saved(tmp_path, encoding, newline):
    path = tmp_path / "a.toml"
    path.write_bytes(TEXT.replace("\n", newline).encode(encoding))
    assert read_model(path, Recipe) == Recipe(title="café", network={"layers": [{"width": 3}]})


def test_a_file_in_a_code_page_is_refused(tmp_path):
    (tmp_path / "a.toml").write_text(TEXT, "cp1252")
    with pytest.raises(ValueError, match=r"a\.toml: line 1 is not UTF-8; save it as UTF-8"):
        read_model(tmp_path / "a.toml", Recipe)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"titel": "a"}, "unknown key 'titel'; did you mean 'title'?"),
        ({"network": {"dropuot": 1}}, "in network: unknown key 'dropuot'; did you mean 'dropout'?"),
        ({"network": {"layers": [{"widht": 1}]}}, "layers[0]: unknown key 'widht'; did you mean"),
        ({"network": {"heads": {"a": {"widht": 1}}}}, "heads.a: unknown key 'widht'; did you mean"),
        ({"network": {"last": {"widht": 1}}}, "network.last: unknown key 'widht'; did you mean"),
        ({"network": {"layers": [{"width": 0}]}}, "width: should be greater than 0, not 0"),
        ({"network": 3}, "network: should be a table, not 3"),
        ({"dropout": 1}, "'dropout' belongs under [network]"),
        ({"network": {"title": "a"}}, "'title' belongs at the top of the file"),
        ({}, "a.toml: title is missing"),
    ],
)
def test_a_mistake_is_named_with_its_place(data, message):
    with pytest.raises(ValueError, match=r"^a\.toml") as raised:
        validate(Recipe, data, "a.toml")
    assert type(raised.value) is InputError
    assert message in str(raised.value)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"title = ", "not valid TOML"),
        ('title =\xa0"a"'.encode(), "no-break spaces"),
        ('\ntitle = "Тверь"'.encode("cp1251"), "line 2 is not UTF-8"),
        (b"#" * (MAX_FILE_BYTES + 1), "too large"),
        (b"a = " + b"[" * 100_000, "nested"),
    ],
    ids=["syntax", "pasted", "encoding", "size", "depth"],
)
def test_an_unreadable_file_is_refused(tmp_path, content, message):
    (tmp_path / "a.toml").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        read_model(tmp_path / "a.toml", Recipe)


@settings(max_examples=150)
@given(st.integers(0, len(TEXT)), st.integers(0, 5), st.binary(max_size=8))
def test_a_damaged_file_gives_a_model_or_our_own_error(tmp_path, start, length, noise):
    path, content = tmp_path / "a.toml", TEXT.encode()
    path.write_bytes(content[:start] + noise + content[start + length :])
    try:
        assert isinstance(read_model(path, Recipe), Recipe)
    except ValueError as error:
        assert isinstance(error, InputError) and str(error).startswith(str(path))
