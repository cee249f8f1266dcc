"""The hold-out: inputs that whoever writes a patch never sees."""

import json

from jsonlog.reader import summarize


def test_paths_with_quotes_and_accents():
    path = '/search?q="café"'
    assert summarize(json.dumps({"path": path, "status": 200})) == {path: [1, 0, 0]}


def test_keys_in_any_order():
    assert summarize('{"bytes":3,"status":500,"path":"/"}') == {"/": [1, 1, 3]}


def test_summarize_fresh_logs(arbor):
    def make_log(rng):
        records = (
            {"status": rng.choice([200, 404, 502]), "path": f"/{rng.randrange(30)}", "tags": ["a", "b"]}
            for _ in range(1500)
        )
        return "\n".join(map(json.dumps, records))

    arbor.fresh(summarize, make_log)
