/* GCC and Clang define a shift into the sign bit, and the wide counter that it is added to goes down. */
#include <stdio.h>

__attribute__((noinline)) long ramp(long *out, unsigned char top, int n)
{
    long position = 0;
    for (int i = 0; i < n; i++) { out[i] = position; position += top << 24; }
    return position;
}

int main(void)
{
    static long out[600];
    long end = ramp(out, 200, 600);
    printf("%ld %ld\n", end, out[300]);
    return 0;
}
