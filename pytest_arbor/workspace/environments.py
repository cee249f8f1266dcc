"""The virtual environment that the `install` setting fills for one side."""

import filecmp
import importlib.util
import os
import site
import sys
import sysconfig
import venv
from collections.abc import Mapping, Sequence
from pathlib import Path

from .layout import is_native_file

# With these, an installer would write somewhere else, or take what it finds there for installed.
_MISLEADING_VARIABLES = ("PIP_TARGET", "PIP_PREFIX", "PIP_ROOT", "PIP_PYTHON", "PYTHONPATH", "CONDA_DEFAULT_ENV")
_IS_WINDOWS = os.name == "nt"


class Environment:
    """It starts empty, so that an installer leaves nothing out. The user's then fills its gaps, such as pytest."""

    def __init__(self, folder: Path, installed_from: Path) -> None:
        self.folder = folder
        self.installed_from = installed_from
        paths = sysconfig.get_paths("nt" if _IS_WINDOWS else "posix_prefix", {"base": folder, "platbase": folder})
        self.packages, self._scripts = Path(paths["purelib"]), Path(paths["scripts"])
        self.python = str(self._scripts / ("python.exe" if _IS_WINDOWS else "python"))
        # The native files that some other side lacks, or has in another version.
        self.unshared_files: list[Path] = []

    def create(self) -> None:
        venv.create(self.folder, symlinks=not _IS_WINDOWS)
        self._lend_pip()

    def activation(self) -> dict[str, str]:
        """The variables by which programs and installers find it."""
        return {
            "PATH": search_path(self.python),
            "VIRTUAL_ENV": str(self.folder),
            "UV_PROJECT_ENVIRONMENT": str(self.folder),
            "UV_PYTHON": self.python,
        }

    def for_installer(self, inherited: Mapping[str, str]) -> dict[str, str]:
        kept = {name: value for name, value in inherited.items() if name not in _MISLEADING_VARIABLES}
        # Like pip, uv is to compile: otherwise the side whose unit tests ran would start up faster at first.
        return {**kept, **self.activation(), "PIP_USER": "0", "UV_COMPILE_BYTECODE": "1"}

    def fall_back_on_users(self) -> None:
        folders = [*[site.getusersitepackages()] * bool(site.ENABLE_USER_SITE), *site.getsitepackages()]
        calls = "".join(f"; site.addsitedir({folder!a})" for folder in folders)
        # Python reads these files in the order of their names.
        (self.packages / "zzz-pytest-arbor.pth").write_text(f"import site{calls}\n")

    def _lend_pip(self) -> None:
        """The user's `pip` command would install into the user's environment, and `ensurepip` takes seconds."""
        lent = self.folder / "lent"
        lent.mkdir()
        if (pip := importlib.util.find_spec("pip")) and pip.origin:
            (lent / "pip").symlink_to(Path(pip.origin).parent, target_is_directory=True)
        places = (lent, *Path(sysconfig.get_path("stdlib")).glob("ensurepip/_bundled/pip-*.whl"))
        (self.packages / "lent-pip.pth").write_bytes(os.fsencode("\n".join(map(str, places))))
        suffix, text = (
            (".bat", '@"%~dp0python" -m pip %*\n')
            if _IS_WINDOWS
            else ("", '#!/bin/sh\nexec "${0%/*}/python" -m pip "$@"\n')
        )
        for name in ("pip", "pip3", f"pip3.{sys.version_info.minor}"):
            script = self._scripts / f"{name}{suffix}"
            script.write_text(text)
            script.chmod(0o755)


def search_path(python: str = sys.executable) -> str:
    """Even if nobody activated it, `python` must be this one: another would build extensions that we can't load."""
    folders = dict.fromkeys(map(os.path.dirname, (python, sys.executable)))
    return os.pathsep.join((*folders, os.environ.get("PATH", os.defpath)))


def share_native_files(environments: Sequence[Environment]) -> None:
    """Two copies of a library can differ in speed, so one that is alike on all sides becomes one file."""
    listings = [
        {path.relative_to(each.packages) for path in each.packages.rglob("*") if is_native_file(path)}
        for each in environments
    ]
    shared = set()
    for name in set.intersection(*listings):
        first, *others = (each.packages / name for each in environments)
        apart = [other for other in others if not first.samefile(other)]
        if all(filecmp.cmp(first, other, shallow=False) for other in apart):
            shared.add(name)
            for other in apart:
                other.unlink()
                other.hardlink_to(first)
    for environment, names in zip(environments, listings, strict=True):
        environment.unshared_files = [environment.packages / name for name in names - shared]
