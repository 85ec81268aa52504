/* Members of a union overlap whatever their types, also behind an index. */
#include <stdio.h>
#include <stdlib.h>
union u { int i; float f; };
__attribute__((noinline)) void f(union u *p, union u *q, const int *restrict at, int n) {
    for (int i = 0; i < n; i++) p[at[i]].f = (float)(q[i].i >> 20) + 1;
}

int main(void)
{
    static union u m[301];
    static int at[300], o[300];
    for (int i = 0; i < 300; i++) at[i] = i + 1;
    f(m, m, at, 300);
    for (int i = 0; i < 300; i++) o[i] = m[i].i;
    unsigned long sum = 0;
    for (int i = 0; i < 300; i++) sum = sum * 31 + (unsigned long)o[i];
    printf("%lu\n", sum);
    return 0;
}
