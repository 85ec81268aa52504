/* A load that is unguarded thanks to an access after an exit is not made before the first iteration. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
__attribute__((noinline)) int f(int *restrict a, const int *restrict c, int n) {
    int s = 0;
    for (int i = 0; i < n; i++) { if (c[i] > 5) s += a[i - 1]; if (c[i] == 0) break; a[i] = a[i - 1] + c[i]; }
    return s;
}

int main(void)
{
    static int c[300];
    char *m = mmap(0, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(m, 4096, PROT_NONE);
    printf("%d\n", f((int *)(m + 4096), c, 300));
    return 0;
}
