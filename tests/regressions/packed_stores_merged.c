/* Two packed stores keep their order with a load between them, in place. */
#include <stdio.h>
#include <stdlib.h>
__attribute__((noinline)) int f(int *out, const int *in, const int *restrict c, int n) {
    int k = 0;
    for (int i = 0; i < n; i++) { if (c[i] & 1) out[k++] = in[2 * i + 1]; if (c[i] & 2) out[k++] = in[2 * i]; }
    return k;
}

int main(void)
{
    static int a[512], c[256];
    for (int i = 0; i < 512; i++) a[i] = i, c[i / 2] = 3;
    printf("%d\n", f(a, a, c, 256));
    unsigned long sum = 0;
    for (int i = 0; i < 512; i++) sum = sum * 31 + (unsigned long)a[i];
    printf("%lu\n", sum);
    return 0;
}
