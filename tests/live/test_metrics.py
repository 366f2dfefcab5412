"""/metrics, as Prometheus reads it."""
import json
import socket
import subprocess
import urllib.error
import urllib.parse
import urllib.request

import pytest

from harness import ROOT, Cli, wait_until
from unattended import configure, free_port

RULES = ROOT / "systemd/gcdumpd.rules.yml"


def get(port, path="/metrics"):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"http://127.0.0.1:{port}{path}", timeout=60) as reply:
        return reply.read().decode()


def serve(cli, keys=""):
    port = free_port()
    configure(cli, f"[metrics]\nlisten = {port}\n{keys}")
    return port


def samples(port):
    lines = [line.rsplit(" ", 1) for line in get(port).splitlines() if not line.startswith("#")]
    return {series: float(value) for series, value in lines}


def test_the_endpoint_is_opt_in_and_follows_a_reload(cli):
    assert "metrics" not in cli.json("status")
    port = serve(cli, "[rule r]\nname = no-such-app\nevery = 1h\n")
    assert cli.json("status")["metrics"] == f"http://127.0.0.1:{port}/metrics"
    assert samples(port)['gcdumpd_rule_processes{rule="r"}'] == 0
    with pytest.raises(urllib.error.HTTPError, match="404"):
        get(port, "/other")
    configure(cli, "[metrics]\nlisen = 1\n")
    assert samples(port)["gcdumpd_config_valid"] == 0
    configure(cli, "")
    assert "metrics" not in cli.json("status")


def test_scrapers_that_hang_up_or_talk_nonsense_do_no_harm(cli):
    port = serve(cli)
    daemon = cli.daemon_pid()
    for request in [b"GET /metrics HTTP/1.1\r\n\r\n", b"HEAD /metrics HTTP/1.0\r\n\r\n", b"\xff\r\n", b"GET /me"] * 20:
        with socket.create_connection(("127.0.0.1", port)) as connection:
            connection.sendall(request)
    assert samples(port)["gcdumpd_store_snapshots"] == 0 and cli.daemon_pid() == daemon


def test_a_port_in_use_is_named_and_a_reload_keeps_the_old_one(cli):
    port = serve(cli)
    with socket.create_server(("127.0.0.1", 0)) as other:
        taken = other.getsockname()[1]
        configure(cli, f"[metrics]\nlisten = {taken}\n")
        assert "gcdumpd_store_bytes" in samples(port)
        cli.run("shutdown")
        assert f"cannot serve metrics on 127.0.0.1:{taken}: Address already in use" in cli.error("status")


def test_figures_match_the_store_and_cardinality_is_bounded(cli, start_app):
    port = serve(cli, "apps = 1\ntypes = 3\n")
    app = start_app()
    snapshots = [cli.json("collect", start_app(name="LeakApp").pid), cli.json("collect", app.pid)]
    cli.run("collect", app.pid, "--max-pause", 0, code=3)
    found = samples(port)

    def values(family):
        return [value for series, value in found.items() if series.partition("{")[0] == "gcdumpd_" + family]

    assert (values("heap_bytes"), values("heap_objects")) == ([snapshots[1]["bytes"]], [snapshots[1]["objects"]])
    assert values("type_bytes") == [row["bytes"] for row in cli.json("report", 2, "--top", 3)["types"]]
    assert (values("apps_omitted"), values("collections_total")) == ([1], [2, 0, 1])
    assert values("pause_seconds_total") == [pytest.approx(sum(one["pause_ms"] for one in snapshots) / 1000, 0.01)]


def test_prometheus_scrapes_two_daemons(cli, start_app, tmp_path):
    leaking, steady = start_app(name="LeakApp"), start_app()
    steady.say("hostilename")
    with Cli(tmp_path / "second") as second:
        ports = [serve(cli), serve(second, "types = 1000\n")]
        web_port = free_port()
        (tmp_path / "prometheus.yml").write_text(json.dumps({
            "global": {"scrape_interval": "1s"}, "rule_files": [str(RULES)],
            "scrape_configs": [{"job_name": "gcdumpd",
                                "static_configs": [{"targets": [f"127.0.0.1:{port}" for port in ports]}]}]}))
        prometheus = subprocess.Popen(["prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data",
                                       f"--web.listen-address=127.0.0.1:{web_port}", "--log.level=error"], cwd=tmp_path)

        def query(expression):
            try:
                reply = get(web_port, "/api/v1/query?" + urllib.parse.urlencode({"query": expression}))
            except OSError:
                return []
            return json.loads(reply)["data"]["result"]

        try:
            second.run("collect", steady.pid)
            for _ in range(5):
                leaking.say("collection", 4000)
                cli.run("collect", leaking.pid)
            suspect = cli.json("leaks")["suspects"][0]
            wait_until(lambda: query("gcdumpd_store_snapshots == 5") and len(query("gcdumpd_heap_bytes")) == 2)
            [rate] = wait_until(lambda: [
                row for row in query("gcdumpd_leak_bytes_per_second * 3600")
                if float(row["value"][1]) == pytest.approx(suspect["bytes_per_hour"])])
            assert (rate["metric"]["app"], rate["metric"]["holder"]) == ("LeakApp", suspect["holder"])
            assert "Evil\\x1b" in query('gcdumpd_type_objects{type=~"Evil.*"}')[0]["metric"]["type"]
        finally:
            prometheus.kill()
            prometheus.wait()
        for port in ports:
            subprocess.run(["promtool", "check", "metrics"], input=get(port), text=True, check=True)


def test_each_alert_fires_on_its_cause_and_not_without(tmp_path):
    """A case is the series that differ from a healthy daemon's."""
    app = 'app="A"'
    healthy = {
        f"gcdumpd_snapshot_timestamp_seconds{{{app}}}": "3600+0x200",
        f'gcdumpd_leak_bytes_per_second{{{app},holder="H"}}': "1+0x200",
        f"gcdumpd_leak_time_to_limit_seconds{{{app}}}": "900000+0x200",
        'gcdumpd_rule_failing_processes{rule="r"}': "0+0x200", 'gcdumpd_collections_total{outcome="failed"}': "0+0x200",
        "gcdumpd_pause_seconds_total": "0+0.3x200", "gcdumpd_store_bytes": "9+0x200",
        "gcdumpd_store_limit_bytes": "10+0x200", "gcdumpd_config_valid": "1+0x200"}
    cases = {
        None: {},
        "DotnetManagedLeak": {f'gcdumpd_leak_bytes_per_second{{{app},holder="H"}}': "9000+0x200"},
        "DotnetNativeGrowth": {f'gcdumpd_leak_verdict{{{app},verdict="native"}}': "1+0x200"},
        "DotnetLeakNearsLimit": {f"gcdumpd_leak_time_to_limit_seconds{{{app}}}": "9000+0x200"},
        "GcdumpdRuleFailing": {'gcdumpd_rule_failing_processes{rule="r"}': "1+0x200"},
        "GcdumpdCollectionsFailing": {'gcdumpd_collections_total{outcome="failed"}': "0+1x200"},
        "GcdumpdPausesOften": {"gcdumpd_pause_seconds_total": "0+3x200"},
        "GcdumpdStoreFull": {"gcdumpd_store_bytes": "11+0x200"},
        "GcdumpdConfigRejected": {"gcdumpd_config_valid": "0+0x200"}}
    assert RULES.read_text().count("- alert:") == len(cases) - 1
    tests = [{"interval": "1m",
              "input_series": [{"series": name, "values": values} for name, values in {**healthy, **changes}.items()],
              "promql_expr_test": [{"expr": 'count by (alertname) (ALERTS{alertstate="firing"})', "eval_time": "2h",
                                    "exp_samples": [{"labels": f'{{alertname="{alert}"}}', "value": 1}] * bool(alert)}]}
             for alert, changes in cases.items()]
    (tmp_path / "tests.yml").write_text(json.dumps({"rule_files": [str(RULES)], "tests": tests}))
    subprocess.run(["promtool", "test", "rules", tmp_path / "tests.yml"], check=True)
