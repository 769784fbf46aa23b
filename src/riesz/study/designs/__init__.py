"""Where f is evaluated, and what existing runs say about how they were placed."""
