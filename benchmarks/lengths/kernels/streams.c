/* Loops that compilers can vectorize too. */
#include <math.h>
#include <stddef.h>
#include <stdint.h>

void scale_add(float *y, const float *x, float k, int n)
{
    for (int i = 0; i < n; i++) y[i] = y[i] * 0.5f + k * x[i];
}

void lerp3(double *out, const double *a, const double *b, const double *t, size_t n)
{
    for (size_t i = 0; i < n; i++) out[i] = a[i] + t[i] * (b[i] - a[i]);
}

void xor_key(uint8_t *dst, const uint8_t *src, const uint8_t *key, size_t n)
{
    while (n--) *dst++ = *src++ ^ *key++;
}

void copy_bytes(uint8_t *to, const uint8_t *from, unsigned n)
{
    do *to++ = *from++;
    while (--n);
}

void pcm_to_float(float *out, const int16_t *in, int n)
{
    int i;
    for (i = 0; i < n; ++i) out[i] = in[i] * (1.0f / 32768);
}

void mean_rows(uint8_t *out, const uint8_t *a, const uint8_t *b, int n)
{
    for (int x = 0; x < n; x++) out[x] = (uint8_t)((a[x] + b[x] + 1) >> 1);
}

void smooth5(float *out, const float *in, int n)
{
    for (int i = 0; i < n; i++)
        out[i] = (in[i] + in[i + 4]) * 0.0625f + (in[i + 1] + in[i + 3]) * 0.25f + in[i + 2] * 0.375f;
}

void reverse_copy(int *out, const int *in, int n)
{
    for (int i = 0; i < n; i++) out[i] = in[n - 1 - i];
}

void split_stereo(int16_t *left, int16_t *right, const int16_t *in, int n)
{
    for (int i = 0; i < n; i++) {
        left[i] = in[2 * i];
        right[i] = in[2 * i + 1];
    }
}

void gray(uint8_t *out, const uint8_t *rgb, int n)
{
    for (; n > 0; n--, rgb += 3) *out++ = (uint8_t)((77 * rgb[0] + 150 * rgb[1] + 29 * rgb[2]) >> 8);
}

void swap_words(uint32_t *out, const uint32_t *in, size_t n)
{
    for (size_t i = 0; i != n; i++) {
        uint32_t w = in[i];
        out[i] = w << 24 | (w & 0xff00) << 8 | (w >> 8 & 0xff00) | w >> 24;
    }
}

void fill_ramp(int *out, int first, int step, int n)
{
    for (int i = 0; i < n; i++) out[i] = first + i * step;
}

void complex_power(float *out, const float *z, int n)
{
    for (int i = 0; i < n; i++) out[i] = z[2 * i] * z[2 * i] + z[2 * i + 1] * z[2 * i + 1];
}

void ratios(double *out, const double *a, const double *b, int n)
{
    for (int i = 0; i < n; i++) out[i] = sqrt(a[i]) / b[i];
}

struct vector {
    int length;
    float *values;
};

void member_product(struct vector *out, const struct vector *a, const struct vector *b)
{
    for (int i = 0; i < out->length; i++) out->values[i] = a->values[i] * b->values[i];
}
