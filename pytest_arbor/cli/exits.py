"""Turns whatever ends a command into an exit code and one line."""

import os
import sys
from collections.abc import Callable

from ..errors import ArborError, UsageError

INTERRUPTED = 2
DEBUG_VARIABLE = "PYTEST_ARBOR_DEBUG"


def guarded(action: Callable[[], int]) -> int:
    try:
        code = action()
        sys.stdout.flush()
    except KeyboardInterrupt:
        return _fail("interrupted.", INTERRUPTED)
    except ArborError as error:
        return _fail(str(error), error.exit_code)
    except BrokenPipeError:
        # The reader left, as `head` does. Python's last flush must not fail too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return UsageError.exit_code
    except OSError as error:
        return _fail(str(error), UsageError.exit_code)
    except Exception as error:
        if os.environ.get(DEBUG_VARIABLE):
            sys.excepthook(type(error), error, error.__traceback__)
        return _fail(
            f"internal error: {type(error).__name__}: {error}. Set {DEBUG_VARIABLE}=1 for the traceback.",
            ArborError.exit_code,
        )
    return code


def _fail(message: str, code: int) -> int:
    print(f"pytest-arbor: {message}", file=sys.stderr)
    return code
