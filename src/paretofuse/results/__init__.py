"""What a run or a sweep returns, and all that is derived from it. `report` renders these."""
