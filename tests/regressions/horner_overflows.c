/* Reassociation does not turn a finite polynomial into NaN through a power that overflows.
   options: --reassociate  */
#include <stdio.h>
#include <stdlib.h>
__attribute__((noinline)) float f(const float *a, float x, int n) {
    float s = 0;
    for (int i = 0; i < n; i++) s = s * x + a[i];
    return s;
}

int main(void)
{
    static float a[256];
    a[255] = 3, a[254] = 1;
    printf("%g\n", f(a, 1000, 256));
    return 0;
}
