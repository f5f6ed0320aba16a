"""Tools for testing paretofuse and its plug-ins. Only `contracts` needs pytest."""

import sys

if "pytest" in sys.modules:  # so that a failed assertion in a contract shows its values
    sys.modules["pytest"].register_assert_rewrite("paretofuse.testing.contracts")
