import json

from jsonlog.reader import summarize


def make_log(count):
    records = (
        {
            "path": f"/items/{number % 20}",
            "status": 500 if number % 50 == 0 else 200,
            "bytes": number % 900,
            "agent": f"client/{number % 7}",
        }
        for number in range(count)
    )
    return "\n".join(map(json.dumps, records))


def test_counts_requests_errors_and_bytes():
    text = '{"path": "/", "status": 200, "bytes": 5}\n{"path": "/", "status": 503, "bytes": 7}\n'
    assert summarize(text) == {"/": [2, 1, 12]}


def test_skips_blank_lines():
    assert summarize('\n{"path": "/", "status": 200}\n\n') == {"/": [1, 0, 0]}


def test_summarize(arbor):
    assert len(arbor(summarize, make_log(2000))) == 20
