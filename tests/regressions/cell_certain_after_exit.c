/* A cell that is read conditionally before an exit and surely after it may not exist. */
#include <stdio.h>
#include <stdlib.h>
__attribute__((noinline)) void f(int *restrict o, const int *a, const int *p, int n) {
    for (int i = 0; i < n; i++) { int x = 0; if (a[i] > 5) x = *p; if (a[i] == 0) break; o[i] = x + *p; }
}

int main(void)
{
    static int o[300], a[300];
    int *volatile none = 0;
    f(o, a, none, 300);
    unsigned long sum = 0;
    for (int i = 0; i < 300; i++) sum = sum * 31 + (unsigned long)o[i];
    printf("%lu\n", sum);
    return 0;
}
