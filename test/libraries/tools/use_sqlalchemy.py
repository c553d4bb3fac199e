# /// script
# dependencies = ["sqlalchemy", "psycopg[binary]"]
# ///
from sqlalchemy import Column, Integer, MetaData, Table, create_engine, func, make_url, select

from mcp_box import mcp


@mcp.tool
def use_sqlalchemy(database: str):
    orders = Table("orders", MetaData(), Column("total", Integer), prefixes=["TEMPORARY"])
    url = make_url(database).set(drivername="postgresql+psycopg")
    with create_engine(url).begin() as connection:
        orders.create(connection)
        connection.execute(orders.insert(), [{"total": n} for n in range(10)])
        return connection.scalar(select(func.sum(orders.c.total)))
