/* The address of a store that follows an exit is not computed if the exit is taken at once. */
#include <stdio.h>
#include <stdlib.h>
__attribute__((noinline)) void f(const int *a, int *p, int x, int d, int n) {
    for (int i = 0; i < n; i++) { if (a[i] == 0) break; p[x / d] = a[i]; }
}

int main(void)
{
    static int o[300], a[300];
    volatile int zero = 0;
    f(a, o, 5, zero, 300);
    unsigned long sum = 0;
    for (int i = 0; i < 300; i++) sum = sum * 31 + (unsigned long)o[i];
    printf("%lu\n", sum);
    return 0;
}
