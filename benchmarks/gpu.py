"""The GPU engine beside PyKeOps and GPyTorch, on generated data."""

from functools import partial

import numpy as np

import riesz
from benchmarks.harness import geometric_mean, peer, run_parts, table, timed
from benchmarks.kernels import CASES, keops_product, problem


def products():
    cupy, torch, lazy = peer("cupy"), peer("torch"), peer("pykeops.torch").LazyTensor

    def finished(function, *arguments):
        result = function(*arguments)
        torch.cuda.synchronize()
        return result

    def row(name, dtype, dim):
        host = [array.astype(dtype) for array in problem(2**20, 2**14, dim)]
        ours, theirs = map(cupy.asarray, host), [torch.from_numpy(a).cuda() for a in host]
        kernel = CASES[name][0](dim**0.5)
        seconds, found = timed(partial(finished, kernel.matvec, *ours), repeats=7)
        call = partial(finished, keops_product, lazy, name, *theirs, dim**0.5)
        peer_seconds, _ = timed(call, repeats=7)
        X, Y, v = (array.astype(float) for array in host)
        expected = kernel.matvec(X[:4096], Y, v)
        gap = float(abs(found[:4096].get() - expected).max() / abs(expected).max())
        return name, dtype, dim, 1e3 * seconds, 1e3 * peer_seconds, peer_seconds / seconds, gap

    precisions = ("float32", "float64")
    rows = [row(name, dtype, dim) for name in CASES for dtype in precisions for dim in (4, 8, 32)]
    header = ("kernel", "precision", "d", "riesz, ms", "PyKeOps, ms", "ratio", "from the CPU")
    table(f"2^20 × 2^14 products on one {torch.cuda.get_device_name()}", header, rows)
    print(f"\nGeometric mean of the ratios: {geometric_mean(row[5] for row in rows):.2f}")


def generated(rows, dim, seed):
    """A smooth function of every column, with interactions, and noise of 0.1."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (rows, dim))
    mixed = X @ np.random.default_rng(dim).normal(size=(dim, 6)) * 1.5 / dim**0.5
    truth = np.sin(2 * mixed[:, :3] + mixed[:, 3:] ** 2).sum(axis=1) + abs(X[:, 0] * X[:, 1])
    return X, truth + 0.1 * rng.normal(size=rows)


def rmse(predicted, y):
    return float(np.sqrt(np.mean((predicted - y) ** 2)))


def ours(rows, dim):
    peer("cupy")
    (X, y), (new, truth) = generated(rows, dim, 0), generated(10_000, dim, 1)
    model = riesz.SpectralRegressor(device="cuda")
    model.fit(X[:20_000], y[:20_000])  # Loads the libraries and compiles the loops.
    seconds, _ = timed(lambda: model.fit(X, y), repeats=1, warm=False)
    return "riesz", seconds, rmse(model.predict(new), truth)


def exact_gp(X, y, steps=50):
    """GPyTorch's exact regression, set up as in its tutorial, with a length for each column."""
    gp, torch = peer("gpytorch"), peer("torch")
    X, y = (torch.tensor(array, dtype=torch.float32).cuda() for array in (X, y))

    class Model(gp.models.ExactGP):
        def forward(self, x):
            return gp.distributions.MultivariateNormal(self.level(x), self.covariance(x))

    model = Model(X, y, gp.likelihoods.GaussianLikelihood())
    model.level = gp.means.ConstantMean()
    model.covariance = gp.kernels.ScaleKernel(gp.kernels.RBFKernel(ard_num_dims=X.shape[1]))
    evidence = gp.mlls.ExactMarginalLogLikelihood(model.likelihood, model.cuda())
    optimiser = torch.optim.Adam(model.parameters(), lr=0.1)
    for _ in range(steps):
        optimiser.zero_grad()
        (-evidence(model(X), y)).backward()
        optimiser.step()
    model.eval()

    def predict(new):
        with torch.no_grad(), gp.settings.skip_posterior_variances():
            return model(torch.tensor(new, dtype=torch.float32).cuda()).mean.cpu().numpy()

    predict(X[:1].cpu().numpy())  # The first prediction solves the system.
    return predict


def fit():
    rows = [ours(40_000, 8)]
    peer("cupy").get_default_memory_pool().free_all_blocks()
    (X, y), (new, truth) = generated(40_000, 8, 0), generated(10_000, 8, 1)
    exact_gp(X[:2000], y[:2000], steps=2)
    seconds, predict = timed(lambda: exact_gp(X, y), repeats=1, warm=False)
    rows.append(("GPyTorch", seconds, rmse(predict(new), truth)))
    table("Default fit of 40,000 × 8", ("", "seconds", "test RMSE"), rows)
    print(f"\nRatio of the times: {rows[1][1] / rows[0][1]:.1f}")
    peer("torch").cuda.empty_cache()


def million():
    table("Default fit of 1,000,000 × 10", ("", "seconds", "test RMSE"), [ours(10**6, 10)])


def main(parts=()):
    run_parts({"products": products, "fit": fit, "million": million}, parts)
