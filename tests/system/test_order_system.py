"""Orders from a PLC and from the console's API, through the real processes and sockets."""

import shutil
from dataclasses import replace

import httpx2
import pytest

from inspector.plc.codes import FromPlc, ToPlc
from inspector.simulation.plc.ports import loopback_target
from tests.support.consoles import NAME, PASSWORD, console
from tests.support.helpers import until
from tests.support.paths import ROOT, STORED
from tests.support.plc_links import both_ends
from tests.support.scripted_plc import ScriptedPlc, adapter
from tests.support.services import receive, service
from tests.support.structured_text import FunctionBlock

ASKED = FromPlc(1, recipe=7, order=0x8001_0002, order_width_mm=420, order_length_mm=600)
ROLES = [(name, False) for name in ("modbus", "opcua", "s7", "ethernetip")]


@pytest.mark.parametrize(("protocol", "listens"), [*ROLES, ("modbus", True), ("opcua", True)])
def test_every_link_carries_the_order_words(protocol, listens):
    with both_ends(replace(loopback_target(protocol, listens), orders=True)) as (ours, plc):
        ours.write(ToPlc(order=ASKED.order).words(orders=True))
        plc.write(ASKED.words(orders=True))
        assert plc.read()[12:] == (0x8001, 2)
        assert FromPlc.from_words(ours.read()) == ASKED


def test_the_function_block_gives_an_order_and_reads_the_active_one():
    block = FunctionBlock(ROOT / "deploy/InspectorGate.st")
    block.variables["ToPlc"].update(enumerate(ToPlc(order=70_000).words(orders=True)))
    block.scan(10, OrderNumber=ASKED.order, OrderWidthMm=420, OrderLengthMm=600)
    assert FromPlc.from_words(tuple(block.variables["FromPlc"].values()))[-3:] == ASKED[-3:]
    assert block.variables["ActiveOrder"] == 70_000


def test_a_plc_and_the_api_set_orders_that_verdicts_history_and_figures_carry(tmp_path):
    recipe = shutil.copytree(STORED / "recipe-1", tmp_path / "records/recipes/0007")
    shutil.copy(STORED / "review-1/review.json", recipe)
    target = replace(loopback_target("modbus"), orders=True)
    line = {"line": {"simulated": True}, "records": {"folder": str(tmp_path / "records")}}
    line["simulation"] = {"decors": ["white"], "defective_share": 0}

    def first_of(number):
        while ((heard := receive(socket, b"verdict")[0])["order"] or {}).get("number") != number:
            pass
        return heard

    with (
        service(tmp_path, **line) as (_, socket),
        adapter(target, "--service", f"ipc://{tmp_path}/v"),
        ScriptedPlc(target, recipe=7, order=70_000, order_width_mm=420) as plc,
        console(tmp_path / "line.toml", tmp_path / "records") as (url, _),
        httpx2.Client(base_url=f"{url}/api", trust_env=False, timeout=20) as api,
    ):
        first = first_of("70000")
        assert (first["recipe"], first["order"]["set_by"]) == ("0007@1", "PLC modbus")
        until(lambda: (plc.inputs.order, plc.inputs.recipe) == (70_000, 7))
        until(lambda: api.get("/order").json()["order"])

        order = {"number": 4711, "decor": "H9", "size": {"width_mm": 420, "length_mm": 600}}
        changes = ("POST", "/order"), ("DELETE", "/order"), ("POST", "/recipes/0007/review")
        assert {api.request(*each, json=order).status_code for each in changes} == {401}
        token = api.post("/session", json={"name": NAME, "password": PASSWORD}).json()["token"]
        assert {api.request(*each, json=order).status_code for each in changes} == {403}
        api.headers["X-CSRF-Token"] = token

        assert api.get("/status").json()["status"]["unreviewed"]
        assert api.post("/recipes/0007/review").json()["reviewed_by"] == NAME
        until(lambda: not api.get("/status").json()["status"]["unreviewed"])
        assert api.get("/decors").json() == [{"recipe": "0007", "codes": [], "unreviewed": False}]

        assert api.post("/order", json=order | {"sise": 1}).status_code == 422
        assert api.post("/order", json=order | {"from_board_id": 0}).status_code == 400
        receipt = api.post("/order", json=order).json()
        first = first_of("4711")
        assert (first["board_id"], first["order"]["set_by"]) == (receipt["from_board_id"], NAME)
        assert (first["fault"], first["reason"]) == ("recipe", receipt["problem"])
        assert api.get(f"/boards/{first['board_id']}/judgement").json() is None
        listed = until(lambda: api.get("/boards", params={"order": "4711"}).json())
        assert listed[-1]["board_id"] == first["board_id"]
        totals = api.get("/quality", params={"order": "70000"}).json()["orders"]
        assert [each["order"]["number"] for each in totals] == ["70000"]

        # Boards that lacked only their recipe serve to teach it.
        form = {"name": "H9", "boards": 3, "token": token}
        assert api.post(f"{url}/teach", data=form).is_redirect
        until(lambda: len(api.get("/changes/1").json()["collected"]) == 3)
        assert api.delete("/order").json()["order"] is None
