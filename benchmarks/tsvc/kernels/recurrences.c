/* Scans and linear recurrences. */
#include "tsvc.h"

/* Prefix sums. */
float s3112(void)
{
    float sum = 0.0f;
    for (int i = 0; i < N; i++) {
        sum += a[i];
        b[i] = sum;
    }
    return sum;
}

/* First order. */
void s321(void)
{
    for (int i = 1; i < N; i++)
        a[i] += a[i - 1] * b[i];
}

/* Second order. */
void s322(void)
{
    for (int i = 2; i < N; i++)
        a[i] = a[i] + a[i - 1] * b[i] + a[i - 2] * c[i];
}

/* Two arrays feed each other. */
void s323(void)
{
    for (int i = 1; i < N; i++) {
        a[i] = b[i - 1] + c[i] * d[i];
        b[i] = a[i] + c[i] * e[i];
    }
}
