import re

RECORD = re.compile(r'"path": "([^"]*)", "status": (\d+)(?:, "bytes": (\d+))?')


def read_records(text):
    for match in RECORD.finditer(text):
        yield {"path": match[1], "status": int(match[2]), "bytes": int(match[3] or 0)}


def summarize(text):
    """For each path: the number of requests, of server errors, and of bytes sent."""
    summary = {}
    for record in read_records(text):
        totals = summary.setdefault(record["path"], [0, 0, 0])
        totals[0] += 1
        totals[1] += record["status"] >= 500
        totals[2] += record.get("bytes", 0)
    return summary
