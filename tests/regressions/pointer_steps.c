/* Repeated conditional steps of a pointer give no exponential output. */
#include <stdio.h>
#include <stdlib.h>
__attribute__((noinline)) void f(int *restrict o, const int *a, int flags, int n) {
    for (int i = 0; i < n; i++) { const int *p = a; for (int r = 0; r < 28; r++) if (flags >> r & 1) p++; o[i] = p[i]; }
}

int main(void)
{
    static int o[256], a[256];
    for (int i = 0; i < 256; i++) a[i] = i;
    f(o, a, 5, 250);
    unsigned long sum = 0;
    for (int i = 0; i < 256; i++) sum = sum * 31 + (unsigned long)o[i];
    printf("%lu\n", sum);
    return 0;
}
