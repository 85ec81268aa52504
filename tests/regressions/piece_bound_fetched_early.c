/* A bound that only a later piece of the range reads is not read before that piece.
   options: --branches wccv */
#include <stdio.h>
#include <stdlib.h>
__attribute__((noinline)) void f(int *restrict o, const int *a, const int *limit, int n) {
    for (int i = 0; i < n; i++) { if (i >= 500 && i >= *limit) break; o[i] = a[i] + 1; }
}

int main(void)
{
    static int o[301], a[301];
    int *volatile none = 0;
    f(o, a, none, 301);
    unsigned long sum = 0;
    for (int i = 0; i < 300; i++) sum = sum * 31 + (unsigned long)o[i];
    printf("%lu\n", sum);
    return 0;
}
