import type { Package } from '../support/package-index';

/** A stdio server with no library, so that it installs and starts at once. */
const SERVER = `
import json, os, queue, sys, threading, time

PROCESS = os.urandom(8).hex()
lock, answers, cancelled, gate = threading.Lock(), {}, [], threading.Event()
tools = "about work ask hold release die freeze emit".split()
started = []

def write(text):
    with lock:
        sys.stdout.write(text)
        sys.stdout.flush()

def send(**message):
    write(json.dumps({"jsonrpc": "2.0", **message}) + "\\n")

def request(method, params):
    id = os.urandom(4).hex()
    answers[id] = queue.Queue()
    send(id=id, method=method, params=params)
    return answers[id].get()

def log(text):
    send(method="notifications/message", params={"level": "info", "data": text})

def call(id, params):
    name, args = params["name"], params.get("arguments", {})
    value = None
    if name not in tools:
        return send(id=id, error={"code": -32602, "message": "No such tool"})
    if name == "about":
        value = {"process": PROCESS, "version": VERSION, "args": sys.argv[1:], "cwd": os.getcwd(),
                 "cancelled": len(cancelled), "held": len(started),
                 "traceparent": params.get("_meta", {}).get("traceparent")}
    if name == "work":
        write('Working\\n{"level": 30, "method": "GET", "id": 1}\\n...')
        send(method="notifications/progress", params={**params["_meta"], "progress": 1})
        log("half way")
        print("to stderr", file=sys.stderr)
    if name == "ask":
        answer = request(args["method"], args.get("params", {}))
        value = answer.get("result") or answer["error"]
    if name == "hold":
        started.append(id)
        gate.wait()
    if name == "release":
        gate.set()
        gate.clear()
    if name == "die":
        print("last words", file=sys.stderr, flush=True)
        os._exit(3)
    if name == "emit":
        return write(args["line"].replace("ID", str(id)).replace("BIG", "x" * 200_000) + "\\n")
    send(id=id, result={"content": [{"type": "text", "text": json.dumps(value)}]})

def declare_late():
    tools.append("late")
    send(method="notifications/tools/list_changed")

def result_of(method, params):
    return {
        "initialize": {
            "protocolVersion": "2024-11-05",
            "capabilities": {"tools": {"listChanged": "--late" in sys.argv}, "resources": {}, "prompts": {}},
            "serverInfo": {"name": "demo", "version": "1"},
        },
        "ping": {},
        "tools/list": {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in tools]},
        "resources/list": {"resources": [{"name": "note", "uri": "demo://note"}]},
        "resources/read": {"contents": [{"uri": "demo://note", "text": "A note"}]},
        "prompts/list": {"prompts": [{"name": "greet", "arguments": [{"name": "who"}]}]},
        "prompts/get": {"messages": [{"role": "user", "content": {"type": "text", "text": "Hello"}}]},
        "completion/complete": {"completion": {"values": ["Ada"]}},
    }.get(method)

def main():
    write("Demo server is starting\\n")
    if "--needs-key" in sys.argv:
        sys.exit(f"Set DEMO_KEY, not {os.environ['TOKEN']}")
    for line in sys.stdin:
        message = json.loads(line)
        id, method, params = message.get("id"), message.get("method"), message.get("params", {})
        if method is None:
            answers[id].put(message)
        elif method == "notifications/cancelled":
            cancelled.append(params["requestId"])
        elif id is None:
            if "--late" in sys.argv:
                threading.Timer(0.1, declare_late).start()
        elif method == "tools/call" and params["name"] == "freeze":
            time.sleep(600)
        elif method == "tools/call":
            threading.Thread(target=call, args=(id, params), daemon=True).start()
        elif (result := result_of(method, params)) is None:
            send(id=id, error={"code": -32601, "message": "Method not found"})
        else:
            send(id=id, result=result)
`;

/** Speaks only 2026-07-28, where a question is a result. */
const MODERN = `
import json, sys

QUESTION = {"method": "elicitation/create",
            "params": {"message": "Who?", "requestedSchema": {"type": "object", "properties": {}}}}

for line in sys.stdin:
    message = json.loads(line)
    params = message.get("params", {})
    if "io.modelcontextprotocol/protocolVersion" not in params.get("_meta", {}):
        reply = {"error": {"code": -32022, "message": "No", "data": {"supported": ["2026-07-28"]}}}
    elif message["method"] == "server/discover":
        reply = {"result": {"capabilities": {"tools": {}}}}
    elif message["method"] == "tools/list":
        reply = {"result": {"tools": [{"name": "modern", "inputSchema": {"type": "object"}}]}}
    elif params.get("requestState") == "asked":
        reply = {"result": {"content": [{"type": "text", "text": json.dumps(params["inputResponses"])}]}}
    else:
        reply = {"result": {"resultType": "input_required", "requestState": "asked", "inputRequests": {"who": QUESTION}}}
    print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)
`;

export function demoPackage(version: string, name = 'box_test_demo', before = ''): Package {
  return {
    name,
    version,
    files: {
      'demo/__init__.py': `${before}\nVERSION = "${version}"\n${SERVER}`,
      'demo/modern.py': MODERN,
      [`${name}-${version}.dist-info/entry_points.txt`]:
        '[console_scripts]\nserve-demo = demo:main\n',
    },
  };
}
