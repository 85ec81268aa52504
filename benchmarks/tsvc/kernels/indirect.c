/* Subscripts that are loaded or are not linear. */
#include "tsvc.h"

/* Scatter. */
void s491(int *restrict map)
{
    for (int i = 0; i < N; i++)
        a[map[i]] = b[i] + c[i] * d[i];
}

/* Saxpy with a gather. */
void s4112(int *restrict map, float scale)
{
    for (int i = 0; i < N; i++)
        a[i] += b[map[i]] * scale;
}

/* Gather and scatter through one index. */
void s4113(int *restrict map)
{
    for (int i = 0; i < N; i++)
        a[map[i]] = b[map[i]] + c[i];
}

/* A mirrored gather, a run-time start, and a dead update of the index. */
void s4114(int *restrict map, int first)
{
    int k;
    for (int i = first - 1; i < N; i++) {
        k = map[i];
        a[i] = b[i] + c[N - k - 1] * d[i];
        k += 5;
    }
}

/* Sparse dot product. */
float s4115(int *restrict map)
{
    float sum = 0.0f;
    for (int i = 0; i < N; i++)
        sum += a[i] * b[map[i]];
    return sum;
}

/* Sparse dot product with a row of a matrix. */
float s4116(int *restrict map, int row, int offset)
{
    float sum = 0.0f;
    int at;
    for (int i = 0; i < SIDE - 1; i++) {
        at = offset + i;
        sum += a[at] * aa[row - 1][map[i]];
    }
    return sum;
}

/* Each element of c is read twice. */
void s4117(void)
{
    for (int i = 0; i < N; i++)
        a[i] = b[i] + c[i / 2] * d[i];
}
