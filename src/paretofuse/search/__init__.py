"""The two search problems, feature subsets and network sizes, and their fitness."""
