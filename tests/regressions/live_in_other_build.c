/* A variable that only a macro of another build reads after the loop keeps its last value.
   build: -DDEBUG  */
#include <stdio.h>
#include <stdlib.h>
#ifdef DEBUG
#define LOG(x) printf("%d\n", x)
#else
#define LOG(x)
#endif
__attribute__((noinline)) void f(int *restrict o, const int *a, int n) {
    int t = -1;
    for (int i = 0; i < n; i++) { t = a[i] * 2; o[i] = t; }
    LOG(t);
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
