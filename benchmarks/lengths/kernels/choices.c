/* Conditions, lookups and dependences. */
#include <math.h>
#include <stddef.h>
#include <stdint.h>

void float_to_pcm(int16_t *out, const float *in, int n)
{
    for (int i = 0; i < n; i++) {
        int v = (int)(in[i] * 40000);
        if (v > 32767) v = 32767;
        else if (v < -32768) v = -32768;
        out[i] = (int16_t)v;
    }
}

void upper_case(uint8_t *out, const uint8_t *in, int n)
{
    for (int i = 0; i < n; i++) out[i] = in[i] >= 'a' && in[i] <= 'z' ? in[i] - 32 : in[i];
}

void copy_positive(float *out, const float *in, int n)
{
    for (int i = 0; i < n; i++)
        if (in[i] > 0) out[i] = in[i];
}

void color_key(uint8_t *out, const uint8_t *in, int n)
{
    for (int i = 0; i < n; i++)
        if (in[i] > 15) out[i] = in[i];
}

void leaky(float *out, const float *in, float slope, int n)
{
    for (int i = 0; i < n; i++) out[i] = in[i] < 0 ? in[i] * slope : in[i];
}

int keep_above(int *out, const int *in, int least, int n)
{
    int kept = 0;
    for (int i = 0; i < n; i++)
        if (in[i] > least) out[kept++] = in[i];
    return kept;
}

void palette(uint32_t *out, const uint8_t *in, const uint32_t *colors, int n)
{
    for (int i = 0; i < n; i++) out[i] = colors[in[i]];
}

void weighted_lookup(float *out, const float *weight, const uint8_t *at, const float *table, int n)
{
    for (int i = 0; i < n; i++) out[i] = weight[i] * table[at[i]] + table[at[i] + 1];
}

void quantize(int16_t *out, const int16_t *in, const uint16_t *reciprocal, int n)
{
    for (int i = 0; i < n; i++) {
        int v = in[i];
        if (v < 0) out[i] = (int16_t)-(int)((unsigned)-v * reciprocal[i] >> 17);
        else out[i] = (int16_t)((unsigned)v * reciprocal[i] >> 17);
    }
}

void slopes(float *out, const float *in, int n)
{
    for (int i = 0; i < n; i++) {
        if (i == 0) out[i] = in[1] - in[0];
        else if (i == n - 1) out[i] = in[i] - in[i - 1];
        else out[i] = (in[i + 1] - in[i - 1]) * 0.5f;
    }
}

void fade_ends(float *out, const float *in, int edge, int n)
{
    for (int i = 0; i < n; i++) out[i] = i < edge ? in[i] * 0.25f : i < n - edge ? in[i] : in[i] * 0.5f;
}

void leapfrog(float *p, float *v, const float *c, int n)
{
    for (int i = 0; i < n; i++) {
        p[i] = v[i] * c[i];
        v[i] = p[i] * 0.5f + p[i + 1] * 0.25f + c[i];
    }
}

void slide_up(int *a, int n)
{
    for (int i = n; i > 0; i--) a[i] = a[i - 1] | 1;
}

void repeat_match(uint8_t *out, int distance, int n)
{
    for (int i = 0; i < n; i++) out[i] = out[i - distance];
}
