"""Turning the columns of a data frame into numbers."""
