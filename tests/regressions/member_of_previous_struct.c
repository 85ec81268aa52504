/* A member of p[-1] is not readable just because p->y is. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
struct s { int x, y; };
__attribute__((noinline)) void f(int *restrict o, const int *a, const struct s *p, int n) {
    for (int i = 0; i < n; i++) { int v = p->y; if (a[i]) v += p[-1].x; o[i] = v; }
}

int main(void)
{
    static int o[300], a[300];
    char *m = mmap(0, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(m, 4096, PROT_NONE);
    f(o, a, (struct s *)(m + 4096), 300);
    unsigned long sum = 0;
    for (int i = 0; i < 300; i++) sum = sum * 31 + (unsigned long)o[i];
    printf("%lu\n", sum);
    return 0;
}
