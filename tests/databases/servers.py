"""A database of each engine, with a URL for Ponkan and an independent connection that loads its tables."""

import atexit
import os
import socket
import sqlite3
import subprocess
import time
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
lazy import pyspark
lazy from pyspark.sql.connect.session import SparkSession

from analytics.databases.address import parse_address
from analytics.databases.engines import connect_database
from tests.export import engines

# On small tables, compiling and replanning take several times as long as the queries do.
SMALL_TABLE_TUNING = frozendict(
    {
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "spark.sql.adaptive.enabled": "false",
        "spark.sql.artifact.isolation.enabled": "false",
        "spark.sql.codegen.wholeStage": "false",
        "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    }
)


class Database:
    url: str

    def connect(self, is_writable=False):
        return connect_database(parse_address(self.url), is_writable)

    def load_frame(self, frame, table="customers"):
        """Create or replace `table`, with a column type for each of the Python types in `frame`."""
        self.loader.load_frame(frame, table)

    def execute(self, statement):
        self.loader.connection.cursor().execute(statement)

    def run_query(self, query):
        return self.loader.run_query(query)

    def close(self):
        self.loader.close()


class SQLite(Database):
    def __init__(self, directory):
        self.url, self.loader = f"sqlite:///{directory / 'crm.db'}", engines.SQLite()
        self.loader.close()
        self.loader.connection = sqlite3.connect(directory / "crm.db", isolation_level=None)
        self.execute("PRAGMA synchronous = OFF")


class DuckDB(Database):
    """Its file is open only during a call, since DuckDB lets one instance write to it."""

    def __init__(self, directory):
        self.path = directory / "crm.duckdb"
        self.url = f"duckdb:///{self.path}"

    def _call_loader(self, function):
        loader = engines.DuckDB()
        loader.close()
        with duckdb.connect(self.path) as loader.connection:
            return function(loader)

    def load_frame(self, frame, table="customers"):
        self._call_loader(lambda loader: loader.load_frame(frame, table))

    def execute(self, statement):
        self._call_loader(lambda loader: loader.connection.execute(statement))

    def run_query(self, query):
        return self._call_loader(lambda loader: loader.run_query(query))

    def close(self):
        pass


def build_server_url(scheme, port_variable, database):
    settings = engines.get_server_settings(port_variable)
    return "{scheme}://{user}:{password}@{host}:{port}/{database}".format(scheme=scheme, database=database, **settings)


class PostgreSQL(Database):
    def __init__(self, directory):
        self.url = build_server_url("postgresql", "PONKAN_TEST_POSTGRES_PORT", "postgres")
        self.loader = engines.PostgreSQL()


class MariaDB(Database):
    def __init__(self, directory):
        self.url = build_server_url("mysql", "PONKAN_TEST_MYSQL_PORT", "ponkan")
        self.loader = engines.MariaDB()


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class Spark(Database):
    """A Spark Connect server on loopback, in a process of its own."""

    def __init__(self, directory, memory="2g", thread_count=1, tuning=SMALL_TABLE_TUNING):
        self.directory, self.file_count, port = directory, 0, find_free_port()
        settings = {
            "spark.connect.grpc.binding.address": "127.0.0.1",
            "spark.connect.grpc.binding.port": port,
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.sql.shuffle.partitions": thread_count,
            "spark.sql.warehouse.dir": directory / "warehouse",
            "spark.log.level": "WARN",
            **tuning,
        }
        home = Path(pyspark.__file__).parent
        command = [home / "bin/spark-submit", "--class", "org.apache.spark.sql.connect.service.SparkConnectServer"]
        command += ["--master", f"local[{thread_count}]", "--driver-memory", memory]
        command += [argument for name, value in settings.items() for argument in ("--conf", f"{name}={value}")]
        environment = os.environ | {"SPARK_HOME": str(home), "SPARK_LOCAL_IP": "127.0.0.1"}
        with (directory / "spark.log").open("w") as log:
            self.process = subprocess.Popen(command, cwd=directory, env=environment, stdout=log, stderr=log)
        atexit.register(self.process.kill)
        while True:
            assert self.process.poll() is None, (directory / "spark.log").read_text()
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.2)
        self.url = f"sc://127.0.0.1:{port}"
        self.session = SparkSession(self.url)
        self.session.conf.set("spark.sql.session.timeZone", "UTC")

    def load_frame(self, frame, table="customers"):
        self.file_count += 1
        path = str(self.directory / f"{self.file_count}.parquet")
        pq.write_table(pa.table({name: engines.to_python_values(frame[name]) for name in frame}), path)
        self.execute(f"DROP TABLE IF EXISTS `{table}`")
        self.execute(f"CREATE TABLE `{table}` USING parquet LOCATION '{path}'")

    def execute(self, statement):
        self.session.sql(statement)

    def run_query(self, query):
        return self.session.sql(query).toArrow().to_pandas()

    def close(self):
        self.session.stop()
        self.process.kill()
        self.process.wait()
