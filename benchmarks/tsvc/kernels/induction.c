/* Subscripts that are induction variables other than the counter. */
#include "tsvc.h"

/* An index derived from the counter. */
void s121(void)
{
    int next;
    for (int i = 0; i < N - 1; i++) {
        next = i + 1;
        a[i] = a[next] + b[i];
    }
}

/* Run-time start and step, and a second index that runs backward. */
void s122(int first, int step)
{
    int unit = 1, back = 0;
    for (int i = first - 1; i < N; i += step) {
        back += unit;
        a[i] += b[N - back];
    }
}

/* The index advances by one or by two, as the data says. */
void s123(void)
{
    int out = -1;
    for (int i = 0; i < N / 2; i++) {
        out++;
        a[out] = b[i] + d[i] * e[i];
        if (c[i] > 0.0f) {
            out++;
            a[out] = c[i] + d[i] * e[i];
        }
    }
}

/* The index advances in both arms. */
void s124(void)
{
    int out = -1;
    for (int i = 0; i < N; i++) {
        if (b[i] > 0.0f) {
            out++;
            a[out] = b[i] + d[i] * e[i];
        } else {
            out++;
            a[out] = c[i] + d[i] * e[i];
        }
    }
}

/* One index runs through both loops. */
void s125(void)
{
    int out = -1;
    for (int i = 0; i < SIDE; i++) {
        for (int j = 0; j < SIDE; j++) {
            out++;
            flat[out] = aa[i][j] + bb[i][j] * cc[i][j];
        }
    }
}

/* An index that advances in both loops, beside a recurrence down each column. */
void s126(void)
{
    int at = 1;
    for (int i = 0; i < SIDE; i++) {
        for (int j = 1; j < SIDE; j++) {
            bb[j][i] = bb[j - 1][i] + flat[at - 1] * cc[j][i];
            at++;
        }
        at++;
    }
}

/* The index advances twice in an iteration. */
void s127(void)
{
    int out = -1;
    for (int i = 0; i < N / 2; i++) {
        out++;
        a[out] = b[i] + c[i] * d[i];
        out++;
        a[out] = b[i] + d[i] * e[i];
    }
}

/* Two indices, each defined by the other. */
void s128(void)
{
    int odd = -1, even;
    for (int i = 0; i < N / 2; i++) {
        even = odd + 1;
        a[i] = b[even] - d[i];
        odd = even + 1;
        b[even] = a[i] + c[even];
    }
}

/* A symmetric matrix in packed storage: the index is quadratic. */
void s141(void)
{
    for (int i = 0; i < SIDE; i++) {
        int at = (i + 1) * i / 2 + i;
        for (int j = i; j < SIDE; j++) {
            flat[at] += bb[j][i];
            at += j + 1;
        }
    }
}
