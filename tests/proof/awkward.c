/* Loops in the middle of real functions. `polyvec verify` must exercise every one that is rewritten. */
#include <math.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

#define GAIN 1.5f
#define CLAMP(x, low, high) ((x) < (low) ? (low) : (x) > (high) ? (high) : (x))

__attribute__((weak)) int unlink(const char *);

typedef unsigned char byte;
struct state {
    unsigned flags : 3;
    long double unused;
    int count;
    short *samples;
    struct { float gain, history[96]; } filter;
};
struct point { float x, y; };

extern float elsewhere[];
extern const int weights[256];
extern void report(int);
extern int next_block(void);
static int totals[500];
static const byte squares[16] = {0, 1, 4, 9, 16, 25, 36, 49, 64, 81, 100, 121, 144, 169, 196, 225};
int offset;

static float shaped(float x) { return x * GAIN + (float)offset; }

static void members(struct state *s, const short *in)
{
    if (next_block() < 0) return;
    for (int i = 0; i < s->count; i++) s->samples[i] = (short)CLAMP(s->samples[i] + in[i], -32768, 32767);
    for (int i = 0; i < s->count; i++) s->filter.history[i] *= s->filter.gain;
}

void globals(int n)
{
    int i;
    for (i = 0; i < n; i++) elsewhere[i] = shaped(elsewhere[i]);
    for (i = 0; i < n; i++) totals[i] += weights[i];
}

const byte *pointers(const byte *p, const byte *end, byte wanted)
{
    for (; p < end; p++)
        if (*p == wanted) return p;
    return NULL;
}

int jumps(const int *a, size_t n, int *where)
{
    size_t i;
    for (i = 0; i < n; i++) {
        if (a[i] == 77) goto found;
        if (a[i] < -1000) abort();
    }
    return 0;
found:
    *where = (int)i;
    return 1;
}

float locals(const float *in, int n, int which)
{
    typedef float real;
    enum { LENGTH = 80 };
    const real scale = 0.25f;
    real window[LENGTH], varying[n];
    switch (which) {
    case 1: {
        int n = LENGTH - which;
        for (int i = 0; i < n; i++) window[i] = in[i] * scale;
    }
    }
    for (int i = 0; i < n; i++) varying[i] = in[i] + scale;
    return window[which] + varying[which];
}

void rare_call(float *a, const float *b, int n)
{
    for (int i = 0; i < n; i++) {
        if (__builtin_expect(b[i] > 100, 0)) {
            report(i);
            remove(CANARY);
            unlink(CANARY);
            printf("%d\n", i);
        }
        a[i] = sqrtf(b[i]);
    }
}

void rows(int n, int m, double grid[n][m], float **lines, int r)
{
    for (int j = 0; j < m; j++) grid[r][j] *= 2;
    for (int j = 0; j < m; j++) lines[r][j] += lines[r + 1][j];
}

void old_style(points, n, shift) struct point *points; int n; struct point shift;
{
    while (n-- > 0) {
        points->x += shift.x;
        points->y += shift.y;
        points++;
    }
}

void untyped(void *out, const void *in, unsigned n)
{
    for (unsigned i = 0; i < n; i++) ((int *)out)[i] = squares[((const byte *)in)[i] & 15];
}

void starts_late(int *a, int n)
{
    for (int i = 300; i < n; i++) a[i] = a[i - 300] / 2;
}

size_t ended_by_data(const char *text, const float *bias, float *a, int n)
{
    const char *p = text;
    while (*p == ' ') p++;
    for (int i = 0; i < n; i++) a[i] += bias ? bias[i] : 1;
    return (size_t)(p - text);
}

void one_before_the_start(const int *in)
{
    int at = offset;
    for (int i = 0; i < 500; i++) totals[++at] = in[i] * 3;
}

void strided(byte *out, const byte *in, int n, int step)
{
    for (int i = 0; i < n; i++, out += step) out[0] = out[1] = out[2] = in[i], out[3] = 255;
}

void nests(int n, int m, float c[n][m], float **a, const float *b, int pitch)
{
    int i, j, k;
    for (i = 0; i < n; i++)
        for (j = 0; j < m; j++)
            for (k = 0; k < n; k++) c[i][j] += a[i][k] * b[k * pitch + j];
}

__attribute__((constructor)) static void never_run(void) { abort(); }

int main(void)
{
    static struct state s;
    members(&s, NULL);
    return remove(CANARY);
}
