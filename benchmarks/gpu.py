"""The GPU engine beside PyKeOps and GPyTorch, on generated data."""

from functools import partial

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


def main(parts=()):
    run_parts({"products": products}, parts)
