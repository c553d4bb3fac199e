"""`File` with no server. python.spec.ts runs this on the installed package."""

import pickle
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from mcp_box import File, ToolCallError
from mcp_box.testing import Tools, load

CODE = """
from mcp_box import File, box, mcp

@mcp.tool
def shout(data: File) -> File:
    return File(data=data.path.read_text().upper(), name=data.name)

@mcp.tool
def relay(files: list[File]) -> dict:
    return {"converted": box.call("convert", source=files[0])}
"""


@pytest.fixture
def tools(tmp_path: Path) -> Tools:
    (tmp_path / "tools.py").write_text(CODE)
    return load(tmp_path / "tools.py")


def test_a_file_goes_in_and_out(tools: Tools, tmp_path: Path) -> None:
    (tmp_path / "a.txt").write_text("hi")
    result = tools.call("shout", data=File(tmp_path / "a.txt"))
    assert result.files == [result.data]
    assert (result.data.name, result.data.mime_type) == ("a.txt", "text/plain")
    assert result.data.read_text() == "HI"


def test_other_forms_are_validated_as_in_the_box(tools: Tools) -> None:
    assert tools.call("shout", data="aGk=").data.read_bytes() == b"HI"
    with pytest.raises(ToolCallError, match="not base64"):
        tools.call("shout", data="a.txt")


def test_a_fake_takes_and_gives_files(tools: Tools) -> None:
    tools.fake("convert", lambda source: File(data=source.read_text() * 2))
    result = tools.call("relay", files=[File(data="ab", name="in")])
    assert result.data["converted"].read_text() == "abab"
    assert tools.box_calls[0].arguments["source"].name == "in"


def test_a_file_outlives_its_path() -> None:
    with TemporaryDirectory() as directory:
        Path(directory, "a.txt").write_text("kept")
        file = File(Path(directory, "a.txt"))
    assert (file.size, file.read_text(), file.path.read_text()) == (4, "kept", "kept")
    assert pickle.loads(pickle.dumps(file)).read_text() == "kept"


def test_the_path_of_data_ends_with_the_file() -> None:
    file = File(data=b"abc", name="a.bin")
    path = file.path
    assert (path.name, path.read_bytes()) == ("a.bin", b"abc")
    del file
    assert not path.parent.exists()
