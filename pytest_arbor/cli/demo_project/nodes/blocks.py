import json

BLOCK = 8192


def read_records(text):
    start = 0
    while start < len(text):
        end = text.find("\n", start + BLOCK)
        end = len(text) if end < 0 else end
        lines = filter(str.strip, text[start:end].split("\n"))
        yield from json.loads("[" + ",".join(lines) + "]")
        start = end + 1


def summarize(text):
    """For each path: the number of requests, of server errors, and of bytes sent."""
    summary = {}
    for record in read_records(text):
        totals = summary.setdefault(record["path"], [0, 0, 0])
        totals[0] += 1
        totals[1] += record["status"] >= 500
        totals[2] += record.get("bytes", 0)
    return summary
