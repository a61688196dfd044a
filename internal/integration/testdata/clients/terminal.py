"""Types into the psql that it is given, on a terminal, and prints what that shows. SIGINT presses Ctrl-C."""
import os
import pty
import signal
import sys

PROMPT = b"shop=# "
psql, insert = sys.argv[1:]
pid, terminal = pty.fork()
if pid == 0:
    os.execv(psql, [psql, "--pset=pager=off", "--no-readline"])
signal.signal(signal.SIGINT, lambda *_: os.write(terminal, b"\x03"))


def await_prompt() -> None:
    shown = b""
    while not shown.endswith(PROMPT):
        more = os.read(terminal, 4096)
        os.write(sys.stdout.fileno(), more)
        shown += more


await_prompt()
for line in (
    "CREATE STREAM page_views (page VARCHAR, n BIGINT);",
    insert,
    "SELECT 'pulled', page, n FROM page_views;",
    """RECIPE""",
    "SELECT 'total', sum(n) FROM page_views;",
):
    os.write(terminal, line.encode() + b"\n")
    await_prompt()
os.write(terminal, b"\\q\n")
sys.exit(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
