"""Real databases behind one interface: load a frame or a file, and run a query."""

import csv
import os
import sqlite3
from datetime import datetime
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
lazy import psycopg
lazy import pymysql
lazy from pyspark.sql import SparkSession

PYTHON_TYPES = (bool, int, float, Decimal, datetime, str)


def to_python_values(column):
    """Return Python values. A float column's NaN becomes NULL, and an object column keeps its NaN."""
    values = column.tolist()
    if column.dtype != object:
        values = [None if pd.isna(value) else value for value in values]
    return [value.to_pydatetime() if isinstance(value, pd.Timestamp) else value for value in values]


class Engine:
    dialect: str
    types: tuple[str, ...]  # for each of KINDS
    quote_mark = '"'
    placeholder = "?"

    def quote_identifier(self, name):
        return self.quote_mark + name.replace(self.quote_mark, self.quote_mark * 2) + self.quote_mark

    def describe_frame(self, frame):
        """Return the column definitions and the rows of `frame`."""
        columns = [to_python_values(frame[name]) for name in frame]
        python_types = [type(next((value for value in column if value is not None), "")) for column in columns]
        definitions = [
            f"{self.quote_identifier(name)} {self.types[PYTHON_TYPES.index(python_type)]}"
            for name, python_type in zip(frame, python_types, strict=True)
        ]
        return ", ".join(definitions), [tuple(map(self.adapt_value, row)) for row in zip(*columns, strict=True)]

    def adapt_value(self, value):
        return value

    def load_frame(self, frame, table="customers"):
        definitions, rows = self.describe_frame(frame)
        cursor = self.connection.cursor()
        cursor.execute(f"DROP TABLE IF EXISTS {self.quote_identifier(table)}")
        cursor.execute(f"CREATE TABLE {self.quote_identifier(table)} ({definitions})")
        self.insert_rows(cursor, self.quote_identifier(table), rows)

    def insert_rows(self, cursor, table, rows):
        table = table.replace("%", "%%") if self.placeholder == "%s" else table
        cursor.executemany(f"INSERT INTO {table} VALUES ({', '.join([self.placeholder] * len(rows[0]))})", rows)

    def load_file(self, path, separator=None, encoding=None):
        """Load a file as `customers` in each way that the database has, and yield that way's name and the columns."""
        if separator is None:  # Parquet, which this database has no loader for
            self.load_frame(frame := pd.read_parquet(path))
            yield "typed", list(frame)
            return
        if encoding != "utf-8":
            text, path = path.read_text(encoding), path.with_suffix(".utf8")
            path.write_text(text, "utf-8")
        with path.open(encoding="utf-8") as file:
            names = next(csv.reader(file, delimiter=separator))
        for loading in self.import_delimited(path, separator, names):
            yield loading, self.list_columns()

    def load_csv(self, path, table):
        """Load a UTF-8 CSV file as `table` with the database's own loader, which may detect types."""
        with path.open(encoding="utf-8", newline="") as file:
            names = next(csv.reader(file))
        cursor, table = self.connection.cursor(), self.quote_identifier(table)
        cursor.execute(f"DROP TABLE IF EXISTS {table}")
        cursor.execute(f"CREATE TABLE {table} ({', '.join(f'{self.quote_identifier(name)} TEXT' for name in names)})")
        self.copy_csv(cursor, path, table)

    def list_columns(self):
        return list(self.run_query("SELECT * FROM customers LIMIT 0"))

    def create_table(self, names, types):
        """The names are not quoted, so PostgreSQL folds their case. MariaDB has `usage` as a keyword."""
        cursor = self.connection.cursor()
        names = [self.quote_identifier(name) if self.dialect == "mysql" else name for name in names]
        cursor.execute("DROP TABLE IF EXISTS customers")
        columns = ", ".join(f"{name} {types.get(name.strip('`').lower(), 'TEXT')}" for name in names)
        cursor.execute(f"CREATE TABLE customers ({columns})")
        return cursor

    def cast_column(self, name, type_name):
        """Give a column of the table `customers` another type."""
        cast = f"CAST({name} AS {type_name}) AS {name}"
        cursor = self.connection.cursor()
        cursor.execute(f"CREATE TABLE converted AS SELECT id, {cast} FROM customers")
        cursor.execute("DROP TABLE customers")
        cursor.execute("ALTER TABLE converted RENAME TO customers")

    def run_query(self, query):
        cursor = self.connection.cursor()
        cursor.execute(query)
        return pd.DataFrame(list(cursor.fetchall()), columns=[column[0] for column in cursor.description])

    def close(self):
        self.connection.close()


class DuckDB(Engine):
    dialect = "duckdb"
    types = ("BOOLEAN", "BIGINT", "DOUBLE", "DECIMAL(12, 2)", "TIMESTAMP", "TEXT")

    def __init__(self):
        self.connection = duckdb.connect(config={"threads": 1})

    def load_file(self, path, separator=None, encoding=None):
        if separator:
            yield from super().load_file(path, separator, encoding)
        else:
            self.connection.execute("CREATE OR REPLACE TABLE customers AS FROM read_parquet(?)", [str(path)])
            yield "own loader", self.list_columns()

    def import_delimited(self, path, separator, names):
        for loading, options in (("own loader", ""), ("text", ", all_varchar = true")):
            self.connection.execute(f"CREATE OR REPLACE TABLE customers AS FROM read_csv(?{options})", [str(path)])
            yield loading

    def load_csv(self, path, table):
        statement = f"CREATE OR REPLACE TABLE {self.quote_identifier(table)} AS FROM read_csv(?)"
        self.connection.execute(statement, [str(path)])

    def insert_rows(self, cursor, table, rows):
        cursor.register(
            "new_rows", pa.table({str(index): list(cell) for index, cell in enumerate(zip(*rows, strict=True))})
        )
        cursor.execute(f"INSERT INTO {table} SELECT * FROM new_rows")


class SQLite(Engine):
    dialect = "sqlite"
    types = ("BOOLEAN", "INTEGER", "REAL", "NUMERIC", "TEXT", "TEXT")

    def __init__(self):
        self.connection = sqlite3.connect(":memory:")

    def import_delimited(self, path, separator, names):
        """As the shell's .import does: into a new table of text, and into one with declared types."""
        with path.open(encoding="utf-8", newline="") as file:
            rows = list(csv.reader(file, delimiter=separator))[1:]
        for loading, types in (("text", {}), ("typed", {"income": "REAL", "usage": "REAL", "area": "INTEGER"})):
            self.insert_rows(self.create_table(names, types), "customers", rows)
            yield loading

    def copy_csv(self, cursor, path, table):
        with path.open(encoding="utf-8", newline="") as file:
            self.insert_rows(cursor, table, list(csv.reader(file))[1:])

    def adapt_value(self, value):
        return str(value) if isinstance(value, datetime | Decimal) else value


class PostgreSQL(Engine):
    dialect = "postgres"
    types = ("BOOLEAN", "BIGINT", "FLOAT8", "NUMERIC(12, 2)", "TIMESTAMP", "TEXT")
    placeholder = "%s"

    def __init__(self):
        self.connection = psycopg.connect(
            **get_server_settings("PONKAN_TEST_POSTGRES_PORT"),
            dbname="postgres",
            autocommit=True,
            prepare_threshold=None,  # the same statement runs on tables with different columns
            options="-c jit=off",
        )

    def copy_csv(self, cursor, path, table):
        with cursor.copy(f"COPY {table} FROM STDIN (FORMAT csv, HEADER)") as copy:
            copy.write(path.read_bytes())

    def import_delimited(self, path, separator, names):
        """A typed table is tried too; COPY refuses a file whose notation the types do not take."""
        typed = {"income": "MONEY", "joined": "DATE", "autopay": "BOOLEAN", "area": "INTEGER"}
        for loading, types in (("text", {}), ("typed", typed)):
            statement = f"COPY customers FROM STDIN (FORMAT csv, HEADER, DELIMITER '{separator}')"
            try:
                with self.create_table(names, types).copy(statement) as copy:
                    copy.write(path.read_bytes())
            except psycopg.DataError:
                assert types
                assert path.name not in ("plain.csv", "american.csv")
            else:
                yield loading


class MariaDB(Engine):
    dialect = "mysql"
    types = ("BOOLEAN", "BIGINT", "DOUBLE", "DECIMAL(12, 2)", "DATETIME(6)", "TEXT")
    quote_mark = "`"
    placeholder = "%s"

    def __init__(self):
        self.connection = pymysql.connect(
            **get_server_settings("PONKAN_TEST_MYSQL_PORT"), database="ponkan", autocommit=True, local_infile=True
        )

    def copy_csv(self, cursor, path, table):
        cursor.execute(
            f"LOAD DATA LOCAL INFILE %s INTO TABLE {table} CHARACTER SET utf8mb4 "
            "FIELDS TERMINATED BY ',' OPTIONALLY ENCLOSED BY '\"' IGNORE 1 LINES",
            (str(path),),
        )

    def import_delimited(self, path, separator, names):
        """LOAD DATA truncates values that a type cannot hold, so only a plain file is loaded into types."""
        typed = {"income": "DECIMAL(12, 2)", "usage": "DOUBLE", "joined": "DATE", "area": "INTEGER"}
        variables = ", ".join(f"@{name}" for name in names)
        assignments = ", ".join(f"{self.quote_identifier(name)} = NULLIF(@{name}, '')" for name in names)
        for loading, types in (("text", {}), ("typed", typed))[: 2 if path.name == "plain.csv" else 1]:
            self.create_table(names, types).execute(
                "LOAD DATA LOCAL INFILE %s INTO TABLE customers CHARACTER SET utf8mb4 "
                "FIELDS TERMINATED BY %s OPTIONALLY ENCLOSED BY '\"' IGNORE 1 LINES "
                + (f"({variables}) SET {assignments}" if types else ""),
                (str(path), separator),
            )
            yield loading

    def adapt_value(self, value):
        return None if isinstance(value, float) and not np.isfinite(value) else value  # it has neither NaN nor infinity


def get_server_settings(port_variable):
    assert port_variable in os.environ, "Run these tests through .ci/databases, which starts the servers."
    password = os.environ["PONKAN_TEST_PASSWORD"]
    return {"host": "127.0.0.1", "port": int(os.environ[port_variable]), "user": "ponkan", "password": password}


class Spark(Engine):
    """Rows go in through a Parquet file, as they would on a cluster."""

    dialect = "spark"
    quote_mark = "`"

    def __init__(self, directory):
        os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
        settings = {
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.driver.memory": "2g",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.sql.session.timeZone": "UTC",
            "spark.sql.shuffle.partitions": "1",
            "spark.sql.adaptive.enabled": "false",  # replanning after each join costs more than small tables do
            "spark.sql.codegen.wholeStage": "false",  # as docs/sql.md advises
            "spark.sql.warehouse.dir": str(directory / "warehouse"),
        }
        self.session = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
        self.session.sparkContext.setLogLevel("OFF")
        self.directory, self.file_count = directory, 0

    def load_frame(self, frame, table="customers"):
        self.file_count += 1
        path = str(self.directory / f"{self.file_count}.parquet")
        pq.write_table(pa.table({f"c{index}": to_python_values(frame[name]) for index, name in enumerate(frame)}), path)
        self.loaded = self.session.read.parquet(path).toDF(*frame.columns)
        self.loaded.createOrReplaceTempView(self.quote_identifier(table))

    def load_file(self, path, separator=None, encoding=None):
        if separator:
            yield from super().load_file(path, separator, encoding)
        else:
            self.session.read.parquet(str(path)).createOrReplaceTempView("customers")
            yield "own loader", self.list_columns()

    def import_delimited(self, path, separator, names):
        for loading, infer_schema in (("own loader", True), ("text", False)):
            rows = self.session.read.csv(str(path), sep=separator, header=True, inferSchema=infer_schema)
            rows.createOrReplaceTempView("customers")
            yield loading

    def load_csv(self, path, table):
        rows = self.session.read.csv(str(path), header=True, inferSchema=True, escape='"')
        rows.createOrReplaceTempView(self.quote_identifier(table))

    def cast_column(self, name, type_name):
        converted = self.loaded.selectExpr("id", f"CAST({name} AS {type_name}) AS {name}")
        converted.createOrReplaceTempView("customers")

    def run_query(self, query):
        result = self.session.sql(query)
        return pd.DataFrame(result.collect(), columns=result.columns)

    def close(self):
        self.session.stop()
