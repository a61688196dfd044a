"""Prints what SQLAlchemy, pandas and the drivers under them learn of the server."""

import asyncio
import warnings

import asyncpg
import pandas
import psycopg
import sqlalchemy
from psycopg.types import TypeInfo


def reflect(driver: str) -> None:
    print("--", driver)
    engine = sqlalchemy.create_engine(f"postgresql+{driver}://")
    inspector = sqlalchemy.inspect(engine)
    print(inspector.default_schema_name, inspector.get_schema_names())
    print(sorted(inspector.get_table_names()), inspector.get_view_names(), inspector.get_materialized_view_names())
    print(inspector.has_table("orders"), inspector.has_table("nothing"), inspector.has_table("queries", schema="chronos"))
    print(inspector.get_view_definition("big_orders"), inspector.get_sequence_names(), inspector.get_enums())
    print(inspector.get_indexes("Rates"), inspector.get_foreign_keys("Rates"), inspector.get_unique_constraints("Rates"))
    metadata = sqlalchemy.MetaData()
    metadata.reflect(engine, views=True)
    for name, table in sorted(metadata.tables.items()):
        print(name, table.comment, table.primary_key.name, table.primary_key.columns.keys())
        for column in table.columns:
            print("  ", column.name, repr(column.type), column.nullable, column.comment)
    print(pandas.read_sql('SELECT "region", "rate" FROM "Rates"', engine).to_dict("records"))
    # SQLAlchemy quotes no name that is in lower case, so it can read such tables only where names fold that way.
    with engine.connect() as connection:
        connection.exec_driver_sql("SET identifier_case = 'lower'")
        print(pandas.read_sql_table("Rates", connection, columns=["region", "rate"], schema="public").to_dict("records"))
        print(pandas.read_sql("orders", connection).to_dict("records"))
    engine.dispose()


def look_up_types() -> None:
    with psycopg.connect() as connection:
        print("--", TypeInfo.fetch(connection, "timestamptz"), TypeInfo.fetch(connection, "hstore"))


async def query_with_asyncpg() -> None:
    connection = await asyncpg.connect()
    print("--", await connection.fetchval('SELECT "tags" FROM "orders" WHERE "status" = ANY($1)', ["new"]))
    await connection.close()


warnings.simplefilter("error")
reflect("psycopg")
reflect("psycopg2")
look_up_types()
asyncio.run(query_with_asyncpg())
