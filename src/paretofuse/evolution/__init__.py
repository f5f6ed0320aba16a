"""Multi-objective search over bit strings, by ask and tell. It knows no classifier."""
