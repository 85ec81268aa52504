/* A guarded conversion to int is not made where its value is out of range.
   options: --target openmp
   build: -fsanitize=float-cast-overflow  */
#include <stdio.h>
#include <stdlib.h>
__attribute__((noinline)) void f(int *restrict o, const float *a, int n) {
    for (int i = 0; i < n; i++) { int v = 0; if (a[i] < 1e9f) { int k = (int)a[i]; v = k * k + k; } o[i] = v; }
}

int main(void)
{
    static int o[256];
    static float a[256];
    for (int i = 0; i < 256; i++) a[i] = i % 3 ? 1e20f : i;
    f(o, a, 256);
    unsigned long sum = 0;
    for (int i = 0; i < 256; i++) sum = sum * 31 + (unsigned long)o[i];
    printf("%lu\n", sum);
    return 0;
}
