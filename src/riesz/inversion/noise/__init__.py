"""The noise of an inversion: what the user states of it, and what is learned."""
