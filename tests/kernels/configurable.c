/* Loops whose meaning depends on -D flags. */
#include <stdint.h>

#include "configurable.h"

#ifndef GAIN
#define GAIN 2.5f
#endif
#ifndef DISTANCE
#define DISTANCE 1
#endif
#ifndef STEP
#define STEP 1
#endif
#ifndef REAL
#define REAL float
#endif
#ifndef COUNTER
#define COUNTER int
#endif
#ifndef PIXEL
#define PIXEL uint8_t
#endif
#ifndef LEVEL
#define LEVEL 3
#endif
#ifdef OTHER_MACRO
#define COMBINE(x, y) ((x) - (y))
#else
#define COMBINE(x, y) ((x) * (y))
#endif
#ifdef MAY_ALIAS
#define UNSHARED
#else
#define UNSHARED __restrict
#endif

typedef REAL real;
typedef PIXEL pixel;
enum { THRESHOLD = LEVEL * 10 };
#ifdef WIDE_ROWS
typedef float row[3];
#else
typedef float row[2];
#endif

struct pair {
#ifdef SWAPPED
    float second, first;
#else
    float first, second;
#endif
#ifdef PADDED
    float padding;
#endif
};

static float shape(float x)
{
#ifdef OTHER_HELPER
    return x * x;
#else
    return x + x;
#endif
}

void constants(float *a, const float *b, int n)
{
    for (int i = 0; i < n; i += STEP) a[i] = a[i + DISTANCE] * GAIN + b[i];
}

void types(real *a, const real *b, int n)
{
    for (COUNTER i = 0; i < n; i++) a[i] += b[i] / 3;
}

void local_type(float *a, int n)
{
    for (int i = 0; i < n; i++) {
        real third = a[i];
        third /= 3;
        a[i] = third * 5 - a[i];
    }
}

void enumerator(pixel *a, int n)
{
    for (int i = 0; i < n; i++) a[i] = a[i] > THRESHOLD ? a[i] >> 1 : 0;
}

void plain_char(int *a, const char *b, int n)
{
    for (int i = 0; i < n; i++) a[i] += b[i];
}

void layout_of_struct(float *restrict a, const float *b, int n)
{
    const struct pair *pairs = (const struct pair *)b;
    for (int i = 0; i < n; i++) a[i] = pairs[i].first - pairs[i].second;
}

void layout_of_array(float *restrict a, float *b, int n)
{
    row *rows = (row *)b;
    for (int i = 0; i < n; i++) a[i] = rows[i][0] - rows[i][1];
}

void helper_body(float *a, int n)
{
    for (int i = 0; i < n; i++) a[i] = shape(a[i]);
}

void helper_in_header(float *a, int n)
{
    for (int i = 0; i < n; i++) a[i] = bias(a[i]);
}

void macro_body(float *a, const float *b, int n)
{
    for (int i = 0; i < n; i++) a[i] = COMBINE(a[i], b[i]);
}

void directive_in_body(float *a, int n)
{
    for (int i = 0; i < n; i++) {
        a[i] *= 3;
#ifdef EXTRA_STATEMENT
        a[i] += 1;
#endif
    }
}

static void accumulate(float *UNSHARED a, const float *UNSHARED b, int n)
{
    for (int i = 0; i < n; i++) a[i] += b[i];
}

void qualifier(float *a, int n)
{
#ifdef MAY_ALIAS
    accumulate(a + 1, a, n);
#else
    accumulate(a + n, a, n);
#endif
}
