/* A stride is guessed to be 1, and the bound, which depends on it, is computed before the guess is tested.
   build: -fsanitize=address,undefined */
#include <stdio.h>
#include <stdlib.h>

__attribute__((noinline)) void by_length(int *a, const int *lengths, int stride)
{
    for (int i = 0; i < lengths[stride]; i++) a[i * stride] = i;
}

__attribute__((noinline)) void by_quotient(int *a, int n, int stride)
{
    for (int i = 0; i < n / (stride - 1); i++) a[i * stride] = i;
}

int main(void)
{
    static int a[600];
    int *lengths = malloc(sizeof *lengths);
    *lengths = 100;
    by_length(a, lengths, 0);
    printf("%d\n", a[0]);
    by_quotient(a, 200, 3);
    printf("%d\n", a[297]);
    free(lengths);
    return 0;
}
