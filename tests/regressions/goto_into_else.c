/* A goto from the then arm into the else arm takes the else arm's values. */
#include <stdio.h>
#include <stdlib.h>
__attribute__((noinline)) void f(int *restrict o, const int *a, const int *b, int n) {
    for (int i = 0; i < n; i++) {
        int x;
        if (a[i]) { if (b[i]) goto other; x = 1; } else { other: x = 2; }
        o[i] = x;
    }
}

int main(void)
{
    static int o[256], a[256], b[256];
    for (int i = 0; i < 256; i++) a[i] = i & 1, b[i] = i & 2;
    f(o, a, b, 256);
    unsigned long sum = 0;
    for (int i = 0; i < 256; i++) sum = sum * 31 + (unsigned long)o[i];
    printf("%lu\n", sum);
    return 0;
}
