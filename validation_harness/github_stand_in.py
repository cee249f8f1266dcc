"""Stands in for GitHub: its API for one pull request on loopback, and a runner for this repository's action."""

import json
import os
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import yaml

from tests.support import Run

ROOT = Path(__file__).parents[1]
ACTION = yaml.safe_load((ROOT / "action.yml").read_bytes())
TOKEN = "stand-in-token"
BOT = {"login": "github-actions[bot]", "type": "Bot"}


class GitHub(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.comments, self.labels, self.is_read_only = [], [], False
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def answer(self, method, path, page, body):
        if path == "/user" or (method != "GET" and self.is_read_only):
            return 403, {"message": "Resource not accessible by integration"}
        route = f"{method} {path.removeprefix('/repos/owner/project/issues/')}"
        if route == "GET 7/labels":
            return 200, [{"name": name} for name in self.labels][page]
        if route == "GET 7/comments":
            return 200, self.comments[page]
        if route == "POST 7/comments":
            self.comments.append({"id": len(self.comments), "user": BOT, **body})
            return 201, self.comments[-1]
        if found := re.fullmatch(r"PATCH comments/(\d+)", route):
            self.comments[int(found[1])] |= body
            return 200, self.comments[int(found[1])]
        return 404, {"message": "Not Found"}

    def run_action(self, repo, event, **inputs):
        """Its `result` holds the step's outputs and the job's summary."""
        values = {name: each["default"] for name, each in ACTION["inputs"].items()}
        values |= {"token": TOKEN, "python": sys.executable, **{k.replace("_", "-"): v for k, v in inputs.items()}}
        assert values.keys() == ACTION["inputs"].keys()

        def filled(text):
            return re.sub(r"\$\{\{ inputs\.([\w-]+) \}\}", lambda found: values[found[1]], text)

        [step] = ACTION["runs"]["steps"]
        files = {
            name: repo.path.parent / name for name in ("GITHUB_EVENT_PATH", "GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")
        }
        for path, text in zip(files.values(), (json.dumps(event), "", ""), strict=True):
            path.write_text(text)
        variables = {
            **{name: filled(value) for name, value in step["env"].items()},
            **{name: os.fspath(path) for name, path in files.items()},
            "GITHUB_API_URL": f"http://127.0.0.1:{self.server_port}",
            "GITHUB_REPOSITORY": "owner/project",
            "GITHUB_ACTION_PATH": str(ROOT),
            "RUNNER_TEMP": str(repo.path.parent),
            "no_proxy": "127.0.0.1",
        }
        done = subprocess.run(
            ["bash", "-e", "-o", "pipefail", "-c", step["run"]],
            cwd=repo.path / filled(step["working-directory"]),
            env=repo.environment(variables),
            capture_output=True,
            text=True,
            check=False,
        )
        outputs = dict(line.split("=", 1) for line in files["GITHUB_OUTPUT"].read_text().splitlines())
        summary = files["GITHUB_STEP_SUMMARY"].read_text("utf-8")
        return Run(done.returncode, done.stdout, done.stderr, {**outputs, "summary": summary})


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        url = urlsplit(self.path)
        query = {name: int(value) for name, [value] in parse_qs(url.query).items()}
        size, number = query.get("per_page", 30), query.get("page", 1)
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        status, answer = 401, {"message": "Bad credentials"}
        if self.headers["Authorization"] == f"Bearer {TOKEN}":
            status, answer = self.server.answer(self.command, url.path, slice(size * (number - 1), size * number), body)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    do_GET = do_POST = do_PATCH = respond

    def log_message(self, *_):
        pass
