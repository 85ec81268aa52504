/* Once the flag is set, the original no longer divides. */
#include <stdio.h>

__attribute__((noinline)) int any_small(const long *a, int n)
{
    int found = 0;
    for (int i = 0; i < n; i++) {
        long x = a[i];
        found = found || 1000 / x > 400;
    }
    return found;
}

int main(void)
{
    static long a[600] = {5, 4, 3, 2};
    printf("%d\n", any_small(a, 600));
    return 0;
}
