// Square roots and powers of two without the library's branches for special cases.

__device__ __forceinline__ float root(float x) {
    float result;
    asm("sqrt.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x));
    return result;
}

// One third-order step takes the hardware's 20 bits to all 53.
__device__ __forceinline__ double root(double x) {
    double inverse, above_zero = __hiloint2double(max(__double2hiint(x), 1 << 20), 0);
    asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(inverse) : "d"(above_zero));
    double guess = x * inverse, miss = fma(-guess, inverse, 1.0);
    return fma(guess * miss, fma(miss, 0.375, 0.5), guess);
}

// 2^(scale * x)
__device__ __forceinline__ float power_of_two(float scale, float x) {
    float result;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(scale * x));
    return result;
}

// The range is checked in integers, which leaves the double-precision units to the polynomial.
__device__ __forceinline__ double power_of_two(double scale, double x) {
    const double rounder = 6755399441055744.0;  // Adding 1.5 * 2^52 leaves a whole number in the low bits.
    double shifted = fma(scale, x, rounder), fraction = fma(scale, x, rounder - shifted);
    double near_one = POWER_OF_TWO_NEAR_ZERO(fraction);
    int high = __double2hiint(near_one) + (min(__double2loint(shifted), 1023) << 20);
    bool vanishes = __double_as_longlong(shifted) < __double_as_longlong(rounder) - 1000;
    return vanishes ? 0.0 : __hiloint2double(high, __double2loint(near_one));
}

__device__ __forceinline__ float magnitude(float x) { return fabsf(x); }

__device__ __forceinline__ double magnitude(double x) {
    return __hiloint2double(__double2hiint(x) & 0x7fffffff, __double2loint(x));
}
