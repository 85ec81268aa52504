/* Loops already tuned for scalar machines. */
#include "tsvc.h"

/* Saxpy, unrolled five times. */
void s351(void)
{
    float scale = c[0];
    for (int i = 0; i < N; i += 5) {
        a[i] += scale * b[i];
        a[i + 1] += scale * b[i + 1];
        a[i + 2] += scale * b[i + 2];
        a[i + 3] += scale * b[i + 3];
        a[i + 4] += scale * b[i + 4];
    }
}

/* Pointers advance in place of subscripts. */
void s1351(void)
{
    float *restrict to = a, *restrict left = b, *restrict right = c;
    for (int i = 0; i < N; i++) {
        *to = *left + *right;
        to++;
        left++;
        right++;
    }
}

/* Dot product, unrolled five times. */
float s352(void)
{
    float sum = 0.0f;
    for (int i = 0; i < N; i += 5)
        sum = sum + a[i] * b[i] + a[i + 1] * b[i + 1] + a[i + 2] * b[i + 2]
            + a[i + 3] * b[i + 3] + a[i + 4] * b[i + 4];
    return sum;
}

/* Saxpy with a gather, unrolled five times. */
void s353(int *restrict map)
{
    float scale = c[0];
    for (int i = 0; i < N; i += 5) {
        a[i] += scale * b[map[i]];
        a[i + 1] += scale * b[map[i + 1]];
        a[i + 2] += scale * b[map[i + 2]];
        a[i + 3] += scale * b[map[i + 3]];
        a[i + 4] += scale * b[map[i + 4]];
    }
}
