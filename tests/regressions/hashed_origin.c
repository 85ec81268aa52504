/* A long chain of shared invariant values in an address gives no exponential output. */
#include <stdio.h>
#include <stdlib.h>
static inline unsigned mix(unsigned h) { for (int r = 0; r < 8; r++) { h ^= h << 13; h ^= h >> 17; h ^= h << 5; } return h; }
__attribute__((noinline)) void f(unsigned *restrict o, const unsigned *a, unsigned seed, int n) {
    for (int i = 0; i < n; i++) o[i] = a[i + (long)(mix(seed) & 63)];
}

int main(void)
{
    static unsigned o[256], a[400];
    for (int i = 0; i < 400; i++) a[i] = i;
    f(o, a, 7, 256);
    unsigned long sum = 0;
    for (int i = 0; i < 256; i++) sum = sum * 31 + (unsigned long)o[i];
    printf("%lu\n", sum);
    return 0;
}
