/* Functions of the math library that have exact vector forms. */
#include <errno.h>
#include <math.h>

void magnitudes(float *a, const float *b, int n)
{
    for (int i = 0; i < n; i++) a[i] = copysignf(fabsf(a[i]) + 1, b[i]);
}

void lengths(double *a, const double *b, int n)
{
    for (int i = 0; i < n; i++) a[i] = sqrt(a[i] * a[i] + b[i] * b[i]);
}

int roots_set_errno(float *a, const float *b, int n)
{
    errno = 0;
    for (int i = 0; i < n; i++) a[i] = sqrtf(b[i]);
    return errno;
}

void bounded(float *a, const float *b, int n)
{
    for (int i = 0; i < n; i++) a[i] = fmaxf(fminf(b[i], 3), -2);
}

void rounded(float *a, const float *b, int n)
{
    for (int i = 0; i < n; i++) a[i] = floorf(b[i]) * ceilf(a[i]);
}

void rounded_doubles(double *a, const double *b, int n)
{
    for (int i = 0; i < n; i++) a[i] = trunc(b[i]) * rint(a[i]) + round(b[i]);
}

void inexact(float *a, int n)
{
    for (int i = 0; i < n; i++) a[i] = expf(a[i]); // stays: expf
}
