"""What is predicted, such as a class for each sample or events in time, and how it is scored."""
