"""The convex program behind ICEL, and its two solvers."""
