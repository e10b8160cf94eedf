"""The metrics page, and the alert rules and dashboard on a real Prometheus."""

import json
import math
import re
import shutil
import socket
import subprocess
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import get_args
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import pytest

from inspector.protocol.messages import Alarm, AlarmName, Defect, Fault, Status, Verdict
from inspector.runtime.errors import InputError, LineError
from inspector.service.monitoring.metrics import MOST_KINDS, Metrics
from tests.support.helpers import COMMAND, until
from tests.support.needs import need
from tests.support.paths import ROOT

CONFIG = ROOT / "deploy/prometheus/prometheus.yml"
RULES = CONFIG.with_name("panel-inspector.rules.yml")
RULE_TESTS = CONFIG.with_name("rules.test.yml")
DASHBOARD = json.loads((ROOT / "deploy/grafana/panel-inspector.json").read_text())


def promtool(*arguments, page=None):
    need(shutil.which("promtool"), "run tools/peers-setup")
    done = subprocess.run(["promtool", *arguments], input=page, capture_output=True, text=True)
    return "" if done.returncode == 0 else f"failed: {done.stdout}{done.stderr}"


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return f"127.0.0.1:{server.getsockname()[1]}"


def get(address, path="metrics"):
    with suppress(OSError):
        return build_opener(ProxyHandler({})).open(f"http://{address}/{path}").read().decode()
    return ""


def verdict(**fields):
    return Verdict.model_construct(latency_ms=250, **fields)


def test_verdicts_are_counted_from_zero_under_bounded_labels():
    metrics = Metrics("")
    value = metrics.registry.get_sample_value
    assert all(value("inspector_board_faults_total", {"fault": each}) == 0 for each in Fault)
    defects = [Defect.model_construct(kind=f"kind {number}") for number in range(500)]
    metrics.verdict(verdict(grade="C", defects=defects), {"score": 0.2}, 1500)
    metrics.verdict(verdict(fault=Fault.DEADLINE), {}, -300)
    assert value("inspector_boards_total", {"verdict": "reject", "grade": "C"}) == 1
    assert value("inspector_board_faults_total", {"fault": "deadline"}) == 1
    assert value("inspector_stage_seconds_sum", {"stage": "score"}) == 0.2
    assert value("inspector_latency_seconds_sum") == 0.5
    assert value("inspector_gate_margin_meters_sum") == 1.5
    assert value("inspector_gate_margin_meters_bucket", {"le": "0.25"}) == 1
    (kinds,) = (each for each in metrics.registry.collect() if each.name == "inspector_defects")
    assert (len(kinds.samples), sum(each.value for each in kinds.samples)) == (MOST_KINDS, 500)


def test_alarms_follow_the_status():
    metrics = Metrics("")
    value = metrics.registry.get_sample_value
    line = {"ready": True, "fault": None, "mode": "live", "recipe": "oak", "simulated": False}
    for alarms in [Alarm.model_construct(name="press", face="bottom")], []:
        metrics.status(Status.model_construct(cameras=(), alarms=alarms, **line))
        assert value("inspector_alarm", {"alarm": "press"}) == len(alarms)
        assert value("inspector_alarm", {"alarm": "lens"}) == 0
        assert (value("inspector_face_alarm", {"alarm": "press", "face": "bottom"}) or 0) == len(
            alarms
        )


def test_an_unusable_address_is_refused_with_a_remedy():
    with pytest.raises(InputError, match="Write HOST:PORT"):
        Metrics("127.0.0.1:99999")
    address = free_address()
    with closing(Metrics(address)), pytest.raises(LineError, match=r"in use.*metrics\.address"):
        Metrics(address)


def test_a_silent_scraper_holds_up_neither_counting_nor_other_scrapers():
    address = free_address()
    port = address.partition(":")[2]
    with closing(Metrics(port)) as metrics, socket.create_connection(("127.0.0.1", port)):
        metrics.verdict(verdict(), {}, 0)
        assert "inspector_latency_seconds_count 1" in get(address)
    assert not get(address)


def test_promtool_passes_the_configuration_and_the_rules_tests():
    assert not promtool("check", "config", CONFIG)
    assert not promtool("test", "rules", RULE_TESTS)


def test_every_alarm_has_an_alert_and_every_alert_a_test_and_a_runbook_entry():
    rules = RULES.read_text()
    alerts = re.findall(r"- alert: (\w+)", rules)
    assert re.findall(r"^### (\w+)", (ROOT / "docs/runbook.md").read_text(), re.M) == alerts
    assert re.findall(r"runbook\.md#(\w+)", rules) == [alert.lower() for alert in alerts]
    assert set(re.findall(r"alertname: (\w+)", RULE_TESTS.read_text())) == set(alerts)
    assert set(re.findall(r'alarm="(\w+)"', rules)) == set(get_args(AlarmName))


@contextmanager
def running(command, folder):
    with subprocess.Popen(command, cwd=folder) as process:
        try:
            yield process
        finally:
            process.terminate()


def test_a_real_prometheus_answers_every_dashboard_query_from_the_demo(tmp_path):
    need(shutil.which("prometheus"), "run tools/peers-setup")
    line, server = free_address(), free_address()
    shutil.copy(RULES, tmp_path)
    config = CONFIG.read_text().replace("127.0.0.1:9464", line).replace(": 5s", ": 1s")
    (tmp_path / "prometheus.yml").write_text(config)

    def api(path, **parameters):
        return json.loads(get(server, f"api/v1/{path}?{urlencode(parameters)}") or "{}").get("data")

    def has_data(query):
        filled = re.sub(r"\$__(rate_interval|range)", "1m", query).replace("$line", "line1")
        series = (api("query", query=filled) or {}).get("result")
        return series and all(math.isfinite(float(each["value"][1])) for each in series)

    queries = [target["expr"] for panel in DASHBOARD["panels"] for target in panel["targets"]]
    demo = ["demo", "--metrics", line, "--plc", "modbus", "--both-faces", "--boards", "200"]
    # Debian's build defaults to the system's own configuration and data.
    options = "--config.file=prometheus.yml", "--storage.tsdb.path=data"
    prometheus = ["prometheus", *options, f"--web.listen-address={server}"]
    with ExitStack() as stack:
        stack.enter_context(running(prometheus, tmp_path))
        process = stack.enter_context(running([*COMMAND, *demo], tmp_path))
        with suppress(AssertionError):  # the assertion below names what is missing
            until(lambda: process.poll() is not None or all(map(has_data, queries)), 60)
        assert [query for query in queries if not has_data(query)] == []
        until(lambda: has_data("inspector_plc_connected == 1"))
        assert has_data('inspector_camera_frames_total{face="bottom"} > 0')
        assert has_data("inspector_camera_brightness > 0")
        (variable,) = DASHBOARD["templating"]["list"]
        match, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
        assert api(f"label/{label}/values", **{"match[]": match}) == ["line1"]
        (group,) = api("rules")["groups"]
        assert {rule["health"] for rule in group["rules"]} == {"ok"}
        page = get(line)
    assert not promtool("check", "metrics", page=page)
    # The rules' own tests feed them made-up series, which would hide a misspelt name.
    names = r"\b(?:inspector|process)_\w+"
    assert set(re.findall(names, RULES.read_text())) <= set(re.findall(names, page))
    documented = re.findall(r"`(inspector_\w+)`", (ROOT / "docs/deployment.md").read_text())
    assert set(re.findall(r"^# TYPE (inspector_\w+)", page, re.M)) == set(documented)
