/* An unsigned difference that wraps and is then clamped is not a saturating subtraction. */
#include <stdio.h>
#include <stdlib.h>
__attribute__((noinline)) void f(unsigned char *restrict o, const unsigned char *a, const unsigned char *b, int n) {
    for (int i = 0; i < n; i++) { unsigned x = a[i], y = b[i], d = x - y; o[i] = d > 255 ? 255 : d; }
}

int main(void)
{
    static unsigned char o[256], a[256], b[256];
    for (int i = 0; i < 256; i++) a[i] = i * 7, b[i] = i * 13;
    f(o, a, b, 256);
    unsigned long sum = 0;
    for (int i = 0; i < 256; i++) sum = sum * 31 + (unsigned long)o[i];
    printf("%lu\n", sum);
    return 0;
}
