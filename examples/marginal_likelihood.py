"""Which logistic regression do the breast cancer data favour: 3 coefficients or 10?

The evidence for each is its likelihood averaged over the prior. It is near exp(-100), and almost
all of it lies in a tiny part of the prior, so the integral is taken in logarithms.
"""

import numpy as np
from scipy import stats
from sklearn.datasets import load_breast_cancer

import riesz

features, benign = load_breast_cancer(return_X_y=True)


def log_evidence(size):
    columns = np.column_stack([np.ones(len(benign)), stats.zscore(features[:, : size - 1])])
    signed = columns.T * (2 * benign - 1)

    def log_likelihood(coefficients):
        return -np.logaddexp(0, -coefficients @ signed).sum(axis=1)

    prior = riesz.Normal(np.zeros(size), 5**2)
    return riesz.integrate(log_likelihood, prior, log=True, atol=0.01, rng=0)


small, large = log_evidence(3), log_evidence(10)
print(f" 3 coefficients: {small}\n10 coefficients: {large}")
print(f"The log Bayes factor for the larger model is {large.estimate - small.estimate:.2f}.")
