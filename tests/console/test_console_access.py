import asyncio
import re
import socket
import subprocess
from urllib.parse import urlsplit

import httpx2
import pytest

from inspector.config import load_settings
from inspector.console.backend import Backend
from inspector.console.server import make_app
from inspector.console.users import TooManyTries, Users, Visitor
from inspector.protocol.messages import Defect
from tests.support.consoles import NAME, PASSWORD, console
from tests.support.helpers import COMMAND, until, write_small_config
from tools.scripted_line import ScriptedLine

SCRIPT = "<script>alert(1)</script>"
CHANGES = (
    "/teach",
    "/logout",
    "/changes/1",
    "/recipes/a/rules",
    "/recipes/a/try",
    "/recipes/a/improve",
    "/recipes/a/switch",
    "/recipes/a/review",
    "/orders",
    "/boards/1/release",
    "/boards/1/corrections",
    "/api/boards/1/corrections",
)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("console")
    defect = Defect(
        kind=SCRIPT,
        shape="spot",
        score=2,
        box_px=(1, 1, 9, 9),
        box_mm=(0, 0, 4, 4),
        x_mm=2,
        y_mm=2,
        area_mm2=9,
        length_mm=4,
    )
    with ScriptedLine(folder) as line:
        line.board(
            "reject",
            reason=SCRIPT,
            recipe=f"{SCRIPT}@1",
            defects=(defect,),
            width_mm=99,
            length_mm=99,
        )
        config = write_small_config(folder / "line.toml", publish={"endpoint": line.endpoint})
        with console(config, folder / "records") as (url, _):
            yield url, folder / "records"


@pytest.fixture
def visitor(served):
    with httpx2.Client(base_url=served[0], trust_env=False) as client:
        yield client


def log_in(client, name=NAME, password=PASSWORD):
    return client.post("/api/session", json={"name": name, "password": password})


def first_line(url, request):
    with socket.create_connection(("127.0.0.1", urlsplit(url).port), 10) as connection:
        connection.sendall(request.encode())
        return connection.makefile().readline()


@pytest.mark.parametrize("path", CHANGES)
def test_a_change_without_a_login_is_refused_before_its_body_comes(served, path):
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999\r\n\r\n"
    assert " 401 " in first_line(served[0], head)


def test_a_change_needs_the_token_and_our_own_origin(visitor):
    token = log_in(visitor).json()["token"]
    for path in CHANGES:
        assert visitor.post(path, data={"token": "ü"}).status_code == 403
    path, claim = CHANGES[-1], {"mistake": "false_reject"}
    foreign = {"X-CSRF-Token": token, "Origin": "http://elsewhere.example"}
    assert visitor.post(path, json=claim, headers=foreign).status_code == 403
    assert (
        visitor.post(path, json=claim, headers={"X-CSRF-Token": token}).json()["marks"][0]["user"]
        == NAME
    )
    assert visitor.post("/teach", data={"token": token, "name": "../../etc"}).status_code == 400
    assert visitor.post("/teach", data={"token": token, "name": "x" * 600_000}).status_code == 413
    cookies = dict(visitor.cookies)
    visitor.post("/logout", data={"token": token})
    visitor.cookies = cookies
    assert visitor.post(path, json=claim, headers={"X-CSRF-Token": token}).status_code == 401


@pytest.mark.parametrize("headers", [{"X-Forwarded-For": "192.0.2.7"}, {"Host": "192.0.2.1:8080"}])
def test_viewing_from_elsewhere_needs_a_login(visitor, headers):
    for path in "/", "/api/boards", "/boards/1/map.png", "/openapi.json":
        assert visitor.get(path).status_code == 200
        assert visitor.get(path, headers=headers).status_code == 401
    log_in(visitor)
    cookie = {"Cookie": "; ".join(map("=".join, visitor.cookies.items()))}
    assert visitor.get("/api/boards", headers=headers | cookie).status_code == 200


def test_a_visitor_from_another_address_cannot_pass_for_a_local_one(served):
    app = make_app(Backend(load_settings(served[1].parent / "line.toml", served[1])), 1)
    client = httpx2.AsyncClient(transport=httpx2.ASGITransport(app, client=("192.0.2.7", 9)))
    assert asyncio.run(client.get("http://localhost/")).status_code == 401


def test_foreign_hosts_paths_and_addresses_are_refused(served, visitor):
    assert visitor.get("/", headers={"Host": "rebound.example"}).status_code == 400
    for path in (
        "/static/../users.py",
        "/static/%2e%2e/users.py",
        "/recipes/..%2fusers.json",
        "/recipes/..",
    ):
        assert " 404 " in first_line(served[0], f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n")
    for path in (
        "/boards/" + "9" * 30,
        "/history?from=yesterday",
        "/history?board=1;",
        "/quality?from=9999-12-31",
    ):
        assert visitor.get(path).status_code in (400, 422)
    fields = {"name": NAME, "password": PASSWORD, "next": "//elsewhere.example"}
    assert visitor.post("/login", data=fields).headers["location"] == "/"


def test_users_text_stays_text(visitor):
    for path in (
        "/",
        "/history",
        "/boards/1",
        "/quality",
        "/quality/report.html",
        f"/history?kind={SCRIPT}",
    ):
        page = visitor.get(path).text
        assert "&lt;script&gt;" in page
        assert SCRIPT not in page


def test_the_user_command_adds_and_removes_a_login(served, visitor):
    def user(*options, typed=""):
        command = [*COMMAND, "user", "grader", "--records", served[1], *options]
        return subprocess.run(
            command, input=typed * 2, text=True, capture_output=True, start_new_session=True
        ).returncode

    assert user(typed="short\n") == 2
    assert user(typed="long enough now\n") == 0
    assert (served[1] / "users.json").stat().st_mode & 0o77 == 0
    token = {"token": log_in(visitor, "grader", "long enough now").json()["token"]}
    assert user("--remove") == 0
    assert visitor.post("/logout", data=token).status_code == 401


def test_there_is_no_default_password_and_guessing_is_slowed(tmp_path):
    users = Users(tmp_path)
    assert not any(
        users.log_in(word, word, Visitor("a")) for word in ("admin", "demo", "", "root", "x") * 2
    )
    with pytest.raises(TooManyTries):
        users.log_in("admin", "admin", Visitor("a"))
    assert users.log_in("admin", "admin", Visitor("b")) is None


def test_the_demo_starts_the_console_with_a_one_off_password(tmp_path):
    with subprocess.Popen(
        [*COMMAND, "demo"], stderr=subprocess.PIPE, text=True, cwd=tmp_path
    ) as demo:
        try:
            url = until(lambda: re.search(r"http://\S+", demo.stderr.readline()))[0]
            password = demo.stderr.readline().split()[-1]
            with httpx2.Client(base_url=url, trust_env=False, timeout=30) as client:
                assert log_in(client, "demo", password).is_success
                until(lambda: "/boards/1/preview.jpg" in client.get("/").text)
        finally:
            demo.terminate()


def test_guessing_through_a_proxy_is_slowed_whatever_address_it_claims(tmp_path, monkeypatch):
    monkeypatch.setattr("inspector.console.users._PROXY_FAILURES", 3)
    users = Users(tmp_path, {NAME: PASSWORD})
    assert not any(users.log_in(NAME, "wrong", Visitor(at, by_proxy=True)) for at in "abc")
    with pytest.raises(TooManyTries):
        users.log_in(NAME, PASSWORD, Visitor("d", by_proxy=True))
    assert users.log_in(NAME, PASSWORD, Visitor("127.0.0.1"))


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "https://line1.example", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Origin": "https://line1.example", "Sec-Fetch-Site": "cross-site"}, 403),
        ({"Origin": "http://line1.example:81", "X-Forwarded-Host": "line1.example"}, 200),
        ({"Origin": "http://other.example", "X-Forwarded-Host": "line1.example"}, 403),
        ({"Origin": "http://localhost:81"}, 403),
    ],
)
def test_a_login_passes_a_proxy_that_rewrites_the_host(visitor, headers, status):
    visitor.headers.update(headers)
    answer = log_in(visitor)
    assert answer.status_code == status
    assert status == 200 or "console.hosts" in answer.json()["detail"]


def test_wrong_passwords_count_against_the_visitor_that_the_proxy_names(visitor):
    visitor.headers["X-Forwarded-For"] = "made-up, 192.0.2.8"
    assert [log_in(visitor, password="").status_code for _ in range(11)][-2:] == [401, 429]
    visitor.headers["X-Forwarded-For"] = "192.0.2.8, 192.0.2.9"
    assert log_in(visitor).status_code == 200


def test_an_ended_login_gets_a_page_that_leads_back(visitor):
    answer = visitor.post("/boards/1/corrections", headers={"Referer": "http://a/boards/1?kind=b"})
    assert answer.status_code == 401
    assert 'href="/login?next=/boards/1%3Fkind%3Db">Log in and go on' in answer.text
