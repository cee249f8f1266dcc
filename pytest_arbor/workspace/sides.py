"""A version of the code laid out on disk, ready to import."""

import contextlib
import copy
import os
import posixpath
import shutil
import subprocess
import sys
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..errors import ArborError, MachineFault, UsageError
from ..processes import KILLED_FROM_OUTSIDE, kill_tree
from ..settings import Settings
from ..worker.imports import INSTALLED_FROM_VARIABLE
from ..worker.usage import is_disk_full
from .checkout import files_to_write, write_some_files, write_worktree
from .environments import Environment, search_path
from .ignored import carry_ignored_files, copy_file
from .layout import import_roots, is_native_file
from .pins import Pin
from .project import Project
from .rewrites import Seal
from .scratch import Scratch
from .tripwires import Edits
from .versions import differences

BUILD_TIMEOUT_FACTOR = 6
# Old copies of native files are kept up to this size for each side, so that a large library can't fill the disk.
MAX_RETIRED_BYTES = 256 << 20


class BuildFailed(ArborError):
    def __init__(self, cause: str, output: str) -> None:
        super().__init__(cause)
        self.output = output


class Side:
    """One version in a folder of its own."""

    def __init__(self, project: Project, settings: Settings, scratch: Scratch, version: str) -> None:
        self.project = project
        self.settings = settings
        self.scratch = scratch
        self.version = version
        self.files = files_to_write(project.top, version)
        self.import_roots = import_roots(self.files, project.prefix, settings)
        self.carried: list[str] = []
        self.too_large: set[str] = set()
        # Another interpreter than ours, with its own packages.
        self.interpreter: str | None = None
        # Set on a variant that is run only to see whether these are used.
        self.wired_for: Edits | None = None
        self._take_folder()
        # Copies of the side share these three.
        self.environment: Environment | None = None
        # Its pins of the dependencies on which the sides differ, and where its benchmarks' imports are noted.
        self.changed_pins: set[Pin] = set()
        self.import_log = self._beside("imports")

    @property
    def python(self) -> str:
        return self.environment.python if self.environment else self.interpreter or sys.executable

    def _beside(self, name: str) -> Path:
        return self.top.with_name(f"{self.top.name}-{name}")

    def _take_folder(self) -> None:
        self.top = self.scratch.new_side_folder()
        self.root = self.top / self.project.prefix
        # One for each lane of blocks but the first, which uses this folder.
        self._copies: list[Side] = []
        self._listing: dict[str, tuple[int, set[str]]] = {}
        self._retired: list[Path] = []
        self._seal: Seal | None = None

    def create(self, commit: str, borrowed: Sequence[str] = ()) -> None:
        """`commit` is what git takes for the folder's HEAD."""
        write_worktree(self.project, commit, self.version, self.top)
        self.root.mkdir(parents=True, exist_ok=True)
        for path in self.settings.linked:
            self._link(posixpath.normpath(path))
        for path in borrowed:
            copy_file(self.project.top / path, self.top / path)
        ignored, self.too_large = carry_ignored_files(self.project, self.top, extensions=not self.settings.build)
        self.carried = [*borrowed, *ignored]

    def _link(self, path: str) -> None:
        source, link = self.project.root / path, self.root / path
        if path.startswith("..") or not source.exists() or os.path.lexists(link):
            raise UsageError(f"The `linked` setting names {path!r}, which is no ignored file or folder of the project.")
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(source, target_is_directory=source.is_dir())

    def variables(self) -> dict[str, str]:
        """With these, any Python process imports the project and its dependencies from this side."""
        variables = side_environment({"PYTHONPATH": os.environ.get("PYTHONPATH", "")}, self.top, self.import_roots)
        if self.interpreter:
            variables["PATH"] = search_path(self.interpreter)
        if self.environment:
            # A script of the user's environment starts the user's Python, whatever is active.
            variables["PYTHONPATH"] += f"{os.pathsep}{self.environment.packages}"
            variables |= self.environment.activation()
            if self.environment.installed_from != self.top:
                variables[INSTALLED_FROM_VARIABLE] = str(self.environment.installed_from)
        return variables

    def install(self) -> None:
        if self.settings.install:
            self.environment = environment = Environment(self._beside("env"), self.top)
            environment.create()
            self._run("install", self.settings.install, environment.for_installer(self.scratch.environment()))
            environment.fall_back_on_users()

    def build(self) -> None:
        if self.settings.build:
            variables = {**self.scratch.environment(), **self.variables(), "PATH": search_path(self.python)}
            self._run("build", self.settings.build, variables)

    def _run(self, setting: str, command: str, environment: dict[str, str]) -> None:
        log = self._beside(f"{setting}.log")
        limit = self.settings.timeout * BUILD_TIMEOUT_FACTOR
        with log.open("wb") as output:
            process = subprocess.Popen(
                command,
                shell=True,
                cwd=self.root,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        try:
            status = process.wait(limit)
        except subprocess.TimeoutExpired:
            kill_tree(process.pid)
            process.wait()
            raise BuildFailed(f"the {setting} command did not end within {limit:.0f} s", read_tail(log)) from None
        if -status in KILLED_FROM_OUTSIDE or status - 128 in KILLED_FROM_OUTSIDE:  # The second is a shell's spelling.
            raise MachineFault(f"the {setting} command was killed from outside")
        if status and is_disk_full(str(self.scratch.folder)):
            raise MachineFault(f"the {setting} command failed while the temporary folder was full")
        if status:
            raise BuildFailed(f"the {setting} command exited with status {status}", read_tail(log))

    def seal(self) -> None:
        """From now on, note which Python files change, here and in later copies."""
        self._seal = Seal(self.project.top, self.top, self.files)

    def rewritten(self) -> set[str]:
        return {path for side in (self, *self._copies) if side._seal for path in side._seal.broken()}

    def variant(self, version: str) -> Side:
        """A copy in a folder of its own that holds another version, and keeps what was built."""
        other = copy.copy(self)
        other._take_folder()
        shutil.copytree(self.top, other.top, symlinks=True)
        other._switch_to(version)
        if self._seal:
            other.seal()
        return other

    def remove(self) -> None:
        """Frees its room on the disk, which the end of the run would do anyway."""
        for side in (self, *self._copies):
            for path in side._retired:
                path.unlink()
            for folder in (side.top, side._beside("env")):
                shutil.rmtree(folder, ignore_errors=True)

    def make_copies(self, count: int) -> None:
        self._copies += [self.variant(self.version) for _ in range(count - len(self._copies))]

    def for_lane(self, lane: int) -> Side:
        return self._copies[lane - 1] if lane else self

    def renew_native_files(self) -> None:
        """One copy of a library can run several percent slower than another, by where the page cache holds it."""
        own = [Path(folder, name) for folder, (_, names) in self._listed().items() for name in names]
        for path in filter(is_native_file, own + (self.environment.unshared_files if self.environment else [])):
            old, new = self._beside(uuid.uuid4().hex), self._beside(uuid.uuid4().hex)
            shutil.copy2(path, new)
            # The old copy stays, or the next one would be given its very pages.
            old.hardlink_to(path)
            new.replace(path)  # In one step, since another lane may be loading it from the environment.
            self._retired.append(old)
        while sum(path.stat().st_size for path in self._retired) > MAX_RETIRED_BYTES:
            self._retired.pop(0).unlink()

    def _listed(self) -> dict[str, tuple[int, set[str]]]:
        """Each folder's time of change and its entries, as they were before any test ran."""
        self._listing = self._listing or {
            folder: (os.stat(folder).st_mtime_ns, {*folders, *files}) for folder, folders, files in os.walk(self.top)
        }
        return self._listing

    @contextlib.contextmanager
    def left_as_found(self) -> Iterator[None]:
        """Remove the files that the block adds. What tests leave on one side would set it apart from the other."""
        before = self._listed()
        yield
        for folder, (changed, names) in before.items():
            if not os.path.isdir(folder) or os.stat(folder).st_mtime_ns == changed:
                continue
            for name in set(os.listdir(folder)) - names - {"__pycache__"}:
                path = Path(folder, name)
                if path.is_dir() and not path.is_symlink():
                    shutil.rmtree(path, ignore_errors=True)
                elif path.suffix != ".pyc":
                    path.unlink(missing_ok=True)

    def _switch_to(self, version: str) -> None:
        if version == self.version:
            return
        changes = differences(self.project.top, self.version, version)
        for change in changes:
            path = self.top / change.path
            if path.is_file() or path.is_symlink():
                path.unlink()
            # Bytecode is checked by size and by time to the second, which an edit can leave alike.
            for stale in (path.parent / "__pycache__").glob(f"{path.stem}.*.pyc"):
                stale.unlink()
        write_some_files(self.project.top, version, {change.path for change in changes if change.new}, self.top)
        self.version, self.files = version, files_to_write(self.project.top, version)


def read_tail(path: Path, size: int = 4000) -> str:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - size))
        return file.read(size).decode(errors="replace").strip()


def side_environment(environment: dict[str, str], top: Path, roots: list[str]) -> dict[str, str]:
    """An environment in which any Python process imports the project from `top`."""
    paths = [str(top / root) for root in roots] + environment.get("PYTHONPATH", "").split(os.pathsep)
    return {**environment, "PYTHONPATH": os.pathsep.join(filter(None, paths))}
