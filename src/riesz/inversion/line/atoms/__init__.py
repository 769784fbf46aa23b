"""A prior for f on a line: peaks and edges, of unknown number and place, on a Gaussian ground.

Sums of such atoms are the priors of Wolpert, Clyde and Tu (Annals of Statistics 39, 2011). Here
they are found by a deterministic search, and weighed by Laplace's approximation of the evidence.
A *cost* is minus twice a log probability, so that a misfit's is its χ².
"""
