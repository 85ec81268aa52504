/* Distances and strides that are variables, or that lie across a call. */
#include "tsvc.h"

/* The distance is a local constant. */
void s131(void)
{
    int ahead = 1;
    for (int i = 0; i < N - 1; i++)
        a[i] = a[i + ahead] + b[i];
}

/* Local constants show that the two rows differ. */
void s132(void)
{
    int base = 0;
    int to = base, from = base + 1;
    for (int i = 1; i < SIDE; i++)
        aa[to][i] = aa[from][i - 1] + b[i] * c[1];
}

static void s151_shift(float to[N], float addend[N], int ahead)
{
    for (int i = 0; i < N - 1; i++)
        to[i] = to[i + ahead] + addend[i];
}

/* Only the caller knows the arrays and the distance. */
void s151(void)
{
    s151_shift(a, b, 1);
}

static void s152_update(float to[N], float left[N], float right[N], int at)
{
    to[at] += left[at] * right[at];
}

/* A helper stores through its arguments. */
void s152(void)
{
    for (int i = 0; i < N; i++) {
        b[i] = d[i] * e[i];
        s152_update(a, b, c, i);
    }
}

/* A test outside the loop gives the sign of the distance. */
void s162(int ahead)
{
    if (ahead > 0)
        for (int i = 0; i < N - 1; i++)
            a[i] = a[i + ahead] + b[i] * c[i];
}

/* A run-time stride in the subscript. */
void s171(int stride)
{
    for (int i = 0; i < N; i++)
        a[i * stride] += b[i];
}

/* Run-time start and step. */
void s172(int first, int step)
{
    for (int i = first - 1; i < N; i += step)
        a[i] += b[i];
}

/* The upper half from the lower half. */
void s173(void)
{
    int half = N / 2;
    for (int i = 0; i < N / 2; i++)
        a[i + half] = a[i] + b[i];
}

/* The distance equals the run-time trip count. */
void s174(int count)
{
    for (int i = 0; i < count; i++)
        a[i + count] = a[i] + b[i];
}

/* The distance equals the run-time step. */
void s175(int step)
{
    for (int i = 0; i < N - 1; i += step)
        a[i] = a[i + step] + b[i];
}

/* Convolution. */
void s176(void)
{
    int half = N / 2;
    for (int j = 0; j < N / 2; j++)
        for (int i = 0; i < half; i++)
            a[i] += b[i + half - j - 1] * c[j];
}
