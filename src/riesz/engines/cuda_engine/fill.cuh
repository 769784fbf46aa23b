// out[i, j] is the formula at x[i] and y[j]. `y` comes transposed.
// With no coordinates, the folded values are read from `out`, where a matrix product left them.
extern "C" __global__ __launch_bounds__(THREADS) void fill(
    const real* __restrict__ x, const real* __restrict__ y, long long n, long long m, int dim,
    const real* __restrict__ p, const real* __restrict__ step_constants,
    const real* __restrict__ finish_constants, real* out
) {
    long long across = (m + THREADS - 1) / THREADS;
    long long top = blockIdx.x / across * ROWS, j = blockIdx.x % across * THREADS + threadIdx.x;
    if (j >= m) return;

    real folded[ROWS];
    #pragma unroll
    for (int r = 0; r < ROWS; r++) folded[r] = dim || top + r >= n ? START : out[(top + r) * m + j];
    for (int c = 0; c < dim; c++) {
        real other = y[c * m + j];
        #pragma unroll
        for (int r = 0; r < ROWS; r++)
            folded[r] = step(step_constants, folded[r], x[min(top + r, n - 1) * dim + c], other, p[c]);
    }

    #pragma unroll
    for (int r = 0; r < ROWS; r++)
        if (top + r < n) out[(top + r) * m + j] = finish(finish_constants, folded[r]);
}
