import json


def read_records(text):
    return (json.loads(line) for line in text.split("\n"))


def summarize(text):
    """For each path: the number of requests, of server errors, and of bytes sent."""
    summary = {}
    for record in read_records(text):
        totals = summary.setdefault(record["path"], [0, 0, 0])
        totals[0] += 1
        totals[1] += record["status"] >= 500
        totals[2] += record.get("bytes", 0)
    return summary
