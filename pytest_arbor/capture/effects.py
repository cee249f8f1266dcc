"""Tells which of Python's audit events would change something outside the process."""

import os
from typing import Any

WRITES, DELETES, SPAWNS, CONNECTS = "writes files", "deletes files", "starts or signals processes", "uses the network"
_EVENTS = {
    WRITES: "os.chflags os.chmod os.chown os.link os.mkdir os.removexattr os.rename os.setxattr os.symlink os.truncate "
    "os.utime shutil.copyfile shutil.copytree shutil.move syslog.syslog tempfile.mkdtemp tempfile.mkstemp "
    "winreg.CreateKey winreg.DeleteKey winreg.DeleteValue winreg.SetValue",
    DELETES: "os.remove os.rmdir shutil.rmtree",
    SPAWNS: "_winapi.CreateProcess os.exec os.fork os.forkpty os.kill os.killpg os.posix_spawn os.spawn os.startfile "
    "os.system subprocess.Popen webbrowser.open",
    CONNECTS: "socket.bind socket.connect socket.getaddrinfo socket.gethostbyaddr socket.gethostbyname "
    "socket.getnameinfo socket.sendmsg socket.sendto socket.sethostname",
}
_EFFECTS = {event: effect for effect, events in _EVENTS.items() for event in events.split()}
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND


def effect_of(event: str, args: tuple[Any, ...]) -> str | None:
    if event == "open":
        return WRITES if args[2] & _WRITING and args[0] != os.devnull and type(args[0]) is not int else None
    if event == "sqlite3.connect":
        return None if args[0] == ":memory:" else WRITES
    return _EFFECTS.get(event)
