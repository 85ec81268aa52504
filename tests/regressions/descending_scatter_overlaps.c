/* Single stores of a descending loop keep the order of the iterations when they overwrite what was read. */
#include <stdio.h>
__attribute__((noinline)) void f(unsigned char *a, const unsigned char *b, int n)
{
    for (int i = n - 1; i >= 2; i -= 4) a[i] = b[i + 1] + b[i + 2];
}

int main(void)
{
    static unsigned char cells[400];
    unsigned hash = 0;
    for (int shift = -20; shift <= 20; shift++) {
        for (int i = 0; i < 400; i++) cells[i] = (unsigned char)(i * 37 + 11);
        f(cells + 40, cells + 40 + shift, 300);
        for (int i = 0; i < 400; i++) hash = hash * 31 + cells[i];
    }
    printf("%u\n", hash);
    return 0;
}
