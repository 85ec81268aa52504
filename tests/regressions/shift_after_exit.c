/* A shift that follows an exit is defined also where the exit is taken.
   build: -fsanitize=undefined  */
#include <stdio.h>
#include <stdlib.h>
__attribute__((noinline)) int f(unsigned *restrict o, const unsigned *a, int k, int n) {
    int i;
    for (i = 0; i < n; i++) { if (a[i] == 0) break; o[i] = a[i] + (1u << k); }
    return i;
}

int main(void)
{
    static unsigned o[256], a[256];
    for (int i = 0; i < 256; i++) a[i] = i;
    printf("%d\n", f(o, a, 40, 256));
    return 0;
}
