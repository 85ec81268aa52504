/* With -fno-math-errno, a library call under a condition runs only for the lanes that need it. */
#include <math.h>

void soft_clip(float *a, const float *b, int n)
{
    for (int i = 0; i < n; i++) { // openmp may stay
        if (b[i] > 7) a[i] = 7 + logf(b[i] - 6);
        else a[i] = b[i];
    }
}
