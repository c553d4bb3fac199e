"""Tools that ask their client in mid-call, as code for the 2025 revisions does."""

from mcp.server.mcpserver import Context, MCPServer
from mcp.types import SamplingMessage, TextContent

server = MCPServer("conformance-questions")


async def show_form(ctx: Context, message: str, fields: dict, required: tuple = ()) -> str:
    schema = {"type": "object", "properties": fields, "required": list(required)}
    answer = await ctx.session.elicit_form(message, schema, related_request_id=ctx.request_id)
    return f"{answer.action}: {answer.content}"


@server.tool()
async def test_sampling(prompt: str, ctx: Context) -> str:
    """Has the client's model answer a prompt."""
    message = SamplingMessage(role="user", content=TextContent(type="text", text=prompt))
    answer = await ctx.session.create_message([message], max_tokens=100)
    return answer.content.text


@server.tool()
async def test_missing_capability(ctx: Context) -> str:
    """Cannot do without sampling."""
    return await test_sampling("Are you there?", ctx)


@server.tool()
async def test_elicitation(message: str, ctx: Context) -> str:
    """Asks for a user name and an address."""
    fields = {"username": {"type": "string"}, "email": {"type": "string"}}
    return await show_form(ctx, message, fields, required=tuple(fields))


@server.tool()
async def test_streaming_elicitation(ctx: Context) -> str:
    """Reports progress, and then asks."""
    await ctx.report_progress(1, 2)
    return await test_elicitation("Who are you?", ctx)


@server.tool()
async def test_elicitation_sep1034_defaults(ctx: Context) -> str:
    """Shows a form with a default of each type."""
    statuses = ["active", "inactive", "pending"]
    fields = {
        "name": {"type": "string", "default": "John Doe"},
        "age": {"type": "integer", "default": 30},
        "score": {"type": "number", "default": 95.5},
        "status": {"type": "string", "enum": statuses, "default": "active"},
        "verified": {"type": "boolean", "default": True},
    }
    return await show_form(ctx, "Check these.", fields)


@server.tool()
async def test_elicitation_sep1330_enums(ctx: Context) -> str:
    """Shows a form with each way to offer a choice."""
    plain = {"type": "string", "enum": ["option1", "option2", "option3"]}
    titled = [{"const": f"value{n}", "title": f"Value {n}"} for n in (1, 2, 3)]
    named = {"type": "string", "enum": ["opt1", "opt2", "opt3"], "enumNames": ["A", "B", "C"]}
    fields = {
        "untitledSingle": plain,
        "titledSingle": {"type": "string", "oneOf": titled},
        "legacyEnum": named,
        "untitledMulti": {"type": "array", "items": plain},
        "titledMulti": {"type": "array", "items": {"anyOf": titled}},
    }
    return await show_form(ctx, "Choose.", fields)
