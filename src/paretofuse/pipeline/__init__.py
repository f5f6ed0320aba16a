"""The steps of the pipeline. Each module has a step's computation, and beside it its planning.

A stage function is pure: settings and input values go in, and one value comes out. A `plan_`
function adds calls of it to a graph, and does no I/O. Every run plans, but only workers compute,
so a stage function imports what is slow to import, such as scikit-learn, when it is called.
"""
