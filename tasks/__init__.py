"""The Prefect tasks that the flows call. Each is thin: the work is in `runs` and `engine`."""
