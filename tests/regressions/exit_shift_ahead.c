/* A shift in a second exit is defined also in lanes past the end.
   options: --target openmp
   build: -fsanitize=undefined  */
#include <stdio.h>
#include <stdlib.h>
__attribute__((noinline)) int f(const unsigned *a, unsigned m, int n) {
    int i;
    for (i = 0; i < n; i++) if ((1u << a[i]) & m) break;
    return i;
}

int main(void)
{
    static unsigned a[256];
    for (int i = 0; i < 256; i++) a[i] = i < 70 ? 1 : i == 70 ? 3 : 99;
    printf("%d\n", f(a, 8, 256));
    return 0;
}
