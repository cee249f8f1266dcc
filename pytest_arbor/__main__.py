"""`python -m pytest_arbor`, the same as the `pytest-arbor` script."""

import sys

from .cli.main import main

sys.exit(main())
