"""Types the starts of statements into psql, presses Tab, and prints the word that it completes."""

import os
import pty
import re
import sys

PROMPT = "ready> "
# What to type, and how the completed word must end.
CASES: list[tuple[str, str]] = [
    ("SELECT * FROM order_s", " "),
    ("SELECT * FROM big", " "),
    ('SELECT * FROM "Ra', '"'),
    ("SELECT * FROM chronos.wat", " "),
    ("SELECT * FROM pg_names", " "),
    ("SELECT * FROM order_stats WHERE wind", " "),
    ("\\d big", " "),
    ("\\df url_extract_ho", " "),
    ("\\du rea", " "),
    ("\\dn chr", " "),
    ("SHOW identifier_c", " "),
]


def read_until(terminal: int, pattern: str) -> str:
    seen = ""
    while not (match := re.search(pattern, seen)):
        seen += os.read(terminal, 4096).decode()
    return match.group()


def main(psql: str) -> None:
    pid, terminal = pty.fork()
    if pid == 0:
        os.execve(psql, [psql, f"--set=PROMPT1={PROMPT}"], os.environ | {"TERM": "dumb"})
    read_until(terminal, PROMPT)
    for typed, ending in CASES:
        os.write(terminal, f"{typed}\t".encode())
        # A bell is how psql says that it found nothing.
        print(read_until(terminal, rf"{re.escape(typed)}\w*[{ending}\a]").rstrip(" "))
        os.write(terminal, b"\x15\n")
        read_until(terminal, rf"\n.*{PROMPT}")
    os.write(terminal, b"\\q\n")
    os.waitpid(pid, 0)


main(sys.argv[1])
