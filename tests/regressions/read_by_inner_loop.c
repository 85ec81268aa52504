/* A variable that only a rare inner loop reads is handed back to the original. */
#include <stdio.h>
#include <stdlib.h>
__attribute__((noinline)) void f(int *restrict o, int *restrict log, const int *a, int m, int n) {
    int last = -1;
    for (int i = 0; i < n; i++) {
        if (a[i] % 64 == 0) for (int j = 0; j < m; j++) log[j] += last;
        o[i] = a[i] * 3;
        last = a[i];
    }
}

int main(void)
{
    static int o[256], a[256];
    for (int i = 0; i < 256; i++) a[i] = i;
    static int log[3];
    f(o, log, a, 3, 256);
    unsigned long sum = 0;
    for (int i = 0; i < 3; i++) sum = sum * 31 + (unsigned long)log[i];
    printf("%lu\n", sum);
    return 0;
}
