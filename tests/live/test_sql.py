"""`sql`, against answers that the other commands, the plain sqlite3 shell and arithmetic give."""
import json
import os
import re
import sqlite3
import subprocess

import pytest

from harness import ROOT, App, Cli, app_command, dotnet_host

ENDLESS = "WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM n) "
VIEWS = ["snapshots", "types", "holders", "collections"]
TABLES = [*VIEWS, "objects", "refs", "roots"]


@pytest.fixture(scope="module")
def cli(tmp_path_factory):
    """Snapshots of 1,000 and 3,000 orders, and a recording of collections."""
    if not dotnet_host():
        pytest.skip("needs .NET 10")
    with Cli(tmp_path_factory.mktemp("sql") / "store") as client, App(app_command()) as app:
        app.say("weak", 3)
        for orders in [1000, 2000]:
            app.say("orders", orders)
            client.run("collect", app.pid)
        app.say("churn", 1)
        while not client.json("gc", app.pid, "--duration", "300ms")["collections"]:
            pass
        app.process.kill()
        yield client


def rows(cli, query, *words):
    return [tuple(row.values()) for row in cli.json("sql", query, *words)]


def test_the_views_agree_with_the_commands(cli):
    assert rows(cli, "SELECT id, time, objects, refs, bytes FROM snapshots") == [
        tuple(row[key] for key in ["id", "time", "objects", "references", "bytes"]) for row in cli.json("list")]
    assert rows(cli, "SELECT b.count - a.count FROM types a JOIN types b USING (name)"
                     " WHERE a.snapshot = 1 AND b.snapshot = 2 AND name = 'Shop.Line'") == [(6000,)]
    assert rows(cli, "SELECT name, retained_bytes FROM holders WHERE parent IS NULL ORDER BY id", 2) == [
        (row["name"], row["retained_bytes"]) for row in cli.json("holders")["holders"]]


def test_the_views_are_the_same_in_the_plain_shell(cli):
    for view in VIEWS:
        query = f"SELECT * FROM {view} ORDER BY 1, 2, 3, 4"
        ours = cli.json("sql", query)
        plain = json.loads(subprocess.check_output(["sqlite3", "-readonly", "-json", cli.store / "store.db", query]))
        assert ours and len(ours) == len(plain) and all(a == pytest.approx(b) for a, b in zip(ours, plain))


def test_the_graph_adds_up(cli):
    for snapshot in [1, 2]:
        assert (rows(cli, "SELECT type_id, type, count(*), sum(size) FROM objects GROUP BY 1 ORDER BY 1", snapshot)
                == rows(cli, "SELECT type_id, name, count, bytes FROM types ORDER BY 1", snapshot))
    assert rows(cli, "SELECT r.field, count(*) FROM objects t JOIN refs r ON r.target = t.id JOIN objects s"
                     " ON s.id = r.source WHERE t.type = 'Shop.Customer' AND s.type = 'Shop.Order'") == [
        ("Customer", 3000)]
    assert rows(cli, "SELECT count(*) FROM refs JOIN objects ON id = target WHERE field = '(weak table)'"
                     " AND type = 'Value'") == [(3,)]


def test_lookups_give_what_ordinary_tables_would(cli):
    plain = sqlite3.connect(":memory:")
    for table in ["types", "holders", "objects", "refs", "roots"]:
        content = cli.json("sql", f"SELECT * FROM {table}")
        kinds = {name: "TEXT" if any(isinstance(row[name], str) for row in content) else "INTEGER"
                 for name in content[0]}
        plain.execute(f"CREATE TABLE {table} ({', '.join(f'{name} {kind}' for name, kind in kinds.items())})")
        plain.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(kinds))})",
                          [tuple(row.values()) for row in content])
    source, target, _ = plain.execute("SELECT source, target, count(*) AS n FROM refs GROUP BY 1, 2"
                                      " ORDER BY n DESC").fetchone()
    address, = plain.execute("SELECT address FROM objects WHERE id = 77").fetchone()
    for tail in [
        "types WHERE snapshot = '2'", "types WHERE snapshot = 2.0", "types WHERE snapshot = 1.5",
        "types WHERE snapshot IN (2, 7, NULL) AND count = '3000'", "types WHERE name = 'shop.line' COLLATE NOCASE",
        "types WHERE name = 'Shop.Line' OR count = 1", "types WHERE retained_bytes = NULL", "types WHERE module = 0",
        "holders a LEFT JOIN holders b ON b.snapshot = a.snapshot AND b.parent = a.id WHERE b.id IS NULL",
        "objects WHERE id IN (-1, 0, '5', 6.0, 6.5, 4294967296, 'x')", f"objects WHERE address = {address}",
        "objects WHERE type = 'Shop.Order' OR type_id = 0", "objects WHERE type = NULL", "objects WHERE id > 20000",
        f"refs WHERE source = {source} OR target = {target}", "refs WHERE target = -1 OR source = 99999999",
        "objects JOIN refs ON target = id", "objects JOIN refs ON source = id", "objects JOIN roots ON object = id",
        "objects JOIN types USING (type_id) WHERE snapshot = 2 AND name LIKE 'Shop.%'",
    ]:
        query = f"SELECT count(*) FROM {tail}"
        assert rows(cli, query) == plain.execute(query).fetchall(), tail


@pytest.mark.parametrize("query", [
    "DELETE FROM types", "CREATE TABLE t (x)", "CREATE TEMP VIEW v AS SELECT 1", "ATTACH 'FILE' AS other",
    "VACUUM INTO 'FILE'", "PRAGMA database_list", "SELECT * FROM pragma_database_list", "BEGIN", "EXPLAIN SELECT 1",
    "EXPLAIN QUERY PLAN SELECT * FROM types", "SELECT load_extension('FILE')", "SELECT fts3_tokenizer('simple')",
])
def test_only_reading_is_allowed(cli, tmp_path, query):
    message = cli.error("sql", query.replace("FILE", str(tmp_path / "file")))
    assert "only SELECT" in message or "not authorized" in message
    assert not os.listdir(tmp_path)


def test_mistakes_and_limits_are_named(cli):
    assert "no such table: chunk" in cli.error("sql", "SELECT * FROM chunk")
    assert "no such column: nmae" in cli.error("sql", 'SELECT "nmae" FROM types')
    assert "one statement" in cli.error("sql", "SELECT 1; DELETE FROM types", code=2)
    assert "--timeout" in cli.error("sql", ENDLESS + "SELECT count(*) FROM n", "--timeout", "200ms")
    assert "add a LIMIT" in cli.error("sql", ENDLESS + "SELECT hex(zeroblob(500000)) FROM n", "--json")
    assert rows(cli, "SELECT 1;  -- and the daemon still answers") == [(1,)]


def test_the_output(cli):
    query = "\ufeff-- from an editor\r\nSELECT 1 AS a, 'x' || char(27) AS a,\r\n x'00ff' AS b, NULL AS c, 0.5 AS d;\r\n"
    assert cli.json("sql", "-", input=query) == [{"a": 1, "a:2": "x\\x1b", "b": "00ff", "c": None, "d": 0.5}]
    lines = cli.run("sql", ENDLESS + "SELECT x FROM n LIMIT 150").stdout.splitlines()
    assert lines[100].strip() == "100" and lines[101].startswith("50 more rows")
    assert str(cli.store) in cli.run("sql", "SELECT 1 WHERE 0").stdout


def test_the_help_and_the_manual_list_every_column_and_the_examples_run(cli):
    manual, help_text = (ROOT / "docs/sql.md").read_text(), cli.run("sql", "--help").stdout
    for table in TABLES:
        columns = list(cli.json("sql", f"SELECT * FROM {table} LIMIT 1")[0])
        assert f"{table} {', '.join(columns)}" in " ".join(help_text.split())
        assert not [column for column in columns if f"`{column}`" not in manual]
    examples = re.findall(r"```sql\n(.*?)```", manual, re.S)
    assert examples and all(cli.json("sql", "-", input=example) for example in examples)
