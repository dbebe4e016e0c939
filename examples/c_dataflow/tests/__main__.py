"""Runs every test. With a FILE as its argument, it writes there how many passed, failed and were skipped."""

import sys
import unittest
from pathlib import Path

from c_dataflow.tests.support import DAEMONS

folder = Path(__file__).parent
with DAEMONS:
    result = unittest.TextTestRunner().run(
        unittest.defaultTestLoader.discover(str(folder), "*_test.py", str(folder.parents[1]))
    )
failed, skipped = len(result.failures) + len(result.errors), len(result.skipped)
for file in sys.argv[1:]:
    Path(file).write_text(f"{result.testsRun - failed - skipped} {failed} {skipped}\n")
sys.exit(failed > 0 or result.testsRun == 0)
