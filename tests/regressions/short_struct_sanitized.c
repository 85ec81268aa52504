/* A member beyond a short allocation is not read under AddressSanitizer.
   build: -fsanitize=address  */
#include <stdio.h>
#include <stdlib.h>
struct s { int x, y; };
__attribute__((noinline)) void f(int *restrict o, const int *a, const struct s *p, int n) {
    for (int i = 0; i < n; i++) { int v = p->y; if (a[i] < 0) v += p[1].x; o[i] = v; }
}

int main(void)
{
    static int o[256], a[256];
    for (int i = 0; i < 256; i++) a[i] = i;
    struct s *p = calloc(1, sizeof *p);
    f(o, a, p, 256);
    free(p);
    unsigned long sum = 0;
    for (int i = 0; i < 256; i++) sum = sum * 31 + (unsigned long)o[i];
    printf("%lu\n", sum);
    return 0;
}
