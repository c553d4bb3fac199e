# /// script
# dependencies = ["aiosmtpd", "fakeredis", "grpcio", "moto[server]"]
# ///
"""Stand-ins on loopback for the services that the tools use. Prints their ports, as JSON."""

import asyncio
import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
from aiosmtpd.handlers import Sink
from aiosmtpd.smtp import SMTP
from fakeredis import TcpFakeServer
from moto.server import ThreadedMotoServer


async def main():
    s3 = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    s3.start()
    redis = TcpFakeServer(("127.0.0.1", 0))
    threading.Thread(target=redis.serve_forever, daemon=True).start()
    methods = {"Upper": grpc.unary_unary_rpc_method_handler(lambda text, _: text.upper())}
    rpc = grpc.server(ThreadPoolExecutor(), [grpc.method_handlers_generic_handler("Text", methods)])
    rpc_port = rpc.add_insecure_port("127.0.0.1:0")
    rpc.start()
    smtp = await asyncio.get_running_loop().create_server(lambda: SMTP(Sink()), "127.0.0.1", 0)
    ports = {
        "s3": s3.get_host_and_port()[1],
        "redis": redis.server_address[1],
        "grpc": rpc_port,
        "smtp": smtp.sockets[0].getsockname()[1],
    }
    print(json.dumps(ports), flush=True)
    await asyncio.to_thread(sys.stdin.read)


asyncio.run(main())
