/* Constants, conversions and calls in the body. */
#include <math.h>

#include "tsvc.h"

/* The distance folds to zero. */
void s431(void)
{
    int one = 1, two = 2;
    int ahead = 2 * one - two;
    for (int i = 0; i < N; i++)
        a[i] = a[i + ahead] + b[i];
}

/* Library functions. */
void s451(void)
{
    for (int i = 0; i < N; i++)
        a[i] = sinf(b[i]) + cosf(c[i]);
}

/* The counter as a value. */
void s452(void)
{
    for (int i = 0; i < N; i++)
        a[i] = b[i] + c[i] * (float)(i + 1);
}

/* A floating-point induction variable. */
void s453(void)
{
    float ramp = 0.0f;
    for (int i = 0; i < N; i++) {
        ramp += 2.0f;
        a[i] = ramp * b[i];
    }
}

static int s471_nothing(void)
{
    return 0;
}

/* A call without effect between two statements. */
void s471(void)
{
    int count = N;
    for (int i = 0; i < count; i++) {
        x[i] = b[i] + d[i] * d[i];
        s471_nothing();
        b[i] = c[i] + d[i] * e[i];
    }
}

static float s4121_times(float left, float right)
{
    return left * right;
}

/* A helper inside an expression. */
void s4121(void)
{
    for (int i = 0; i < N; i++)
        a[i] += s4121_times(b[i], c[i]);
}
