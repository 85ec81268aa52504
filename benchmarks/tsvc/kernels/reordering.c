/* Loops that need their statements reordered, distributed or interchanged. */
#include "tsvc.h"

/* The second statement feeds the next iteration's first. */
void s211(void)
{
    for (int i = 1; i < N - 1; i++) {
        a[i] = b[i - 1] + c[i] * d[i];
        b[i] = b[i + 1] - e[i] * d[i];
    }
}

/* The second statement reads what the next iteration overwrites. */
void s212(void)
{
    for (int i = 0; i < N - 1; i++) {
        a[i] *= c[i];
        b[i] += a[i + 1] * d[i];
    }
}

/* A flow dependence and an anti-dependence, both backward. */
void s1213(void)
{
    for (int i = 1; i < N - 1; i++) {
        a[i] = b[i - 1] + c[i];
        b[i] = a[i + 1] * d[i];
    }
}

/* A parallel statement feeds a recurrence. */
void s221(void)
{
    for (int i = 1; i < N; i++) {
        a[i] += c[i] * d[i];
        b[i] = b[i - 1] + a[i] + d[i];
    }
}

/* A recurrence at distance 4. */
void s1221(void)
{
    for (int i = 4; i < N; i++)
        b[i] = b[i - 4] + a[i];
}

/* A recurrence between two parallel statements. */
void s222(void)
{
    for (int i = 1; i < N; i++) {
        a[i] += b[i] * c[i];
        e[i] = e[i - 1] * e[i - 1];
        a[i] -= b[i] * c[i];
    }
}

/* Running sums down the columns, one column at a time. */
void s231(void)
{
    for (int i = 0; i < SIDE; i++)
        for (int j = 1; j < SIDE; j++)
            aa[j][i] = aa[j - 1][i] + bb[j][i];
}

/* A recurrence along each row of a triangle. */
void s232(void)
{
    for (int j = 1; j < SIDE; j++)
        for (int i = 1; i <= j; i++)
            aa[j][i] = aa[j][i - 1] * aa[j][i - 1] + bb[j][i];
}

/* A triangle, walked by columns. */
void s1232(void)
{
    for (int j = 0; j < SIDE; j++)
        for (int i = j; i < SIDE; i++)
            aa[i][j] = bb[i][j] + cc[i][j];
}

/* Two inner loops: one sums down the columns, the other along the rows. */
void s233(void)
{
    for (int i = 1; i < SIDE; i++) {
        for (int j = 1; j < SIDE; j++)
            aa[j][i] = aa[j - 1][i] + cc[j][i];
        for (int j = 1; j < SIDE; j++)
            bb[j][i] = bb[j][i - 1] + cc[j][i];
    }
}

/* Two inner loops, of which only the first gains from interchange. */
void s2233(void)
{
    for (int i = 1; i < SIDE; i++) {
        for (int j = 1; j < SIDE; j++)
            aa[j][i] = aa[j - 1][i] + cc[j][i];
        for (int j = 1; j < SIDE; j++)
            bb[i][j] = bb[i - 1][j] + cc[i][j];
    }
}

/* An imperfect nest with a recurrence inside. */
void s235(void)
{
    for (int i = 0; i < SIDE; i++) {
        a[i] += b[i] * c[i];
        for (int j = 1; j < SIDE; j++)
            aa[j][i] = aa[j - 1][i] + bb[j][i] * a[i];
    }
}
