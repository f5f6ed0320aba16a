"""Tools for testing paretofuse and its plug-ins.

`contracts` has the tests that every component must pass, and needs pytest. `inline` runs an
experiment without a server, and `synthetic` writes small corpora.
"""

import sys

if "pytest" in sys.modules:  # so that a failed assertion in a contract shows its values
    sys.modules["pytest"].register_assert_rewrite("paretofuse.testing.contracts")
