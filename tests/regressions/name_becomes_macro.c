/* A helper's name that another build defines as a macro is not inlined there.
   build: -DTRIPLE  */
#include <stdio.h>
#include <stdlib.h>
static inline int scale(int x) { return x * 2; }
#ifdef TRIPLE
#define scale(x) ((x) * 3)
#endif
__attribute__((noinline)) void f(int *restrict o, const int *a, int n) {
    for (int i = 0; i < n; i++) o[i] = scale(a[i]);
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
