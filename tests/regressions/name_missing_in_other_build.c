/* A name that exists only in this build does not break another build.
   build: -DNO_BIAS  */
#include <stdio.h>
#include <stdlib.h>
#ifndef NO_BIAS
int bias = 3;
#endif
__attribute__((noinline)) void f(int *restrict o, const int *a, int n) {
    for (int i = 0; i < n; i++) {
        o[i] = a[i] * 2;
#ifndef NO_BIAS
        o[i] += bias;
#endif
    }
}

int main(void)
{
    static int o[256], a[256];
    for (int i = 0; i < 256; i++) a[i] = i;
    f(o, a, 256);
    unsigned long sum = 0;
    for (int i = 0; i < 256; i++) sum = sum * 31 + (unsigned long)o[i];
    printf("%lu\n", sum);
    return 0;
}
