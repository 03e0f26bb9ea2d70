"""The real programs that the service is tried against, each on a loopback port of its own."""

import base64
import getpass
import json
import os
import queue
import re
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import av
import httpx
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

_ELSEWHERE = [Path(__file__).parents[1] / ".tools/bin", "/usr/sbin", *Path("/usr/lib/postgresql").glob("*/bin")]


def program(name):
    if path := shutil.which(name, path=os.pathsep.join(map(str, [os.environ["PATH"], *_ELSEWHERE]))):
        return path
    return missing(name)


def missing(name):
    stop = pytest.fail if os.environ.get("SITEWATCH_REQUIRE_PROGRAMS") else pytest.skip
    return stop(f"{name} is not installed; .ci/run shows where to get it")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def eventually(condition, seconds=90):
    """Waits for a true value, and returns it. The limit only ends a failure; it is no measure of speed."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.2)
    return value


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def _server(command, port, **options):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options) as process:
        try:
            eventually(lambda: listening(port))
            yield
        finally:
            process.terminate()


@contextmanager
def mediamtx(folder, **more):
    """Gives the URL under which a camera may publish, and which needs the password hunter2."""
    port = free_port()
    user = {"user": "viewer", "pass": "hunter2", "permissions": [{"action": "publish"}, {"action": "read"}]}
    settings = {"rtspAddress": f"127.0.0.1:{port}", "rtspTransports": ["tcp"], "authInternalUsers": [user]}
    settings |= dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False) | {"paths": {"all_others": {}}}
    (folder / "mediamtx.yml").write_text(json.dumps(settings | more))
    with _server([program("mediamtx")], port, cwd=folder):
        yield f"rtsp://viewer:hunter2@127.0.0.1:{port}"


@contextmanager
def mosquitto(folder, port, allowed="#"):
    (folder / "topics").write_text(f"topic readwrite {allowed}\n")
    settings = (
        f"user {getpass.getuser()}",
        f"listener {port} 127.0.0.1",
        "allow_anonymous true",
        f"acl_file {folder}/topics",
    )
    (folder / "mosquitto.conf").write_text("\n".join(settings))
    with _server([program("mosquitto"), "-c", folder / "mosquitto.conf"], port):
        yield


@contextmanager
def https_proxy(folder, upstream):
    """Gives the address of nginx, with a certificate of its own making, in front of a service."""
    port = free_port()
    certificate = ["-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=localhost", "-keyout", "key", "-out", "cert"]
    subprocess.run([program("openssl"), "req", *certificate], cwd=folder, check=True, capture_output=True)
    scratch = "".join(
        f"{kind}_temp_path {folder}/{kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (folder / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid {folder}/nginx.pid; events {{}}
        http {{ access_log off; {scratch} server {{
            listen 127.0.0.1:{port} ssl; ssl_certificate {folder}/cert; ssl_certificate_key {folder}/key;
            location / {{ proxy_pass {upstream}; proxy_set_header Host $http_host; }}
        }} }}
    """)
    with _server([program("nginx"), "-e", "stderr", "-c", folder / "nginx.conf"], port):
        yield f"https://127.0.0.1:{port}"


class Postgres:
    def __init__(self):
        self._control, self._user = program("pg_ctl"), "postgres" if os.geteuid() == 0 else None
        self._folder, self._port, self._count = tempfile.mkdtemp(), free_port(), 0
        if self._user:
            shutil.chown(self._folder, self._user)
        self._run("init", "-o", "--username=sitewatch --auth=trust --encoding=UTF8 --no-locale --no-sync")
        self.start()

    def _run(self, *arguments):
        command = [self._control, "--pgdata", self._folder, *arguments]
        subprocess.run(command, user=self._user, cwd=self._folder, stdout=subprocess.DEVNULL, check=True)

    def start(self):
        self._run("start", "-l", "log", "-o", f"-p {self._port} -h 127.0.0.1 -k ''")

    def stop(self):
        self._run("stop")

    @property
    def process(self):
        return psutil.Process(int(Path(self._folder, "postmaster.pid").read_text().split()[0]))

    def new_database(self):
        self._count += 1
        command = [program("createdb"), "-h", "127.0.0.1", "-p", str(self._port), "-U", "sitewatch", f"d{self._count}"]
        subprocess.run(command, check=True)
        return f"postgresql://sitewatch:hunter2@127.0.0.1:{self._port}/d{self._count}"

    def close(self):
        self.stop()
        shutil.rmtree(self._folder)


@contextmanager
def rtsp_camera(video, url):
    """Publishes an H.264 file that has no B-frames, in real time, over and over."""
    stopping = threading.Event()

    def publish():
        with av.open(video) as source, av.open(url, "w", "rtsp", {"rtsp_transport": "tcp"}) as target:
            stream = source.streams.video[0]
            copy, began, count = target.add_stream_from_template(stream), time.monotonic(), 0
            while True:
                source.seek(0)
                for packet in (packet for packet in source.demux(stream) if packet.size):
                    seconds, count = count / stream.average_rate, count + 1
                    if stopping.wait(began + seconds - time.monotonic()):
                        return
                    packet.pts = packet.dts = round(seconds / stream.time_base)
                    packet.stream = copy
                    target.mux(packet)

    thread = threading.Thread(target=publish, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()


class Webhook(ThreadingHTTPServer):
    """Takes Apprise's JSON. While `down` it answers 503, and otherwise what `answer` makes of the request's body."""

    def __init__(self):
        self.down = False
        self.answer = lambda _: 200
        self.bodies = []
        self.taken = []
        self.unlinked = []
        super().__init__(("127.0.0.1", 0), _WebhookHandler)
        self.url = f"json://127.0.0.1:{self.server_port}/hunter2"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A sender that is killed hangs up."""


class _WebhookHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.bodies.append(body)
        status = 503 if self.server.down else self.server.answer(body)
        if status == 200 and body.startswith(b"{"):
            message = json.loads(body)
            pictures = [base64.b64decode(each["base64"]) for each in message["attachments"]]
            if link := re.search(r"/events/(\d+)$", message["message"]):
                self.server.taken.append(message | {"id": int(link[1]), "pictures": pictures})
            else:
                self.server.unlinked.append(message)
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def do_GET(self):
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


class Service:
    """`sitewatch serve` as a user runs it, in a folder, with a client that is logged in."""

    def __init__(self, folder, site=None, *flags, changes_password=True):
        self.changes_password = changes_password
        self.folder, self._port, self._process = folder, free_port(), None
        self.url, self._site = f"http://127.0.0.1:{self._port}", ["site.yaml", *flags] if site else []
        limits = httpx.Limits(keepalive_expiry=1)  # Well before the server would hang up, mid-request.
        self.client = httpx.Client(base_url=self.url, timeout=60, trust_env=False, limits=limits)
        if site:
            (folder / "site.yaml").write_text(json.dumps(site))

    def __enter__(self):
        self.start()
        self.password = self.output.partition("with the password ")[2].split()[0]
        assert self.client.post("/login", data={"name": "admin", "password": self.password}).status_code == 303
        if self.changes_password:
            form = {"old": self.password, "new": "correct horse", "again": "correct horse"}
            assert self.client.post("/account", data=form).status_code == 303
            self.password = form["new"]
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        if self._process:
            self.kill()
        self.client.close()

    @property
    def output(self):
        return (self.folder / "output.txt").read_text()

    @property
    def is_running(self):
        return self._process.poll() is None

    @property
    def processes(self):
        main = psutil.Process(self._process.pid)
        return [main, *main.children(recursive=True)]

    def start(self):
        before = self.output.count("review page is at") if self._process else 0
        with (self.folder / "output.txt").open("a") as output:
            command = [sys.executable, "-m", "sitewatch", "serve", *self._site, "--port", str(self._port)]
            self._process = subprocess.Popen(command, cwd=self.folder, stdout=output, stderr=output)
        eventually(lambda: self.output.count("review page is at") > before or self._process.poll() is not None)
        assert self._process.poll() is None, self.output

    def stop(self):
        self._process.terminate()
        return self._process.wait()

    def kill(self, workers_too=True):
        if self._process.poll() is None:
            processes = self.processes
            for process in processes if workers_too else processes[:1]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            self._process.wait()
            eventually(lambda: not any(map(is_alive, processes)))

    def get(self, path, **query):
        return self.client.get(path, params=query or None).raise_for_status()

    def events(self, **query):
        return self.get("/api/events", limit=500, **query).json()["events"]

    def camera(self, name):
        return next(camera for camera in self.get("/api/cameras").json() if camera["name"] == name)

    def metrics(self):
        """One reading, as a function of a sample's name and labels that sums over the labels not given."""
        families = text_string_to_metric_families(self.get("/metrics").text)
        samples = [sample for family in families for sample in family.samples]
        return lambda name, **labels: sum(
            each.value for each in samples if each.name == name and labels.items() <= each.labels.items()
        )

    def metric(self, name):
        return self.metrics()(name)


class Waiting:
    """Stands in for a worker, and says what a test puts in its script."""

    pid = node = None

    def __init__(self, config):
        self.script = queue.SimpleQueue()

    def send(self, command):
        if command == "stop":
            self.script.put(None)

    def statuses(self):
        return iter(self.script.get, None)

    def end(self):
        return "it was stopped"


class Cluster:
    """Ray nodes on loopback, started as a user starts them."""

    def __init__(self, cores):
        self.address, self._nodes = f"127.0.0.1:{(port := free_port())}", []
        self._folder = Path(tempfile.mkdtemp(dir="/tmp"))  # Short, since Ray's sockets are in it.
        self.environment = {"RAY_AUTH_TOKEN": secrets.token_hex(), "RAY_TMPDIR": str(self._folder)}
        self._start("--port", port, "--cores", cores)

    def join(self, cores):
        self._start("--join", self.address, "--host", f"127.0.0.{len(self._nodes) + 1}", "--cores", cores)
        return self._nodes[-1]

    def _start(self, *flags):
        command = [sys.executable, "-m", "sitewatch", "node", *map(str, flags)]
        with (log := self._folder / f"{len(self._nodes)}.log").open("w") as output:
            environment = os.environ | self.environment | {"PYTHONUNBUFFERED": "1"}
            self._nodes.append(node := psutil.Popen(command, env=environment, stdout=output, stderr=output))
        eventually(lambda: "block forever" in log.read_text() or node.poll() is not None)
        assert node.poll() is None, log.read_text()

    def close(self):
        for node in self._nodes:
            kill_with_children(node)
        shutil.rmtree(self._folder, ignore_errors=True)


def kill_with_children(process):
    with suppress(psutil.NoSuchProcess):
        for each in [process, *process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                each.kill()
    process.wait()


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False
