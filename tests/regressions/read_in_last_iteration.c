/* A variable that only the last iteration reads is handed back to the original. */
#include <stdio.h>
#include <stdlib.h>
__attribute__((noinline)) int f(int *restrict o, const int *a, int n) {
    int i = 0, prev = -1, r = 0;
    do { if (i + 1 >= n) r = prev; o[i] = a[i] * 3; prev = a[i]; } while (++i < n);
    return r;
}

int main(void)
{
    static int o[256], a[256];
    for (int i = 0; i < 256; i++) a[i] = i;
    printf("%d\n", f(o, a, 129));
    return 0;
}
