"""`pytest-arbor merge`."""

import codecs
import sys
from argparse import Namespace
from collections import Counter
from pathlib import Path

import msgspec

from ..errors import UsageError
from ..files import read_limited
from ..judge.shard_results import merge
from ..report.terminal import make_console, print_result
from ..result import SCHEMA_VERSION, Result
from .outcome import as_json, next_command, write_reports

MAX_RESULT_MIB = 64


def run_merge(args: Namespace) -> int:
    for path in (path for path, count in Counter(args.files).items() if count > 1):
        raise UsageError(f"{path} is given twice.")
    results = {str(path): _read(path) for path in args.files}
    merged = merge(results)
    arguments = next(result.shard.arguments for result in results.values() if result.shard)
    merged.next_command = next_command(arguments, merged)
    print_result(make_console(sys.stderr if args.json else None), merged)
    if args.json:
        sys.stdout.buffer.write(as_json(merged))
    write_reports(merged, markdown=args.markdown, junit=args.junitxml)
    return merged.exit_code


def _read(path: Path) -> Result:
    try:
        result = msgspec.json.decode(read_limited(path, MAX_RESULT_MIB).removeprefix(codecs.BOM_UTF8), type=Result)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise UsageError(f"{path} is not a result that --arbor-json wrote: {error}.") from None
    if result.schema_version > SCHEMA_VERSION:
        raise UsageError(f"{path} was written by a newer pytest-arbor. Upgrade this one.")
    return result
