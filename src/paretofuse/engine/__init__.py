"""Running a graph of pure stages: their keys, the scheduler and the executors."""
