/* A deep network of selections in double takes no exponential time. */
#include <stdio.h>
#include <stdlib.h>
static inline double lo(double x, double y) { return x < y ? x : y; }
static inline double hi(double x, double y) { return x < y ? y : x; }
__attribute__((noinline)) void f(float *restrict o, const float *a, int n) {
    for (int i = 0; i < n; i++) {
        double t, v0 = a[i], v1 = a[i + 1], v2 = a[i + 2], v3 = a[i + 3];
        t = lo(v1, v2); v2 = hi(v1, v2); v1 = t;
        t = lo(v0, v3); v3 = hi(v0, v3); v0 = t;
        t = lo(v0, v1); v1 = hi(v0, v1); v0 = t;
        t = lo(v2, v3); v3 = hi(v2, v3); v2 = t;
        t = lo(v1, v2); v2 = hi(v1, v2); v1 = t;
        t = lo(v0, v3); v3 = hi(v0, v3); v0 = t;
        t = lo(v0, v1); v1 = hi(v0, v1); v0 = t;
        t = lo(v2, v3); v3 = hi(v2, v3); v2 = t;
        t = lo(v1, v2); v2 = hi(v1, v2); v1 = t;
        t = lo(v0, v3); v3 = hi(v0, v3); v0 = t;
        t = lo(v0, v1); v1 = hi(v0, v1); v0 = t;
        t = lo(v2, v3); v3 = hi(v2, v3); v2 = t;
        t = lo(v1, v2); v2 = hi(v1, v2); v1 = t;
        t = lo(v0, v3); v3 = hi(v0, v3); v0 = t;
        t = lo(v0, v1); v1 = hi(v0, v1); v0 = t;
        t = lo(v2, v3); v3 = hi(v2, v3); v2 = t;
        t = lo(v1, v2); v2 = hi(v1, v2); v1 = t;
        t = lo(v0, v3); v3 = hi(v0, v3); v0 = t;
        t = lo(v0, v1); v1 = hi(v0, v1); v0 = t;
        t = lo(v2, v3); v3 = hi(v2, v3); v2 = t;
        t = lo(v1, v2); v2 = hi(v1, v2); v1 = t;
        t = lo(v0, v3); v3 = hi(v0, v3); v0 = t;
        t = lo(v0, v1); v1 = hi(v0, v1); v0 = t;
        t = lo(v2, v3); v3 = hi(v2, v3); v2 = t;
        t = lo(v1, v2); v2 = hi(v1, v2); v1 = t;
        t = lo(v0, v3); v3 = hi(v0, v3); v0 = t;
        t = lo(v0, v1); v1 = hi(v0, v1); v0 = t;
        t = lo(v2, v3); v3 = hi(v2, v3); v2 = t;
        t = lo(v1, v2); v2 = hi(v1, v2); v1 = t;
        t = lo(v0, v3); v3 = hi(v0, v3); v0 = t;
        t = lo(v0, v1); v1 = hi(v0, v1); v0 = t;
        t = lo(v2, v3); v3 = hi(v2, v3); v2 = t;
        t = lo(v1, v2); v2 = hi(v1, v2); v1 = t;
        t = lo(v0, v3); v3 = hi(v0, v3); v0 = t;
        t = lo(v0, v1); v1 = hi(v0, v1); v0 = t;
        t = lo(v2, v3); v3 = hi(v2, v3); v2 = t;
        t = lo(v1, v2); v2 = hi(v1, v2); v1 = t;
        t = lo(v0, v3); v3 = hi(v0, v3); v0 = t;
        t = lo(v0, v1); v1 = hi(v0, v1); v0 = t;
        t = lo(v2, v3); v3 = hi(v2, v3); v2 = t;
        t = lo(v1, v2); v2 = hi(v1, v2); v1 = t;
        t = lo(v0, v3); v3 = hi(v0, v3); v0 = t;
        t = lo(v0, v1); v1 = hi(v0, v1); v0 = t;
        t = lo(v2, v3); v3 = hi(v2, v3); v2 = t;
        o[i] = v1;
    }
}

int main(void)
{
    static float o[256], a[256];
    for (int i = 0; i < 256; i++) a[i] = i;
    f(o, a, 250);
    unsigned long sum = 0;
    for (int i = 0; i < 256; i++) sum = sum * 31 + (unsigned long)o[i];
    printf("%lu\n", sum);
    return 0;
}
