"""A search over a slow SQL query, on real SQLite and a real Redis."""

import json
import shlex
import shutil
import socket
import subprocess
import sys

import pytest

SHOP = '''\
import sqlite3
import uuid

SCHEMA = """
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer INTEGER, cents INTEGER);
"""
LARGE_ORDERS = """
SELECT customer, COUNT(*) FROM orders AS o
WHERE cents > (SELECT AVG(cents) FROM orders WHERE customer = o.customer)
GROUP BY customer ORDER BY customer
"""


class Shop:
    def __init__(self):
        self.name = uuid.uuid4().hex
        self.database = sqlite3.connect(":memory:")
        self.database.executescript(SCHEMA)

    def add_orders(self, orders):
        self.database.executemany("INSERT INTO orders (customer, cents) VALUES (?, ?)", orders)

    def large_orders(self):
        """For each customer, how many of their orders are above their own average."""
        return dict(self.database.execute(LARGE_ORDERS))
'''
TESTS = """
import statistics
import time

import pytest

from shop import Shop


def test_large_orders():
    shop = Shop()
    shop.add_orders([(1, 100), (1, 300), (2, 5), (2, 5)])
    assert shop.large_orders() == {1: 1}


@pytest.mark.arbor(cached=True)
def test_report(arbor):
    shop = Shop()
    shop.add_orders([(number % 12, number * 7919 % 1000) for number in range(600)])
    assert len(arbor(shop.large_orders)) == 12
    queries, latencies = [], []
    shop.database.set_trace_callback(queries.append)
    for _ in range(3):
        start = time.perf_counter()
        shop.large_orders()
        latencies.append(time.perf_counter() - start)
    arbor.record("query_count", len(queries))
    arbor.record("latency_ms", 1000 * statistics.median(latencies))
"""
HOLDOUT = """
from shop import Shop


def test_a_report_sees_the_latest_write():
    shop = Shop()
    shop.add_orders([(1, 100), (1, 300)])
    assert shop.large_orders() == {1: 1}
    shop.add_orders([(1, 350)])
    assert shop.large_orders() == {1: 2}
"""
CACHED = """\
        import json, os, socket

        if not hasattr(self, "redis"):
            address = ("127.0.0.1", int(os.environ["SHOP_REDIS_PORT"]))
            self.redis = socket.create_connection(address).makefile("rwb")
        if (cached := self.ask("GET", self.name)) is None:
            cached = json.dumps(self.database.execute(LARGE_ORDERS).fetchall())
            self.ask("SET", self.name, cached)
        return dict(json.loads(cached))

    def ask(self, *words):
        request = f"*{len(words)}\\r\\n" + "".join(f"${len(word)}\\r\\n{word}\\r\\n" for word in words)
        self.redis.write(request.encode())
        self.redis.flush()
        head = self.redis.readline()
        return self.redis.read(int(head[1:]) + 2) if head[:1] == b"$" and head[1:3] != b"-1" else None
"""
# For each node: its hypothesis, the text to replace in shop.py, and what replaces it.
STEPS = {
    "node_01": (
        "Index orders by customer.",
        "INTEGER);\n",
        "INTEGER);\nCREATE INDEX by_customer ON orders (customer, cents);\n",
    ),
    "node_02": (
        "Cache the report in Redis.",
        "        return dict(self.database.execute(LARGE_ORDERS))\n",
        CACHED,
    ),
    "node_03": (
        "Join each customer's average, in place of the correlated subquery.",
        "WHERE cents > (SELECT AVG(cents) FROM orders WHERE customer = o.customer)",
        "JOIN (SELECT customer, AVG(cents) AS mean FROM orders GROUP BY customer) USING (customer)\nWHERE cents > mean",
    ),
}
EXECUTOR = f"""
import json, os, pathlib

hypothesis, old, new = {STEPS!r}[os.environ["ARBOR_NODE"]]
source = pathlib.Path("shop.py")
source.write_text(source.read_text().replace(old, new))
pathlib.Path(os.environ["ARBOR_REPLY"]).write_text(json.dumps({{"hypothesis": hypothesis}}))
"""


def ask(port, command):
    with socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall(command + b"\r\n")
        return connection.recv(100)


@pytest.fixture
def redis_port(tmp_path):
    if not shutil.which("redis-server"):
        pytest.skip("needs redis-server")
    with socket.create_server(("127.0.0.1", 0)) as reserved:
        port = reserved.getsockname()[1]
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert any("Ready to accept connections" in line for line in server.stdout)
            yield port
        finally:
            server.kill()


def test_an_index_and_a_rewrite_win_and_a_stale_cache_is_pruned(repo, redis_port):
    repo.env["SHOP_REDIS_PORT"] = str(redis_port)
    repo.commit(
        {
            ".gitignore": "__pycache__/\n",
            "pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["."]\n[tool.pytest-arbor]\nlong_run = 0.1\n',
            "shop.py": SHOP,
            "tests/test_shop.py": TESTS,
            "validation_harness/test_writes.py": HOLDOUT,
        }
    ).init("latency_ms", "query_count")
    repo.write({"../executor.py": EXECUTOR})
    executor = shlex.join([sys.executable, str(repo.path.parent / "executor.py")])
    run = repo.cli("run", "--executor", executor, "--max-nodes", 3, "--json")
    assert run.code == 0, run.output
    index, cache, rewrite = nodes = json.loads(run.stdout)["nodes"]
    assert [(node["parent"], node["verdict"]) for node in nodes] == [
        ("root", "accepted"),
        ("node_01", "overfit"),
        ("node_01", "accepted"),
    ], run.output
    assert (cache["status"], cache["gates"]) == ("pruned", {"unit": "passed", "holdout": "failed"})
    assert int(ask(redis_port, b"DBSIZE")[1:]) > 0
    for faster in (cache, rewrite):
        assert faster["metrics"]["latency_ms"] < index["metrics"]["latency_ms"] < repo.tree["baseline"]["latency_ms"]
    assert [round(node["metrics"]["query_count"]) for node in nodes] == [3, 0, 3]
    assert "latest_write" not in run.output + json.dumps(repo.tree)

    assert repo.cli("harvest", "--commit").code == 0
    harvested = repo.git("show", "HEAD:shop.py")
    assert ("CREATE INDEX" in harvested, "AS mean" in harvested, "redis" in harvested) == (True, True, False)
    assert repo.tree["nodes"][rewrite["id"]]["status"] == "harvested"
