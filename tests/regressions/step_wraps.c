/* The difference of a narrow and a wide counter is no fixed step. */
#include <stdio.h>
#include <stdlib.h>
__attribute__((noinline)) int f(int *restrict o, int n, unsigned char j) {
    int s = 0;
    for (int i = 0; i < n; i++) { s += j - i; o[i] = s; j++; }
    return s;
}

int main(void)
{
    static int o[600];
    printf("%d\n", f(o, 600, 1));
    unsigned long sum = 0;
    for (int i = 0; i < 600; i++) sum = sum * 31 + (unsigned long)o[i];
    printf("%lu\n", sum);
    return 0;
}
