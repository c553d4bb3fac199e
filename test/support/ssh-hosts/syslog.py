"""Appends what is sent to /dev/log to the named file. Prints a line once it listens."""

import os
import socket
import sys

with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
    listener.bind("/dev/log")
    os.chmod("/dev/log", 0o666)
    with open(sys.argv[1], "ab", buffering=0) as log:
        print(flush=True)
        while True:
            log.write(listener.recv(65536).rstrip(b"\0\n") + b"\n")
