"""What a run shows: files, the page, the terminal table and the Prefect artifacts."""
