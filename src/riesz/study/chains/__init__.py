"""Means from the draws of a Markov chain."""
