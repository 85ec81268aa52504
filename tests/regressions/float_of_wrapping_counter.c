/* A 64-bit unsigned counter that wraps is not monotonic as a float.
   options: --branches wccv  */
#include <stdio.h>
#include <stdlib.h>
__attribute__((noinline)) void f(float *restrict o, const float *a, int n, unsigned long j) {
    for (int i = 0; i < n; i++, j--) { if ((float)j > 50.0f) o[i] = a[i]; else o[i] = 1; }
}

int main(void)
{
    static float o[600], a[600];
    for (int i = 0; i < 600; i++) a[i] = i;
    f(o, a, 600, 100);
    unsigned long sum = 0;
    for (int i = 0; i < 600; i++) sum = sum * 31 + (unsigned long)o[i];
    printf("%lu\n", sum);
    return 0;
}
