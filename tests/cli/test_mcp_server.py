import asyncio
import json
from pathlib import Path

import pytest

from tests.search.pages import blocks, shell_environment
from tests.search.test_loop import is_gone, wait_until
from tests.support import work

mcp = pytest.importorskip("mcp")

HOLDOUT = "from work import total\n\ndef test_secret_case():\n    assert total(4711) == 11094405\n"


def test_a_whole_step_through_the_real_client(repo):
    repo.with_benchmark({"conftest.py": "print('noise')\n", "validation_harness/test_more.py": HOLDOUT})
    [configuration] = blocks("agents.md", "json")
    command = json.loads(configuration)["mcpServers"]["pytest-arbor"]
    server = mcp.StdioServerParameters(**command, cwd=repo.path, env=shell_environment(repo))
    replies, reports = [], []

    async def on_progress(progress, total, message):
        reports.append((progress, message))

    async def talk():
        async with mcp.Client(server) as client:

            async def call(tool, **arguments):
                reply = await client.call_tool(tool, arguments, progress_callback=on_progress)
                replies.append(reply.content[0].text)
                return replies[-1] if reply.is_error else json.loads(replies[-1])

            assert "There is no tree" in await call("show")
            await call("init", objective="Sum faster", primary="throughput_ops_sec")
            assert "Sum faster" in (await call("next"))["brief"]
            node_id = (await call("propose", hypothesis="Cut corners"))["id"]
            workspace = Path((await call("checkout", id=node_id))["workspace"])
            (workspace / "work.py").write_text(work(1).replace("range(n)", "range(min(n, 2000))"))
            await call("submit", id=node_id)
            assert (await call("evaluate", id=node_id))["verdict"] == "overfit"
            assert (await call("show", id=node_id))["result"]["gates"] == {
                "unit": "passed",
                "holdout": "failed",
            }
            assert (await call("show"))["holdout_consultations"] == 1
            assert "Cut corners" in (await call("next"))["brief"]
            assert "not a node id" in await call("note", id="../x", text="text")
            progress = list(reports)
            assert "nothing to harvest" in await call("harvest")
            return progress

    progress = asyncio.run(talk())
    assert len({message for _, message in progress}) > 2
    assert [number for number, _ in progress] == list(range(1, len(progress) + 1))
    seen = "".join([*replies, str(reports), json.dumps(repo.tree)])
    assert [secret for secret in ("secret_case", "test_more", "11094405") if secret in seen] == []


def test_a_slow_call_outlives_a_time_out_and_can_be_cancelled(repo):
    notes = repo.path.parent
    waits = f"""
        import os, pathlib, time

        def test_waits():
            pathlib.Path({str(notes)!r}, "draft").write_text(str(os.getpid()))
            os.replace({str(notes / "draft")!r}, {str(notes / "pid")!r})
            while not os.path.exists({str(notes / "go")!r}):
                time.sleep(0.02)
            assert False
    """
    repo.with_benchmark({"tests/test_waits.py": waits}).init()
    server = mcp.StdioServerParameters(command="pytest-arbor", args=["mcp"], cwd=repo.path, env=shell_environment(repo))

    async def talk():
        async with mcp.Client(server) as client:

            async def call(tool, **arguments):
                return json.loads((await client.call_tool(tool, arguments)).content[0].text)

            async def give_up_on_baseline():
                request = asyncio.ensure_future(call("baseline"))
                while not (notes / "pid").exists() and not request.done():
                    await asyncio.sleep(0.02)
                request.cancel()
                assert (await call("result", wait_seconds=0))["state"] == "running"
                return int((notes / "pid").rename(notes / "seen").read_text())

            worker = await give_up_on_baseline()
            assert await call("cancel") == {"call": "baseline", "state": "cancelled"}
            wait_until(lambda: is_gone(worker))
            await give_up_on_baseline()
            (notes / "go").touch()
            return await call("result", call="baseline", wait_seconds=300)

    outcome = asyncio.run(talk())
    assert (outcome["state"], outcome["result"]["verdict"]) == ("done", "failed")
