"""Downloads one file from the package index, with uv's variables. It runs on the host.

The request comes on stdin, since it may hold a password.
"""

import hashlib
import json
import netrc
import os
import ssl
import sys
from base64 import b64encode
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit
from urllib.request import HTTPSHandler, ProxyHandler, Request, build_opener, getproxies

CHUNK_BYTES = 1 << 20


def download(wanted: dict[str, Any]) -> None:
    url = urlsplit(wanted["url"])
    url = url._replace(netloc=url.netloc.rpartition("@")[2])
    request = Request(url.geturl(), headers={"User-Agent": "mcp-box"})
    if login := wanted.get("login") or _netrc_login(url.hostname or ""):
        # A redirect may lead to another host.
        request.add_unredirected_header(
            "Authorization", f"Basic {b64encode(login.encode()).decode()}"
        )
    proxies = getproxies()
    if "all" in proxies:
        proxies = {"http": proxies["all"], "https": proxies["all"], **proxies}
    opener = build_opener(ProxyHandler(proxies), HTTPSHandler(context=_tls(url.netloc)))

    digest = hashlib.sha256()
    timeout = float(os.environ.get("UV_HTTP_TIMEOUT", 30))
    with opener.open(request, timeout=timeout) as response, open(wanted["path"], "wb") as file:
        while chunk := response.read(CHUNK_BYTES):
            if file.tell() + len(chunk) > wanted["maxBytes"]:
                raise ValueError("it is larger than MCP_BOX_BUILD_MEMORY")
            digest.update(chunk)
            file.write(chunk)
    if wanted.get("sha256", digest.hexdigest()).lower() != digest.hexdigest():
        raise ValueError("it does not have the hash that the index gives")


def _netrc_login(host: str) -> str | None:
    with suppress(OSError, netrc.NetrcParseError):
        path = os.environ.get("NETRC") or os.path.expanduser("~/.netrc")
        if found := netrc.netrc(path).authenticators(host):
            return f"{found[0]}:{found[2]}"
    return None


def _tls(address: str) -> ssl.SSLContext:
    context = ssl.create_default_context()
    # Python 3.13's strict checks would reject many corporate CAs that uv accepts.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if certificate := os.environ.get("SSL_CLIENT_CERT"):
        context.load_cert_chain(certificate)
    insecure = {each.split("://")[-1] for each in os.environ.get("UV_INSECURE_HOST", "").split()}
    if insecure & {"*", address, address.rpartition(":")[0]}:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    return context


if __name__ == "__main__":
    try:
        download(json.load(sys.stdin))
    except Exception as error:
        sys.exit(str(error))
