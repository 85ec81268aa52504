/* A rerolled loop whose lookup check fires must stop between whole source iterations. */
#include <stdio.h>
#include <stdlib.h>
__attribute__((noinline)) void f(int *a, const int *t, int n) {
    for (int i = 0; i < n; i += 3) { a[i] = t[a[i]]; a[i + 1] = t[a[i + 1]]; a[i + 2] = t[a[i + 2]]; }
}

int main(void)
{
    static int m[2000];
    for (int hit = 16; hit < 300; hit += 16) {
        for (int i = 0; i < 1000; i++) m[i] = (i + 1) % 900, m[1000 + i] = i % 800;
        m[1000 + hit] = 1500;
        f(m + 1000, m, 600);
    unsigned long sum = 0;
    for (int i = 0; i < 2000; i++) sum = sum * 31 + (unsigned long)m[i];
    printf("%lu\n", sum);
    }
    return 0;
}
