"""The real console command, a line for it to follow, and a real nginx in front of it."""

import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from functools import cache

import httpx2
import numpy as np

from inspector.console.users import Users
from inspector.recipes.storage import load_recipe, save_recipe
from inspector.records.archive import Archive
from inspector.records.corrections import Corrections
from inspector.runtime.images import png_bytes
from inspector.service.decision import Decision
from inspector.service.publisher import Publisher
from inspector.vision.pipeline import Inspector
from tests.support.helpers import COMMAND, on_belt, small, surface, taught_on, until
from tests.support.helpers import write_small_config as write_config
from tests.support.needs import need
from tools.scripted_line import ScriptedLine

NAME, PASSWORD = "operator", "correct horse battery"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _wait_for(process, url):
    def answers():
        assert process.poll() is None
        try:
            return httpx2.get(f"{url}/login", trust_env=False, verify=False).is_success
        except httpx2.TransportError:
            return False

    until(answers)


@contextmanager
def console(config, records, *options, port=None):
    Users(records).set_password(NAME, PASSWORD)
    address = f"127.0.0.1:{port or free_port()}"
    command = [*COMMAND, "console", "--config", config, "--records", records, "--listen", address]
    # In a session of its own, or its trials at idle priority would wait for the other tests.
    with subprocess.Popen([*command, *options], start_new_session=True) as process:
        try:
            _wait_for(process, f"http://{address}")
            yield f"http://{address}", process
        finally:
            process.kill()


@contextmanager
def nginx(folder, upstream):
    """With HTTPS, and otherwise its defaults: it rewrites Host, and adds no header."""
    program = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")
    need(program and shutil.which("openssl"), "nginx is not installed: run tools/peers-setup")
    pem, port = folder / "proxy.pem", free_port()
    key = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=127.0.0.1"
    subprocess.run(["openssl", *key.split(), "-keyout", pem, "-out", pem], capture_output=True)
    scratch = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    (folder / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid nginx.pid; events {{}}
        http {{
            access_log access.log; {" ".join(f"{name}_temp_path {name};" for name in scratch)}
            server {{
                listen 127.0.0.1:{port} ssl; ssl_certificate {pem}; ssl_certificate_key {pem};
                location / {{ proxy_pass {upstream}; }}
            }}
        }}""")
    with subprocess.Popen(
        [program, "-p", folder, "-c", "nginx.conf", "-e", "error.log"]
    ) as process:
        try:
            _wait_for(process, f"https://127.0.0.1:{port}")
            yield f"https://127.0.0.1:{port}"
        finally:
            process.kill()


def panel(seed, grey=160, spot_px=0, at=(150, 150), noise=2.0):
    """A small plain board on its belt, with a dark square of this side."""
    pixels = surface(grey, (420, 360), seed, noise)
    pixels[at[0] : at[0] + spot_px, at[1] : at[1] + spot_px] = 60
    return on_belt(pixels)


@cache
def _grey_teaching():
    return taught_on([panel(1000 + seed) for seed in range(10)], workers=1, false_rejects=0.02)


class Plant(ScriptedLine):
    """Its boards are really inspected and archived, but pass when the test says."""

    def __init__(self, folder):
        super().__init__(folder)
        self.records = folder / "records"
        self.config = write_config(folder / "line.toml", publish={"endpoint": self.endpoint})
        self.archive = Archive(self.records, self.settings.records)

    def __exit__(self, *_):
        self.archive.close()
        super().__exit__()

    def add_recipe(self, name):
        """Of the grey `panel`, taught on those of the seeds from 1000."""
        save_recipe(_grey_teaching(), self.records / "recipes" / name)

    def inspector(self, name):
        return Inspector(recipe=load_recipe(self.records / "recipes" / name))

    def run(self, name):
        self.running = self.inspector(name)
        self.status = {"recipe": self.running.recipe.name}

    def inspect(self, image, order=None):
        inspection = self.running.inspect(image, whole_in_view=True)
        return self.publish(inspection.result, {"top": image}, inspection.defect_map, order)

    def publish(self, result, images, defect_map=None, order=None):
        rows, columns = images["top"].shape
        cameras = {"count": 2, "width_px": columns // 8 * 4 + 4, "overlap_px": 8 - columns % 8}
        settings = small(cameras=cameras, image={"length_px": rows}, line={"simulated": True})
        publisher = Publisher(settings, self.sockets.publisher, self.journal, True)
        map_png = png_bytes(np.zeros((1, 1), np.uint8) if defect_map is None else defect_map)
        with self._sending:
            publisher.sequence, self.publisher = self.publisher.sequence, publisher
            decision, ends_mm = Decision(result, None, None), (0, rows)
            board = publisher.verdict(decision, map_png, ends_mm, time.monotonic(), order=order)
        self.archive.offer(board, images)
        until(lambda: Corrections(self.records).image(board.board_id))
        return board
