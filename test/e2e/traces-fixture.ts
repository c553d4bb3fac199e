import { python } from './tool-fixture';

/** Tools that report the trace context from several places. `X_` stands for the upload's name. */
const READERS = python`
import asyncio, multiprocessing, os, queue, threading
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from mcp_box import box

AT_IMPORT = box.trace_context
pool = ThreadPoolExecutor(2)
arrived = []

def seen():
    return ",".join(box.trace_context.values())

@mcp.tool()
def X_sync() -> list[str]:
    assert AT_IMPORT == {}
    return [seen(), pool.submit(seen).result()]

@mcp.tool()
async def X_together(calls: int) -> list[str]:
    first = seen()
    arrived.append(first)
    while len(arrived) % calls:
        await asyncio.sleep(0.01)
    return [first, seen(), await asyncio.to_thread(seen)]

def serve(asked, answers):
    while asked.get():
        answers.put(seen())

@cache
def lasting(kind):
    fork = multiprocessing.get_context("fork")
    start, Queue = (fork.Process, fork.SimpleQueue) if kind == "process" else (threading.Thread, queue.Queue)
    queues = Queue(), Queue()
    start(target=serve, args=queues, daemon=True).start()
    return queues

@mcp.tool()
def X_lasting(kind: str) -> list[str]:
    asked, answers = lasting(kind)
    asked.put(True)
    return [str(os.getpid()), answers.get()]

@mcp.tool()
def X_fail(text: str) -> str:
    print(text)
    raise ValueError(text)

@mcp.tool()
def X_nested(tool: str, arguments: dict) -> str:
    return str(box.call(tool, **arguments))
`;

export const readers = (name: string, header = '') => header + READERS.replaceAll('X_', `${name}_`);
