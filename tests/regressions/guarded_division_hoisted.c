/* A guarded division of two invariants is not hoisted out of its guard. */
#include <stdio.h>
#include <stdlib.h>
__attribute__((noinline)) void f(long *restrict o, const long *a, long x, long d, int n) {
    for (int i = 0; i < n; i++) if (a[i]) o[i] = x / d;
}

int main(void)
{
    static long o[300], a[300];
    volatile int zero = 0;
    f(o, a, 5, zero, 300);
    unsigned long sum = 0;
    for (int i = 0; i < 300; i++) sum = sum * 31 + (unsigned long)o[i];
    printf("%lu\n", sum);
    return 0;
}
