/* A variable that is its own shift count is no linear recurrence. */
#include <stdio.h>
#include <stdlib.h>
__attribute__((noinline)) unsigned f(unsigned *restrict o, const unsigned *a, int n) {
    unsigned h = 0;
    for (int i = 0; i < n; i++) { h = a[i] << h; o[i] = h; }
    return h;
}

int main(void)
{
    static unsigned o[256], a[256];
    for (int i = 0; i < 256; i++) a[i] = i % 3 != 0;
    printf("%u\n", f(o, a, 256));
    unsigned long sum = 0;
    for (int i = 0; i < 256; i++) sum = sum * 31 + (unsigned long)o[i];
    printf("%lu\n", sum);
    return 0;
}
