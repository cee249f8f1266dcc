"""The MCP server's long calls. Each is a process, which outlives a client's time-out and which `cancel` can end."""

import json
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any

from ..search.views import View
from ..workspace.project import Project

# How long an interrupted call may take to clean up. After that it is killed, and its janitor does so.
GRACE_SECONDS = 20


class LongCall:
    def __init__(self, project: Project, tool: str, arguments: dict[str, Any]) -> None:
        request = {"root": str(project.root), "tree": str(project.tree_path), "tool": tool, "arguments": arguments}
        self.stages = ["Starting"]
        # Its `state`, and its `result` or its `error`.
        self.outcome: View | None = None
        self._process = subprocess.Popen(
            [sys.executable, "-m", f"{__package__}.mcp_work", json.dumps(request)],
            # `-m` imports from the current folder first, where no file of the project's may stand in for ours.
            cwd=Path(__file__).parents[2],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
        )
        self._is_cancelled = False
        self._reader = threading.Thread(target=self._listen, daemon=True)
        self._reader.start()

    def cancel(self) -> None:
        """Returns when it has ended. What it had finished by then stands."""
        self._is_cancelled = True
        self._process.terminate()
        self._reader.join(GRACE_SECONDS)
        self._process.kill()
        self._reader.join()

    def _listen(self) -> None:
        outcome = None
        with self._process as process:
            for line in process.stdout or ():
                try:
                    message = json.loads(line)
                    if "state" in message:
                        outcome = message
                    else:
                        self.stages.append(message["stage"])
                except ValueError, TypeError, KeyError:  # Something else printed while Python started.
                    continue
        died = {"state": "failed", "error": f"The call's process ended with status {process.returncode}."}
        self.outcome = outcome or ({"state": "cancelled"} if self._is_cancelled else died)
