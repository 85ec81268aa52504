/* A wide variable that trails a narrow counter wraps with it. */
#include <stdio.h>
#include <stdlib.h>
__attribute__((noinline)) void f(int *restrict o, const int *t, int n, unsigned char j, int prev) {
    for (int i = 0; i < n; i++) { o[i] = t[prev]; prev = j; j++; }
}

int main(void)
{
    static int o[600], t[1024];
    for (int i = 0; i < 1024; i++) t[i] = i;
    f(o, t, 600, 1, 0);
    unsigned long sum = 0;
    for (int i = 0; i < 600; i++) sum = sum * 31 + (unsigned long)o[i];
    printf("%lu\n", sum);
    return 0;
}
