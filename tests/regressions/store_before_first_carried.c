/* A value that passes from one iteration to the next starts as a load, and another pointer may store there first. */
#include <stdio.h>

__attribute__((noinline)) void descending(int *a, int *b, int n)
{
    for (int i = 0; i < n; i++) { b[-i] = 7; a[i] = a[i - 1] + i; }
}

__attribute__((noinline)) void two_back(int *a, int *b, int n)
{
    for (int i = 0; i < n; i++) { a[i] = a[i - 2] + 3; b[-i] = i; }
}

__attribute__((noinline)) void through_table(int *a, int *table, const unsigned char *x, int n)
{
    for (int i = 0; i < n; i++) { table[x[i]] = i; a[i] = a[i - 1] + 3; }
}

int main(void)
{
    static int a[1200];
    static unsigned char x[600] = {255};
    a[599] = 100;
    descending(a + 600, a + 599, 600);
    printf("%d\n", a[1199]);
    two_back(a + 600, a + 599, 600);
    printf("%d\n", a[1199]);
    a[255] = 100;
    through_table(a + 256, a, x, 600);
    printf("%d\n", a[855]);
    return 0;
}
