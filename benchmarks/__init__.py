"""Speed, memory and quality, measured. Each module's `rows` yields the rows of one table."""
