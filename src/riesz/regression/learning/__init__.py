"""Learning a kernel from a table, by evidence on blocks of its rows."""
