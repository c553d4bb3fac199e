"""Tools and a prompt that return input-required results, as code for 2026-07-28 does."""

from mcp.server.mcpserver import Context, MCPServer
from mcp.types import InputRequiredResult

server = MCPServer("conformance-rounds")

Outcome = str | InputRequiredResult
ROOTS = {"method": "roots/list", "params": {}}


def form(field: str, kind: str = "string") -> dict:
    schema = {"type": "object", "properties": {field: {"type": kind}}, "required": [field]}
    params = {"message": f"Fill in {field}.", "requestedSchema": schema}
    return {"method": "elicitation/create", "params": params}


def sample(text: str) -> dict:
    message = {"role": "user", "content": {"type": "text", "text": text}}
    return {"method": "sampling/createMessage", "params": {"messages": [message], "maxTokens": 50}}


def ask(state: str | None = None, **requests: dict) -> InputRequiredResult:
    return InputRequiredResult(input_requests=requests, request_state=state)


@server.tool()
def test_input_required_result_elicitation(ctx: Context) -> Outcome:
    """Greets the user by name."""
    if not ctx.input_responses:
        return ask(user_name=form("name"))
    return f"Hello, {ctx.input_responses['user_name'].content['name']}!"


@server.tool()
def test_input_required_result_sampling(ctx: Context) -> Outcome:
    """Repeats what the client's model says."""
    if not ctx.input_responses:
        return ask(capital_question=sample("Name the capital of France."))
    return ctx.input_responses["capital_question"].content.text


@server.tool()
def test_input_required_result_list_roots(ctx: Context) -> Outcome:
    """Lists the client's roots."""
    if not ctx.input_responses:
        return ask(client_roots=ROOTS)
    return ", ".join(str(root.uri) for root in ctx.input_responses["client_roots"].roots)


@server.tool(name="test_input_required_result_tampered_state")
@server.tool()
def test_input_required_result_request_state(ctx: Context) -> Outcome:
    """Says whether its state came back."""
    if not ctx.input_responses:
        return ask("asked", confirm=form("ok", "boolean"))
    return "state-ok" if ctx.request_state == "asked" else "The state was lost."


@server.tool()
def test_input_required_result_multiple_inputs(ctx: Context) -> Outcome:
    """Asks three things at once."""
    if not ctx.input_responses:
        return ask("asked", user_name=form("name"), greeting=sample("Greet."), client_roots=ROOTS)
    return f"Answered: {', '.join(ctx.input_responses)}"


@server.tool()
def test_input_required_result_multi_round(ctx: Context) -> Outcome:
    """Asks two things, one after the other."""
    answers = ctx.input_responses or {}
    if "step2" in answers:
        return f"{ctx.request_state} likes {answers['step2'].content['color']}."
    if "step1" in answers:
        return ask(answers["step1"].content["name"], step2=form("color"))
    return ask(step1=form("name"))


@server.tool()
def test_input_required_result_capabilities(ctx: Context) -> Outcome:
    """Asks only what the client has said that it can answer."""
    if ctx.input_responses:
        return f"Answered: {', '.join(ctx.input_responses)}"
    known = {"elicitation": form("name"), "sampling": sample("Greet.")}
    declared = ctx.client_capabilities
    return ask(**{name: known[name] for name in known if getattr(declared, name) is not None})


@server.prompt()
def test_input_required_result_prompt(ctx: Context) -> Outcome:
    """Asks what it should be about."""
    if not ctx.input_responses:
        return ask(user_context=form("context"))
    return f"Write about {ctx.input_responses['user_context'].content['context']}."
