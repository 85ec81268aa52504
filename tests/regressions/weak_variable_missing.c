/* A weak variable that nothing defines has the address 0, so its name does not show that it can be read. */
#include <stdio.h>

extern int bonus __attribute__((weak));

__attribute__((noinline)) void add(int *a, const int *wanted, int n)
{
    for (int i = 0; i < n; i++) a[i] += wanted[i] ? bonus : 1;
}

int main(void)
{
    static int a[600], wanted[600];
    add(a, wanted, 600);
    printf("%d\n", a[599]);
    return 0;
}
