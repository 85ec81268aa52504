/* Plain vector operations, which show what the machine can do. */
#include "tsvc.h"

/* Copy. */
void va(void)
{
    for (int i = 0; i < N; i++)
        a[i] = b[i];
}

/* Gather. */
void vag(int *restrict map)
{
    for (int i = 0; i < N; i++)
        a[i] = b[map[i]];
}

/* Scatter. */
void vas(int *restrict map)
{
    for (int i = 0; i < N; i++)
        a[map[i]] = b[i];
}

/* Conditional copy. */
void vif(void)
{
    for (int i = 0; i < N; i++)
        if (b[i] > 0.0f)
            a[i] = b[i];
}

/* Add. */
void vpv(void)
{
    for (int i = 0; i < N; i++)
        a[i] += b[i];
}

/* Multiply. */
void vtv(void)
{
    for (int i = 0; i < N; i++)
        a[i] *= b[i];
}

/* Add a product. */
void vpvtv(void)
{
    for (int i = 0; i < N; i++)
        a[i] += b[i] * c[i];
}

/* Add a multiple. */
void vpvts(float scale)
{
    for (int i = 0; i < N; i++)
        a[i] += b[i] * scale;
}

/* Add a sum. */
void vpvpv(void)
{
    for (int i = 0; i < N; i++)
        a[i] += b[i] + c[i];
}

/* Multiply twice. */
void vtvtv(void)
{
    for (int i = 0; i < N; i++)
        a[i] = a[i] * b[i] * c[i];
}

/* Sum. */
float vsumr(void)
{
    float sum = 0.0f;
    for (int i = 0; i < N; i++)
        sum += a[i];
    return sum;
}

/* Dot product. */
float vdotr(void)
{
    float sum = 0.0f;
    for (int i = 0; i < N; i++)
        sum += a[i] * b[i];
    return sum;
}

/* Much arithmetic to a load: all 20 products of three among six values. */
void vbor(void)
{
    float p, q, r, s, t, u;
    for (int i = 0; i < SIDE; i++) {
        p = a[i];
        q = b[i];
        r = c[i];
        s = d[i];
        t = e[i];
        u = aa[0][i];
        p = p * q * r + p * q * s + p * q * t + p * q * u + p * r * s
            + p * r * t + p * r * u + p * s * t + p * s * u + p * t * u;
        q = q * r * s + q * r * t + q * r * u + q * s * t + q * s * u + q * t * u;
        r = r * s * t + r * s * u + r * t * u;
        s = s * t * u;
        x[i] = p * q * r * s;
    }
}
