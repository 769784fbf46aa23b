// out[s] is the matrix of x and the s-th span of y, times that span of v.
// Each thread keeps ROWS points of x in registers while tiles of y pass through shared memory.

struct __align__(16) Source { real at[DIM], v[COLUMNS]; };

__device__ __forceinline__ void read_point(const real* __restrict__ from, real* to) {
    #pragma unroll
    for (int c = 0; c < DIM; c++) to[c] = from[c];
}

extern "C" __global__ __launch_bounds__(THREADS) void multiply(
    const real* __restrict__ x, const real* __restrict__ y, const real* __restrict__ v,
    long long n, long long m, long long span,
    const real* __restrict__ p, const real* __restrict__ step_constants,
    const real* __restrict__ finish_constants, double* __restrict__ out
) {
    __shared__ Source tile[TILE];
    real own[ROWS][DIM];
    double totals[ROWS][COLUMNS] = {};
    long long top = (long long)blockIdx.x * ROWS * THREADS + threadIdx.x;
    #pragma unroll
    for (int r = 0; r < ROWS; r++) read_point(x + min(top + r * THREADS, n - 1) * DIM, own[r]);

    for (long long first = blockIdx.y * span; first < min(m, (blockIdx.y + 1) * span); first += TILE) {
        __syncthreads();
        if (threadIdx.x < TILE) {
            long long j = first + threadIdx.x;
            Source& source = tile[threadIdx.x];
            read_point(y + min(j, m - 1) * DIM, source.at);
            for (int k = 0; k < COLUMNS; k++) source.v[k] = j < m ? v[j * COLUMNS + k] : 0;
        }
        __syncthreads();

        real sums[ROWS][COLUMNS] = {};
        #pragma unroll UNROLL
        for (int i = 0; i < TILE; i++) {
            const Source other = tile[i];
            #pragma unroll
            for (int r = 0; r < ROWS; r++) {
                real folded = START;
                #pragma unroll
                for (int c = 0; c < DIM; c++) folded = step(step_constants, folded, own[r][c], other.at[c], p[c]);
                real value = finish(finish_constants, folded);
                #pragma unroll
                for (int k = 0; k < COLUMNS; k++) sums[r][k] += value * other.v[k];
            }
        }
        // Short sums pass to double precision, so their error does not grow with m.
        #pragma unroll
        for (int r = 0; r < ROWS; r++)
            for (int k = 0; k < COLUMNS; k++) totals[r][k] += sums[r][k];
    }

    #pragma unroll
    for (int r = 0; r < ROWS; r++)
        for (int k = 0; k < COLUMNS; k++)
            if (top + r * THREADS < n)
                out[(blockIdx.y * n + top + r * THREADS) * COLUMNS + k] = totals[r][k];
}
