/* A guessed start value does not replace the counter as the target of the hand-back. */
#include <stdio.h>
#include <stdlib.h>
__attribute__((noinline)) void f(int *restrict o, const int *a, int n, int prev) {
    int i;
    for (i = 0; i < n; i++) { if (i < 100) o[prev] = a[prev]; else o[prev] = 2; prev = i; }
}

int main(void)
{
    static int o[256], a[256];
    for (int i = 0; i < 256; i++) a[i] = i;
    f(o, a, 256, 0);
    unsigned long sum = 0;
    for (int i = 0; i < 256; i++) sum = sum * 31 + (unsigned long)o[i];
    printf("%lu\n", sum);
    return 0;
}
