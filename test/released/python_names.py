"""An upload that reports what a tool file can use: `mcp_box` and the global `mcp`."""

import inspect

import mcp_box


def parameters_of(function):
    return [
        {"name": each.name, "kind": each.kind.name}
        | ({} if each.default is each.empty else {"default": repr(each.default)})
        for each in inspect.signature(function).parameters.values()
    ]


def describe(value):
    if inspect.isclass(value):
        return {"kind": "exception" if issubclass(value, Exception) else "class"}
    if not callable(value):
        return {"kind": "value"}
    kind = "async function" if inspect.iscoroutinefunction(value) else "function"
    return {"kind": kind, "parameters": parameters_of(value)}


@mcp.tool
def python_names(context: mcp_box.Context) -> dict:
    names = {f"mcp_box.{name}": describe(getattr(mcp_box, name)) for name in mcp_box.__all__}
    # The only class that tool files construct with arguments of its own.
    names["mcp_box.Image"]["parameters"] = parameters_of(mcp_box.Image)
    instances = {
        "mcp": mcp,
        "mcp_box.box": mcp_box.box,
        "mcp_box.Context": context,
        "mcp_box.Image": mcp_box.Image(data=b"GIF8"),
    }
    for owner, instance in instances.items():
        for name in dir(instance):
            if not name.startswith("_"):
                names[f"{owner}.{name}"] = describe(getattr(instance, name))
    # The runner's own list, which is no part of the upload format.
    names.pop("mcp.declarations", None)
    return names
