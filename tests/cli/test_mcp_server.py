import asyncio
import json
from pathlib import Path

import pytest

from tests.search.pages import blocks, shell_environment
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
