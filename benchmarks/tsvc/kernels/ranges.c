/* Loops with special iterations: crossings, wrap-around, diagonals and wavefronts. */
#include "tsvc.h"

/* Reads and writes cross in the middle. */
void s281(void)
{
    float t;
    for (int i = 0; i < N; i++) {
        t = a[N - i - 1] + b[i] * c[i];
        a[i] = t - 1.0f;
        b[i] = t;
    }
}

/* The same shape without a crossing. */
void s1281(void)
{
    float t;
    for (int i = 0; i < N; i++) {
        t = b[i] * c[i] + a[i] * d[i] + e[i];
        a[i] = t - 1.0f;
        b[i] = t;
    }
}

/* An index that wraps around in the first iteration. */
void s291(void)
{
    int back1 = N - 1;
    for (int i = 0; i < N; i++) {
        a[i] = (b[i] + b[back1]) * 0.5f;
        back1 = i;
    }
}

/* Two indices that wrap around. */
void s292(void)
{
    int back1 = N - 1, back2 = N - 2;
    for (int i = 0; i < N; i++) {
        a[i] = (b[i] + b[back1] + b[back2]) * 0.333f;
        back2 = back1;
        back1 = i;
    }
}

/* The first iteration stores the element that all read. */
void s293(void)
{
    for (int i = 0; i < N; i++)
        a[i] = a[0];
}

/* The main diagonal. */
void s2101(void)
{
    for (int i = 0; i < SIDE; i++)
        aa[i][i] += bb[i][i] * cc[i][i];
}

/* The identity matrix, by columns. */
void s2102(void)
{
    for (int i = 0; i < SIDE; i++) {
        for (int j = 0; j < SIDE; j++)
            aa[j][i] = 0.0f;
        aa[i][i] = 1.0f;
    }
}

/* A wavefront, with a division in double. */
void s2111(void)
{
    for (int j = 1; j < SIDE; j++)
        for (int i = 1; i < SIDE; i++)
            aa[j][i] = (aa[j][i - 1] + aa[j - 1][i]) / 1.9;
}
