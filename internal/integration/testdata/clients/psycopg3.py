import datetime
import decimal
import uuid

import psycopg
from psycopg.types.json import Jsonb


def follow(conn: psycopg.Connection) -> None:
    RECIPE


def round_trip(conn: psycopg.Connection) -> None:
    values = (
        True, 7, 2**40, 1.5, decimal.Decimal("-12.34"), "é", b"\x00\xff", datetime.date(2026, 1, 2), datetime.time(3, 4, 5, 6),
        datetime.datetime(2026, 1, 2, 3, 4, 5, 6, datetime.timezone.utc), datetime.timedelta(days=1, seconds=2), [1, None],
    )
    for marker, binary in (("%t", False), ("%b", True)):
        row = conn.execute("SELECT " + ", ".join([marker] * len(values)), values, binary=binary).fetchone()
        assert row == values, row
        key = uuid.UUID(int=5)
        row = conn.execute(f"SELECT {marker}, {marker}::varchar", (key, Jsonb([1])), binary=binary).fetchone()
        assert row == (str(key), "[1]"), row


def pipeline(conn: psycopg.Connection) -> None:
    conn.execute("CREATE STREAM numbers (n INTEGER)")
    conn.cursor().executemany("INSERT INTO numbers VALUES (%s)", [(n,) for n in range(100)])
    try:
        with conn.pipeline():
            conn.execute("INSERT INTO numbers VALUES (%s)", (1000,))
            conn.execute("INSERT INTO numbers VALUES (%s)", (2**40,))
    except psycopg.DataError:
        conn.rollback()
    with conn.cursor().copy("COPY numbers FROM STDIN") as copy:
        copy.write_row((50,))
    conn.commit()
    with conn.cursor("named") as named:
        assert named.execute("SELECT sum(n) FROM numbers").fetchall() == [(50,)]


with psycopg.connect() as conn:
    conn.execute("CREATE STREAM page_views (page VARCHAR, n BIGINT)")
    conn.execute("INSERT INTO page_views VALUES (%s, %s)", ("home", 1))
    conn.commit()
    print("pulled", *conn.execute("SELECT page, n FROM page_views").fetchone())
    try:
        follow(conn)
    except KeyboardInterrupt:
        conn.rollback()
        print("canceling statement")
    round_trip(conn)
    pipeline(conn)
    print("total", *conn.execute("SELECT sum(n) FROM page_views").fetchone())
