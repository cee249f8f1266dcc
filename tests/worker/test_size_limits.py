import pytest

from pytest_arbor.worker.size_limits import SizeLimits

CLASS = """
class Store:
    limit = 50
    def __init__(self):
        self.__items, self.__used = [], 0
    def __len__(self):
        return len(self.__items)
    def evict(self):
        self.__items.pop(0)
    def add(self):
        self.__items.append(0)
        self.__used += 1
        {}
run = Store().add
"""
FUNCTION = "items, LIMIT = [], 50\ndef run():\n    global items\n    items.append(0)\n    {}\n"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (FUNCTION.format("if len(items) > LIMIT: items.clear()"), [(3, 50)]),
        (FUNCTION.format("while LIMIT * 2 <= len(items): items.pop()"), [(3, 100)]),
        (FUNCTION.format("if items and len(items) == 50: return"), [(3, 50)]),
        (FUNCTION.format("del items[:-LIMIT]"), [(3, 50)]),
        (FUNCTION.format("items = items[-LIMIT:]"), [(3, 50)]),
        (FUNCTION.format("items[:] = items[-LIMIT:]"), [(3, 50)]),
        (CLASS.format("if len(self.__items) > self.limit: self.evict()"), [(3, 50)]),
        (CLASS.format("while self.__used + 1 > self.limit: self.evict()"), [(4, 50)]),
        (FUNCTION.format("recent = items[-LIMIT:]"), []),
        (FUNCTION.format("if len(items) > LIMIT: print('that is many')"), []),
        (FUNCTION.format("if len(items) > LIMIT: print('that is many', len(items))"), []),
        (FUNCTION.format("if len(items) > items.pop() + 9: items.clear()"), []),
        (FUNCTION.format("pass"), []),
    ],
)
def test_only_a_limit_that_the_code_enforces_is_found(tmp_path, source, expected):
    (file := tmp_path / "work.py").write_text(source)
    exec(compile(source, file, "exec"), names := {})
    run, limits = names["run"], SizeLimits()
    run(), run(), limits.follow(run, ((), {}))
    assert [(each.level, each.bound) for each in limits.found.values() if each.level < each.bound] == expected
