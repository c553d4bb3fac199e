"""Runs cells in one namespace, as a Jupyter kernel does, and reports in E2B's events."""

import io
import json
import signal
import sys

events = sys.stdout


def send(**event):
    events.write(json.dumps(event) + "\n")
    events.flush()


class Output(io.StringIO):
    def flush(self):
        text = self.getvalue()
        self.seek(0)
        self.truncate()
        # Nothing promises that a message ends where a line does.
        for part in filter(None, (text[:7], text[7:])):
            send(type="stdout", text=part)


sys.stdout = Output()
namespace = {}
signal.signal(signal.SIGINT, signal.SIG_IGN)
for count, line in enumerate(sys.stdin, 1):
    send(type="number_of_executions", execution_count=count)
    try:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        exec(json.loads(line), namespace)
    except BaseException as error:
        send(type="error", name=type(error).__name__, value=str(error), traceback="")
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.stdout.flush()
    send(type="end_of_execution")
