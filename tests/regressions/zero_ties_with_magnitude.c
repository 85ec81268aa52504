/* A least magnitude that takes ties replaces a starting value of -0.0 with 0.0. */
#include <math.h>
#include <stdio.h>
__attribute__((noinline)) float f(float least, const float *a, int n) {
    for (int i = 0; i < n; i++) if (least >= fabsf(a[i])) least = fabsf(a[i]);
    return least;
}

int main(void)
{
    static float a[128];
    for (volatile int i = 0; i < 128; i++) a[i] = (float)(i - 50);
    printf("%g\n", f(-0.0f, a, 128));
    return 0;
}
