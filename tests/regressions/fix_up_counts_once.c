/* A sum that comes before the rare branch counts each lane once, also those that then run as scalars. */
#include <stdio.h>
__attribute__((noinline)) long f(long *out, const long *a, const long *d, const long *w, int n)
{
    long total = 0;
    for (int i = 0; i < n; i++) {
        total -= w[i];
        out[i] = __builtin_expect(d[i] != 0, 0) ? a[i] / d[i] : a[i];
    }
    return total;
}

int main(void)
{
    static long out[300], a[300], d[300], w[300];
    long hash = 0;
    for (int i = 0; i < 300; i++) a[i] = 1000 + i, d[i] = i % 23 ? 0 : 7, w[i] = i;
    printf("%ld\n", f(out, a, d, w, 300));
    for (int i = 0; i < 300; i++) hash += out[i] * (i + 1);
    printf("%ld\n", hash);
    return 0;
}
