"""The GitHub Action's one step. It runs in the project's environment, on the standard library alone."""

import glob
import importlib.util
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any
from urllib.parse import quote

from github_api import ApiError, PullRequest

BAD_USAGE, INCONCLUSIVE = 4, 7


class BadUsage(Exception):
    pass


def main() -> int:
    # The project's code inherits neither.
    token, summary = os.environ.pop("INPUT_TOKEN", ""), os.environ.pop("GITHUB_STEP_SUMMARY", "")
    if given("inconclusive") not in ("pass", "fail"):
        raise BadUsage("The input `inconclusive` must be `pass` or `fail`.")
    if given("shard") and given("merge"):
        raise BadUsage("The inputs `shard` and `merge` belong to different jobs.")
    event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
    number = pull_request_number(event)
    pull_request = PullRequest(number, token) if number else None
    folder = Path(tempfile.mkdtemp(prefix="pytest-arbor-", dir=os.environ.get("RUNNER_TEMP")))
    # The shards' files end up in one folder.
    result, markdown = folder / f"arbor{re.sub('[^0-9]', '-', given('shard'))}.json", folder / "arbor.md"

    install()
    code = merge(result, markdown) if given("merge") else gate(event, pull_request, result, markdown)
    verdict = json.loads(result.read_bytes())["verdict"] if result.exists() and result.stat().st_size else ""
    append(os.environ["GITHUB_OUTPUT"], f"verdict={verdict}\nresult={result if verdict else ''}")
    text = markdown.read_text("utf-8") if verdict else ""
    for option in report_options(result, markdown):  # The command that it suggests is for the reader's machine.
        text = text.replace(f" {shlex.quote(option)}", "")
    text = f"{text}\n{advice(code, verdict)}".strip()
    append(summary, text)
    if given("shard") and verdict:
        return 0

    if pull_request and "pull_request" in event and given("comment") and not given("shard"):
        try:
            pull_request.keep_comment(f"<!-- pytest-arbor {quote(given('comment'))} -->", text)
        except ApiError as error:
            annotate("notice", f"The result is in the job's summary only, since the comment failed: {error}.")
    if code == INCONCLUSIVE and given("inconclusive") == "pass":
        annotate("warning", "pytest-arbor could not decide, and the workflow lets that pass.")
        return 0
    return code or (0 if verdict else BAD_USAGE)


def given(name: str) -> str:
    return os.environ.get(f"INPUT_{name.upper()}", "").strip()


def pull_request_number(event: dict[str, Any]) -> int | None:
    if queued := re.search(r"/pr-(\d+)-\w+$", event.get("merge_group", {}).get("head_ref", "")):
        return int(queued[1])
    number: int | None = event.get("pull_request", {}).get("number")
    return number


def install() -> None:
    """The project's own copy is used, if it has one."""
    if importlib.util.find_spec("pytest_arbor"):
        return
    has_pip = importlib.util.find_spec("pip") or not shutil.which("uv")
    installer = [sys.executable, "-m", "pip", "install"] if has_pip else ["uv", "pip", "install", "-p", sys.executable]
    if subprocess.run([*installer, "--quiet", str(Path(__file__).resolve().parents[1])], check=False).returncode:
        raise BadUsage("pytest-arbor could not be installed. Add it to the project's test dependencies.")


def gate(event: dict[str, Any], pull_request: PullRequest | None, result: Path, markdown: Path) -> int:
    try:
        arguments = shlex.split(given("arguments"))
    except ValueError as error:
        raise BadUsage(f"The input `arguments` can't be read: {error}.") from None
    ours = [f"--arbor-gate={find_base(event)}", *report_options(result, markdown)]
    ours += [f"--arbor-{name.replace('_', '-')}={given(name)}" for name in ("fail_over", "shard") if given(name)]
    if given("accept_label").casefold() in map(str.casefold, labels(event, pull_request)):
        ours.append("--arbor-allow=*")
    return subprocess.run([sys.executable, "-m", "pytest", *ours, *arguments], check=False).returncode


def report_options(result: Path, markdown: Path) -> list[str]:
    return [f"--arbor-json={result}", f"--arbor-markdown={markdown}"]


def merge(result: Path, markdown: Path) -> int:
    if not (files := sorted(glob.glob(given("merge"), recursive=True))):
        annotate("error", f"No shard's result matches {given('merge')}.")
        return BAD_USAGE
    command = [sys.executable, "-m", "pytest_arbor", "merge", "--json", f"--markdown={markdown}", "--", *files]
    with result.open("wb") as output:
        return subprocess.run(command, stdout=output, check=False).returncode


def labels(event: dict[str, Any], pull_request: PullRequest | None) -> list[str]:
    """As they are now, since a job that is run again gets its old event."""
    try:
        return pull_request.labels() if pull_request else []
    except ApiError:
        return [label["name"] for label in event.get("pull_request", {}).get("labels", [])]


def find_base(event: dict[str, Any]) -> str:
    """Fetches what a shallow clone lacks. If that fails, pytest says what to do."""
    base, depth = given("base") or event.get("merge_group", {}).get("base_sha"), "--unshallow"
    wanted = [git("rev-parse", "HEAD")]
    if not base and (request := event.get("pull_request")):
        parents = re.findall(r"^parent (\w+)$", git("cat-file", "commit", "HEAD").partition("\n\n")[0], re.MULTILINE)
        # GitHub's test merge. The event's own `base.sha` may be older, which would count others' commits as the change.
        if parents[1:] == [request["head"]["sha"]]:
            base, depth = parents[0], "--depth=2"
        else:
            base = f"refs/remotes/origin/{request['base']['ref']}"
            wanted.append(f"+refs/heads/{request['base']['ref']}:{base}")
    if not base:
        raise BadUsage("This event has no pull request. Say what to compare with, in the input `base`.")
    is_shallow = git("rev-parse", "--is-shallow-repository") == "true"
    if is_shallow and not git("merge-base", "--end-of-options", base, "HEAD"):
        git("fetch", "--no-tags", depth, "origin", *wanted)
    return str(base)


def git(*arguments: str) -> str:
    """Empty if it fails."""
    return subprocess.run(["git", *arguments], capture_output=True, check=False).stdout.decode(errors="replace").strip()


def advice(code: int, verdict: str) -> str:
    if not verdict:
        return f"### ❌ pytest-arbor: no verdict\n\nIt ended with exit code {code}. The job's log says why."
    if verdict == "regressed" and (label := " ".join(given("accept_label").replace("`", "'").split())):
        return f"To accept this cost, add the label `{label}`."
    if verdict == "inconclusive" and given("inconclusive") == "pass":
        return "The workflow lets an inconclusive result pass."
    return ""


def append(path: str, text: str) -> None:
    if path:
        with open(path, "a", encoding="utf-8") as file:
            file.write(f"{text}\n")


def annotate(level: str, message: str) -> None:
    print(f"::{level}::{' '.join(message.replace('%', '%25').split())}", flush=True)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BadUsage as error:
        annotate("error", str(error))
        sys.exit(BAD_USAGE)
