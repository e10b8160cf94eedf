"""What the line tells Prometheus. docs/deployment.md lists the metrics."""

import time
from collections import Counter as Tally
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import product
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.metrics import disable_created_metrics
from prometheus_client.registry import Collector

from inspector import __version__
from inspector.protocol.messages import (
    AlarmName,
    CameraState,
    Face,
    Fault,
    LineFault,
    Status,
    Verdict,
)
from inspector.service.monitoring.metrics_page import MetricsPage

STAGES = "acquire", "queue", "score", "publish"
MOST_KINDS = 40  # a classifier's kinds are its user's; further ones count as "other"
MOST_PLCS = 16

_GRADES = "A", "B", "C", "none"
_KINDS = "spot", "line", "patch", "edge", "unknown", "other"
_SECONDS = 0.001, 0.005, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75, 1, 1.5, 2, 3, 5, 10
_METRES = 0, 0.25, 0.5, 0.75, 1, 1.5, 2, 3, 5, 7.5, 10, 15, 25, 50


class Metrics:
    """With an empty address it counts, and serves nothing."""

    def __init__(self, address: str, faces: Sequence[Face] = ("top",)) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._latest = _LatestStatus()
        registry.register(self._latest)
        counter = partial(Counter, namespace="inspector", registry=registry)
        histogram = partial(Histogram, namespace="inspector", registry=registry, buckets=_SECONDS)
        self._boards = counter("boards", "Boards given a verdict.", ["verdict", "grade"])
        self._faults = counter("board_faults", "Boards not wholly inspected.", ["fault"])
        self._defects = counter("defects", "Defects found.", ["kind", "face"])
        self._stages = histogram("stage_seconds", "A board's time in each stage.", ["stage"])
        self._latency = histogram("latency_seconds", "From a board's last frame to its verdict.")
        margin = "Belt travel left before the gate at a verdict; 0 if it came late."
        self._margin = histogram("gate_margin_meters", margin, buckets=_METRES)
        # rate() misses the first step of a series that does not start at zero.
        self._kinds = set(_KINDS)
        for grade in _GRADES:
            self._boards.labels("accept", grade)
            self._boards.labels("reject", grade)
        for fault in Fault:
            self._faults.labels(fault)
        for kind, face in product(_KINDS, faces):
            self._defects.labels(kind, face)
        for stage in STAGES:
            self._stages.labels(stage)
        self._page = MetricsPage(address, registry) if address else None

    def verdict(self, verdict: Verdict, stages_s: dict[str, float], margin_mm: float) -> None:
        grade = verdict.grade if verdict.grade in _GRADES else "none"
        self._boards.labels(verdict.verdict, grade).inc()
        if verdict.fault:
            self._faults.labels(verdict.fault).inc()
        for (kind, face), count in Tally(
            (each.kind, each.face) for each in verdict.defects
        ).items():
            if len(self._kinds) < MOST_KINDS:
                self._kinds.add(kind)
            self._defects.labels(kind if kind in self._kinds else "other", face).inc(count)
        # A sum that could fall would look like a restart.
        for stage in stages_s.keys() & STAGES:
            self._stages.labels(stage).observe(max(0.0, stages_s[stage]))
        self._latency.observe(max(0.0, verdict.latency_ms / 1000))
        self._margin.observe(max(0.0, margin_mm / 1000))

    def status(self, status: Status) -> None:
        self._latest.heard = status, time.monotonic()

    def close(self) -> None:
        if self._page:
            self._page.close()
            self._page = None


class _LatestStatus(Collector):
    """A status is immutable, so a scrape reads it without a lock that the line would need."""

    def __init__(self) -> None:
        self.heard: tuple[Status | None, float] = None, time.monotonic()

    def collect(self) -> Iterator[Metric]:
        status, heard_s = self.heard
        age_s = time.monotonic() - heard_s
        yield _gauge("heartbeat_age_seconds", "Since the service's loop last reported.", age_s)
        yield _gauge("ready", "1 while boards can be accepted.", bool(status and status.ready))
        if status:
            yield from _line(status)
            yield from _cameras(status)
            yield from _storage(status)


def _line(status: Status) -> Iterator[Metric]:
    recipes, labels = (status.recipe, status.bottom_recipe or ""), "recipe bottom_recipe"
    info = __version__, status.mode, *recipes, str(status.simulated).lower(), 1
    yield _gauges("info", "What the line is running.", f"version mode {labels} simulated", [info])
    faults = ((fault, fault == status.fault) for fault in get_args(LineFault))
    yield _gauges("line_fault", "1 for the reason why the line is not ready.", "fault", faults)
    yield _gauge("learning", "1 while a decor is being learnt.", status.learning is not None)
    text = "1 while the line runs a recipe that it learnt, and nobody has reviewed."
    yield _gauge("recipe_unreviewed", text, status.unreviewed)
    raised = {alarm.name for alarm in status.alarms if alarm.active}
    alarms = ((name, name in raised) for name in get_args(AlarmName))
    yield _gauges("alarm", "1 while the alarm is raised.", "alarm", alarms)
    own = ((alarm.name, alarm.face, 1) for alarm in status.alarms if alarm.face)
    yield _gauges("face_alarm", "1 while it is raised for one of two faces.", "alarm face", own)
    links = ((plc.name, plc.connected) for plc in status.plcs[:MOST_PLCS])
    yield _gauges("plc_connected", "1 while the adapter has a link to its PLC.", "adapter", links)
    # A gauge, since a belt position estimated between triggers can be corrected backwards.
    yield _gauge("belt_position_meters", "Belt travel since the start.", status.belt_mm / 1000)
    yield _gauge("boards_waiting", "Boards queued or being scored.", status.boards_waiting)


def _cameras(status: Status) -> Iterator[Metric]:
    cameras = status.cameras
    for name, text in (
        ("frames", "Frames received."),
        ("lost_frames", "Frames dropped or incomplete."),
        ("failures", "Times that the camera failed."),
    ):
        totals = CounterMetricFamily(f"inspector_camera_{name}", text, labels=["camera", "face"])
        for camera in cameras:
            totals.add_metric([camera.serial, camera.face], getattr(camera, name))
        yield totals
    states = (
        (one.serial, one.face, state, one.state == state)
        for one in cameras
        for state in CameraState
    )
    yield _gauges(
        "camera_state", "1 for the state that the camera is in.", "camera face state", states
    )
    text = "From the trigger to the exposure, for the latest frame."
    skews = ((each.serial, each.face, each.skew_ms / 1000) for each in cameras)
    yield _gauges("camera_skew_seconds", text, "camera face", skews)
    text = "Mean grey of the latest frame, from 0 to 255."
    greys = ((each.serial, each.face, each.brightness) for each in cameras)
    yield _gauges("camera_brightness", text, "camera face", greys)


def _storage(status: Status) -> Iterator[Metric]:
    yield _gauge("journal_backlog", "Records not yet written.", status.journal_backlog)
    yield _gauge("archive_bytes", "Size of the archived images.", status.archive_bytes)
    if status.disk_bytes:  # a disk not yet measured is not a full one
        yield _gauge("disk_free_bytes", "Free on the records' disk.", status.disk_free_bytes)
        yield _gauge("disk_size_bytes", "Size of the records' disk.", status.disk_bytes)


def _gauge(name: str, text: str, value: float) -> Metric:
    return GaugeMetricFamily(f"inspector_{name}", text, value)


def _gauges(name: str, text: str, labels: str, rows: Iterable[tuple[str | float, ...]]) -> Metric:
    """Each row is its labels' values and then its own."""
    family = GaugeMetricFamily(f"inspector_{name}", text, labels=labels.split())
    for *values, value in rows:
        family.add_metric([str(each) for each in values], float(value))
    return family
