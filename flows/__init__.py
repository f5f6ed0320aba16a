"""The Prefect flows. Each reads as its pipeline, and leaves the work to the tasks."""
