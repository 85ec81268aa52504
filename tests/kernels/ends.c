/* Loops whose first and last iterations run as two overlapping groups, in place too, and cheaper forms of their work. */
#include <stdint.h>

void in_place(float *a, const float *b, int n)
{
    for (int i = 0; i < n; i++) a[i] = a[i] * 0.5f + b[i];
}

void two_statements(int *a, int *b, int n)
{
    for (int i = 0; i < n; i++) {
        a[i] ^= b[i + 1];
        b[i] = a[i] >> 1;
    }
}

void descending(short *a, int n)
{
    for (int i = n; i > 0; i--) a[i] = (short)(a[i - 1] + i);
}

void pairs(uint8_t *a, int n)
{
    for (int i = 0; i < n; i++) {
        a[2 * i] += 3;
        a[2 * i + 1] += a[2 * i];
    }
}

void every_other(unsigned *a, int n)
{
    for (int i = 0; i < n; i++) a[2 * i] += 7;
}

void bump_letters(uint8_t *a, const int *b, int n)
{
    for (int i = 0; i < n; i++)
        if (a[i] >= 20 && a[i] <= 240 && a[i] > b[i]) a[i] += 9;
}

void bump_positive(int16_t *a, int n)
{
    for (int i = 0; i < n; i++)
        if (a[i] > -30000) a[i] ^= 0x4321;
}

int bump_until(int *a, int n)
{
    int i;
    for (i = 0; i < n && a[i] > -990; i++) a[i] += 5;
    return i;
}

void outside_range(int8_t *a, const int8_t *b, int n)
{
    for (int i = 0; i < n; i++) a[i] = b[i] < -100 || b[i] > 126 ? b[i] : (int8_t)(b[i] - 1);
}

void empty_range(unsigned *a, const unsigned *b, int n)
{
    for (int i = 0; i < n; i++) a[i] = (b[i] > 9 && b[i] < 5) + (b[i] >= 0x80000000u) * 2 + (b[i] > 0 && b[i] < -1u) * 4;
}

void swap_bytes(uint32_t *a, const uint32_t *b, int n)
{
    for (int i = 0; i < n; i++) a[i] = b[i] << 24 | (b[i] & 0xff00) << 8 | (b[i] >> 8 & 0xff00) | b[i] >> 24;
}

void drop_alpha(uint32_t *a, const uint32_t *b, int n)
{
    for (int i = 0; i < n; i++) {
        uint32_t w = (b[i] & 0xf0f0f0f0) >> 4 | (b[i] & 0x0f0f0f0f) << 4;
        a[i] = (w & 0xff) << 16 | (w & 0xff00) | (w >> 16 & 0xff);
    }
}

void mix_words(uint64_t *a, const uint64_t *b, int n)
{
    for (int i = 0; i < n; i++) a[i] = a[i] << 56 | (b[i] & 0xff00) << 8 | b[i] >> 8 | b[i] << 16;
}
