"""`mcp_box.testing`, as an author uses it. python.spec.ts runs this on the installed package."""

import asyncio
from datetime import date
from pathlib import Path

import pytest

from mcp_box import Caller, CancelledElicitation, DeclinedElicitation, ToolCallError, box
from mcp_box.testing import Tools, load

FILE = Path(__file__).with_name("sample_tools.py")


@pytest.fixture
def tools() -> Tools:
    return load(FILE)


def test_arguments_and_results_travel_as_json(tools: Tools) -> None:
    result = tools.call("next_day", day=date(2030, 1, 31))
    assert (result.data, result.text) == ("2030-02-01", "2030-02-01")
    assert result.structured_content == {"result": "2030-02-01"}
    assert tools.definitions["next_day"]["inputSchema"]["required"] == ["day"]


@pytest.mark.parametrize(
    ("expression", "data"),
    [("None", None), ("(1, 2)", [1, 2]), ("{'result': 1}", {"result": 1}), ("'[1]'", "[1]")],
)
def test_data_of_a_tool_with_no_return_hint(tools: Tools, expression: str, data: object) -> None:
    assert tools.call("evaluate", expression=expression).data == data


def test_an_image_is_a_block(tools: Tools) -> None:
    [block] = tools.call("evaluate", expression="Image(data=b'GIF8')").content
    assert block == {"type": "image", "data": "R0lGOA==", "mimeType": "image/gif"}


@pytest.mark.parametrize(
    ("tool", "arguments", "text"),
    [
        ("next_day", {"day": "soon"}, "Invalid arguments:\n- day: "),
        ("mistyped", {}, "does not match the tool's return type"),
        ("evaluate", {"expression": "1 / 0"}, "(?s)sample_tools.py.*ZeroDivisionError"),
        ("evaluate", {"expression": "exit(3)"}, r"called sys.exit\(3\)"),
    ],
)
def test_a_failure_raises(tools: Tools, tool: str, arguments: dict[str, str], text: str) -> None:
    with pytest.raises(ToolCallError, match=text):
        tools.call(tool, **arguments)


def test_an_unknown_tool_is_no_failure_of_a_tool(tools: Tools) -> None:
    with pytest.raises(LookupError, match="It has: next_day, "):
        tools.call("nextday")


def test_a_file_with_no_tool_is_refused(tmp_path: Path) -> None:
    (tmp_path / "empty.py").touch()
    with pytest.raises(ValueError, match="declares no tool"):
        load(tmp_path / "empty.py")


def test_each_load_has_its_own_module_and_one_loop(tools: Tools) -> None:
    assert [tools.call("count_loops").data for _ in range(2)] == [1, 1]
    assert (len(tools.module.loops), load(FILE).module.loops) == (1, set())


def test_progress_and_logs_are_recorded(tools: Tools) -> None:
    assert tools.call("count", to=2).data == [0, 1]
    assert tools.progress == [(0, 2, None), (1, 2, None)]
    assert tools.logs == [("warning", {"counted": 2})]


def test_box_call_gives_its_results_in_turn(tools: Tools) -> None:
    tools.fake("run", ToolCallError("no route"), {"stdout": "up"})
    results = [tools.call("uptime", host=host).data for host in "abc"]
    assert results == ["failed: no route", "up", "up"]
    assert tools.box_calls == [("run", {"host": host}) for host in "abc"]
    with pytest.raises(ToolCallError, match="may not call other tools"):
        box.call("run")


def test_what_is_not_scripted_fails_the_test_even_if_caught(tools: Tools) -> None:
    with pytest.raises(AssertionError, match=r"box.call\('run'\) has no result"):
        tools.call("uptime", host="a")
    with pytest.raises(AssertionError, match=r"'Sure\?' has no answer"):
        tools.call("confirm")


def test_answers_are_validated_and_given_in_turn(tools: Tools) -> None:
    tools.answer(False, DeclinedElicitation(), CancelledElicitation(), {"name": "Ada"})
    assert [tools.call("confirm").data for _ in range(3)] == ["False", "decline", "cancel"]
    assert tools.call("greet").data == "Ada"
    assert [question.message for question in tools.questions] == ["Sure?"] * 3 + ["Who?"]
    tools.answer("perhaps", RuntimeError("nobody there"))
    for text in ("does not fit the form", "ElicitationError: nobody there"):
        with pytest.raises(ToolCallError, match=text):
            tools.call("confirm")


def test_from_an_async_test(tools: Tools) -> None:
    other = load(FILE)
    tools.fake("echo", lambda text: text.upper())
    other.fake("echo", "other")
    own_loop = "asyncio.run(asyncio.sleep(0, 1))"

    async def test() -> None:
        calls = [each.acall("forward", text="a") for each in (tools, other)]
        assert [result.data for result in await asyncio.gather(*calls)] == ["A", "other"]
        assert (await tools.acall("evaluate", expression=own_loop)).data == 1
        assert tools.call("forward", text="b").data == "B"
        await tools.acall("count_loops")
        assert tools.module.loops == {asyncio.get_running_loop()}

    asyncio.run(test())


def test_a_process_pool_works_after_another_load(tools: Tools) -> None:
    load(FILE)
    assert tools.call("in_a_process").data == {"name": "Ada"}


def test_a_test_chooses_the_caller(tmp_path: Path) -> None:
    file = tmp_path / "who.py"
    file.write_text("from mcp_box import box, mcp\n@mcp.tool\ndef who(): return box.caller\n")
    tools = load(file)
    assert tools.call("who").data == {"id": "admin", "name": "admin", "roles": []}
    tools.caller = Caller("key_1", "ada", ["sre"])
    assert tools.call("who").data == {"id": "key_1", "name": "ada", "roles": ["sre"]}
    with pytest.raises(RuntimeError, match="only in a call"):
        _ = box.caller
