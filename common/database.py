"""In-memory DuckDB connections that stay off the network."""

from typing import Any

import duckdb

# DuckDB would otherwise download and run an extension when a query or a path hints at one.
# Those that we use (ICU, JSON and Parquet) are built in.
_OFFLINE = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}


def connect(**settings: Any) -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config=settings | _OFFLINE)
