// As `multiply`, for squared distances taken as |x|^2 + |y|^2 - 2 x.y on the tensor cores.
// A warp keeps ROWS strips of 16 points of x in registers, and meets 8 points of y at a time.
// Four neighbouring lanes share a point, and each holds every fourth coordinate of it.

constexpr int DEPTH = (DIM + 3) / 4;

// Tensor cores read 11 bits of a float, so it goes in as two parts.
struct __align__(8) Split { unsigned low, high; };

__device__ __forceinline__ double operand(double x) { return x; }

__device__ __forceinline__ Split operand(float x) {
    unsigned high = (__float_as_uint(x) + 0x1000) & 0xffffe000;
    return {__float_as_uint(x - __uint_as_float(high)), high};
}

// c += a (16 x 4) times b (4 x 8). Lane 4g + t holds a[g, t] and a[g + 8, t], b[t, g], and
// c[g, 2t], c[g, 2t + 1], c[g + 8, 2t] and c[g + 8, 2t + 1].
__device__ __forceinline__ void accumulate(double* c, double upper, double lower, double b) {
#if __CUDA_ARCH__ >= 900
    asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
        : "+d"(c[0]), "+d"(c[1]), "+d"(c[2]), "+d"(c[3]) : "d"(upper), "d"(lower), "d"(b));
#else
    for (int half = 0; half < 2; half++)
        asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
            : "+d"(c[2 * half]), "+d"(c[2 * half + 1]) : "d"(half ? lower : upper), "d"(b));
#endif
}

__device__ __forceinline__ void accumulate(float* c, Split upper, Split lower, Split b) {
    asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        "mma.sync.aligned.m16n8k4.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5}, {%9}, {%0,%1,%2,%3};"
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
        : "r"(upper.high), "r"(lower.high), "r"(upper.low), "r"(lower.low), "r"(b.low), "r"(b.high));
}

typedef decltype(operand(real())) Operand;

template <typename T> __device__ __forceinline__ T sum_of_four_lanes(T x) {
    x += __shfl_xor_sync(~0u, x, 1);
    return x + __shfl_xor_sync(~0u, x, 2);
}

// Stores this lane's share of a point, and returns the point's squared norm.
__device__ __forceinline__ real read_point(const real* __restrict__ from, real scale, Operand* to, int stride) {
    real norm = 0;
    #pragma unroll
    for (int k = 0; k < DEPTH; k++) {
        int c = 4 * k + threadIdx.x % 4;
        real value = c < DIM ? from[c] : 0;
        norm += value * value;
        to[k * stride] = operand(scale * value);
    }
    return sum_of_four_lanes(norm);
}

extern "C" __global__ __launch_bounds__(THREADS) void multiply_expanded(
    const real* __restrict__ x, const real* __restrict__ y, const real* __restrict__ v,
    long long n, long long m, long long span,
    const real* __restrict__ p, const real* __restrict__ step_constants,
    const real* __restrict__ finish_constants, double* __restrict__ out
) {
    struct __align__(16) Pair { real norm[2], v[COLUMNS][2]; };
    __shared__ Operand tile[TILE / 8][DEPTH][32];
    __shared__ Pair pairs[TILE / 2];
    const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    const long long top = ((long long)blockIdx.x * (THREADS / 32) + warp) * 16 * ROWS + lane / 4;

    Operand own[2 * ROWS][DEPTH];
    real norms[2 * ROWS];
    double totals[2 * ROWS][COLUMNS] = {};
    #pragma unroll
    for (int r = 0; r < 2 * ROWS; r++) norms[r] = read_point(x + min(top + 8 * r, n - 1) * DIM, 1, own[r], 1);

    for (long long first = blockIdx.y * span; first < min(m, (blockIdx.y + 1) * span); first += TILE) {
        __syncthreads();
        #pragma unroll
        for (int pass = 0; pass < 4 * TILE / THREADS; pass++) {
            int i = (pass * THREADS + threadIdx.x) / 4;
            long long j = first + i;
            real norm = read_point(y + min(j, m - 1) * DIM, -2, &tile[i / 8][0][lane], 32);
            if (lane % 4 == 0) pairs[i / 2].norm[i % 2] = norm;
            for (int k = lane % 4; k < COLUMNS; k += 4) pairs[i / 2].v[k][i % 2] = j < m ? v[j * COLUMNS + k] : 0;
        }
        __syncthreads();

        real sums[2 * ROWS][COLUMNS] = {};
        #pragma unroll UNROLL
        for (int i = 0; i < TILE / 8; i++) {
            const Pair pair = pairs[4 * i + lane % 4];
            real folded[4 * ROWS];
            #pragma unroll
            for (int e = 0; e < 4 * ROWS; e++) folded[e] = norms[e / 2] + pair.norm[e % 2];
            #pragma unroll
            for (int k = 0; k < DEPTH; k++) {
                const Operand other = tile[i][k][lane];
                #pragma unroll
                for (int r = 0; r < ROWS; r++) accumulate(folded + 4 * r, own[2 * r][k], own[2 * r + 1][k], other);
            }
            #pragma unroll
            for (int e = 0; e < 4 * ROWS; e++) {
                real value = finish(finish_constants, magnitude(folded[e]));
                #pragma unroll
                for (int k = 0; k < COLUMNS; k++) sums[e / 2][k] += value * pair.v[k][e % 2];
            }
        }
        #pragma unroll
        for (int r = 0; r < 2 * ROWS; r++)
            for (int k = 0; k < COLUMNS; k++) totals[r][k] += sums[r][k];
    }

    #pragma unroll
    for (int r = 0; r < 2 * ROWS; r++)
        for (int k = 0; k < COLUMNS; k++) {
            double total = sum_of_four_lanes(totals[r][k]);
            if (lane % 4 == 0 && top + 8 * r < n) out[(blockIdx.y * n + top + 8 * r) * COLUMNS + k] = total;
        }
}
