/* Sums, products and extremes. */
#include <math.h>

#include "tsvc.h"

/* Sum. */
float s311(void)
{
    float sum = 0.0f;
    for (int i = 0; i < N; i++)
        sum += a[i];
    return sum;
}

static float s31111_four(float *from)
{
    float sum = 0.0f;
    for (int i = 0; i < 4; i++)
        sum += from[i];
    return sum;
}

/* A sum of 32 elements, four to a call. */
float s31111(void)
{
    float sum = 0.0f;
    sum += s31111_four(a);
    sum += s31111_four(a + 4);
    sum += s31111_four(a + 8);
    sum += s31111_four(a + 12);
    sum += s31111_four(a + 16);
    sum += s31111_four(a + 20);
    sum += s31111_four(a + 24);
    sum += s31111_four(a + 28);
    return sum;
}

/* Product. */
float s312(void)
{
    float product = 1.0f;
    for (int i = 0; i < N; i++)
        product *= a[i];
    return product;
}

/* Dot product. */
float s313(void)
{
    float sum = 0.0f;
    for (int i = 0; i < N; i++)
        sum += a[i] * b[i];
    return sum;
}

/* Maximum. */
float s314(void)
{
    float most = a[0];
    for (int i = 0; i < N; i++)
        if (a[i] > most)
            most = a[i];
    return most;
}

/* Maximum and its first index. */
float s315(void)
{
    float most = a[0];
    int at = 0;
    for (int i = 0; i < N; i++) {
        if (a[i] > most) {
            most = a[i];
            at = i;
        }
    }
    found[0] = at;
    return most;
}

/* Minimum. */
float s316(void)
{
    float least = a[0];
    for (int i = 1; i < N; i++)
        if (a[i] < least)
            least = a[i];
    return least;
}

/* A power by repeated multiplication. The public suite's factor, 0.99, would sink into denormals. */
float s317(void)
{
    float power = 1.0f;
    for (int i = 0; i < N / 2; i++)
        power *= 0.999f;
    return power;
}

/* Largest magnitude and its index, at a run-time stride. */
float s318(int stride)
{
    float most = fabsf(a[0]);
    int at = 0, k = stride;
    for (int i = 1; i < N; i++) {
        if (fabsf(a[k]) <= most)
            goto advance;
        at = i;
        most = fabsf(a[k]);
    advance:
        k += stride;
    }
    found[0] = at;
    return most;
}

/* Two additions to one sum, between stores. */
float s319(void)
{
    float sum = 0.0f;
    for (int i = 0; i < N; i++) {
        a[i] = c[i] + d[i];
        sum += a[i];
        b[i] = c[i] + e[i];
        sum += b[i];
    }
    return sum;
}

/* Maximum of a matrix, with its row and column. */
float s3110(void)
{
    float most = aa[0][0];
    int row = 0, column = 0;
    for (int i = 0; i < SIDE; i++) {
        for (int j = 0; j < SIDE; j++) {
            if (aa[i][j] > most) {
                most = aa[i][j];
                row = i;
                column = j;
            }
        }
    }
    found[0] = row;
    found[1] = column;
    return most;
}

/* The public suite holds the loop of s3110 under two names. */
float s13110(void)
{
    float most = aa[0][0];
    int row = 0, column = 0;
    for (int i = 0; i < SIDE; i++) {
        for (int j = 0; j < SIDE; j++) {
            if (aa[i][j] > most) {
                most = aa[i][j];
                row = i;
                column = j;
            }
        }
    }
    found[0] = row;
    found[1] = column;
    return most;
}

/* Sum of the positive elements. */
float s3111(void)
{
    float sum = 0.0f;
    for (int i = 0; i < N; i++)
        if (a[i] > 0.0f)
            sum += a[i];
    return sum;
}

/* Largest magnitude. */
float s3113(void)
{
    float most = fabsf(a[0]);
    for (int i = 0; i < N; i++)
        if (fabsf(a[i]) > most)
            most = fabsf(a[i]);
    return most;
}
