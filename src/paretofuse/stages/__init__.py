"""The pure functions that a plan is made of: settings and input values in, one value out."""
