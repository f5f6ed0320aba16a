"""Tools for testing paretofuse and its plug-ins."""
