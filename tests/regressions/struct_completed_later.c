/* A struct that is incomplete at the loop is not named there. */
#include <stdio.h>
#include <stdlib.h>
struct s;
static int get(const struct s *p, int i);
__attribute__((noinline)) void f(int *restrict o, const struct s *p, int n) {
    for (int i = 0; i < n; i++) o[i] = get(p, i);
}
struct s { int k; int *v; };
static int get(const struct s *p, int i) { return p->v[i] + p->k; }

int main(void)
{
    static int o[256], a[256];
    for (int i = 0; i < 256; i++) a[i] = i;
    struct s s = {3, a};
    f(o, &s, 256);
    unsigned long sum = 0;
    for (int i = 0; i < 256; i++) sum = sum * 31 + (unsigned long)o[i];
    printf("%lu\n", sum);
    return 0;
}
