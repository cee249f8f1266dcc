import json


def read_records(text):
    start = 0
    while start < len(text):
        end = text.find("\n", start)
        end = len(text) if end < 0 else end
        line = text[start:end]
        start = end + 1
        if line.strip():
            yield json.JSONDecoder().decode(line)


def summarize(text):
    """For each path: the number of requests, of server errors, and of bytes sent."""
    summary = {}
    for record in read_records(text):
        totals = summary.setdefault(record["path"], [0, 0, 0])
        totals[0] += 1
        totals[1] += record["status"] >= 500
        totals[2] += record.get("bytes", 0)
    return summary
