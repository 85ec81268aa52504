/* Dependence tests on subscripts that are linear in the counters. */
#include "tsvc.h"

/* No dependence. */
void s000(void)
{
    for (int i = 0; i < N; i++)
        a[i] = b[i] + 1;
}

/* Odd elements are written and even ones read. */
void s111(void)
{
    for (int i = 1; i < N; i += 2)
        a[i] = a[i - 1] + b[i];
}

/* A store with stride 2. */
void s1111(void)
{
    for (int i = 0; i < N / 2; i++)
        a[2 * i] = c[i] * b[i] + d[i] * b[i] + c[i] * c[i] + d[i] * b[i] + d[i] * c[i];
}

/* Counting down makes the dependence an anti-dependence. */
void s112(void)
{
    for (int i = N - 2; i >= 0; i--)
        a[i + 1] = a[i] + b[i];
}

/* Counting down, with no dependence. */
void s1112(void)
{
    for (int i = N - 1; i >= 0; i--)
        a[i] = b[i] + 1.0f;
}

/* The fixed element lies outside the written range. */
void s113(void)
{
    for (int i = 1; i < N; i++)
        a[i] = a[0] + b[i];
}

/* The fixed element is overwritten halfway. */
void s1113(void)
{
    for (int i = 0; i < N; i++)
        a[i] = a[N / 2] + b[i];
}

/* The lower triangle from the upper one. */
void s114(void)
{
    for (int i = 0; i < SIDE; i++)
        for (int j = 0; j < i; j++)
            aa[i][j] = aa[j][i] + bb[i][j];
}

/* Forward substitution. */
void s115(void)
{
    for (int j = 0; j < SIDE; j++)
        for (int i = j + 1; i < SIDE; i++)
            a[i] -= aa[j][i] * a[j];
}

/* One operand is transposed. */
void s1115(void)
{
    for (int i = 0; i < SIDE; i++)
        for (int j = 0; j < SIDE; j++)
            aa[i][j] = aa[i][j] * cc[j][i] + bb[i][j];
}

/* Products of neighbours, unrolled five times. */
void s116(void)
{
    for (int i = 0; i < N - 5; i += 5) {
        a[i] = a[i + 1] * a[i];
        a[i + 1] = a[i + 2] * a[i + 1];
        a[i + 2] = a[i + 3] * a[i + 2];
        a[i + 3] = a[i + 4] * a[i + 3];
        a[i + 4] = a[i + 5] * a[i + 4];
    }
}

/* Each element adds a weighted sum of all earlier ones. */
void s118(void)
{
    for (int i = 1; i < SIDE; i++)
        for (int j = 0; j <= i - 1; j++)
            a[i] += bb[j][i] * a[i - j - 1];
}

/* A diagonal dependence, carried by the outer loop. */
void s119(void)
{
    for (int i = 1; i < SIDE; i++)
        for (int j = 1; j < SIDE; j++)
            aa[i][j] = aa[i - 1][j - 1] + bb[i][j];
}

/* A vertical dependence, carried by the outer loop. */
void s1119(void)
{
    for (int i = 1; i < SIDE; i++)
        for (int j = 0; j < SIDE; j++)
            aa[i][j] = aa[i - 1][j] + bb[i][j];
}
