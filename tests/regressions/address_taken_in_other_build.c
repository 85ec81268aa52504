/* A variable whose address only a macro of another build takes may be changed through a pointer.
   build: -DWATCH  */
#include <stdio.h>
#include <stdlib.h>
#ifdef WATCH
#define TARGET(x, p) (&x)
#else
#define TARGET(x, p) (p)
#endif
__attribute__((noinline)) void f(int *restrict o, const int *a, int *other, int n) {
    int gain = 2, *p = TARGET(gain, other);
    for (int i = 0; i < n; i++) { o[i] = a[i] * gain; *p = i; }
}

int main(void)
{
    static int o[256], a[256];
    for (int i = 0; i < 256; i++) a[i] = i;
    int x;
    f(o, a, &x, 256);
    unsigned long sum = 0;
    for (int i = 0; i < 256; i++) sum = sum * 31 + (unsigned long)o[i];
    printf("%lu\n", sum);
    return 0;
}
