/* 8- and 16-bit data, and operations that have an instruction of their own. */
#include <stdint.h>
#include <stdlib.h>

void saturating_add(uint8_t *a, const uint8_t *b, int n)
{
    for (int i = 0; i < n; i++) {
        int sum = a[i] + b[i];
        a[i] = sum > 255 ? 255 : sum;
    }
}

void saturating_subtract(uint8_t *a, const uint8_t *b, int n)
{
    for (int i = 0; i < n; i++) a[i] = a[i] > b[i] ? a[i] - b[i] : 0;
}

void signed_saturating_add(int16_t *a, const int16_t *b, int n)
{
    for (int i = 0; i < n; i++) {
        int sum = a[i] + b[i];
        if (sum > INT16_MAX) sum = INT16_MAX;
        else if (sum < INT16_MIN) sum = INT16_MIN;
        a[i] = (int16_t)sum;
    }
}

void average(uint8_t *a, const uint8_t *b, int n)
{
    for (int i = 0; i < n; i++) a[i] = (a[i] + b[i] + 1) >> 1;
}

int absolute_differences(const uint8_t *a, const uint8_t *b, int n)
{
    int sum = 0;
    for (int i = 0; i < n; i++) sum += abs(a[i] - b[i]);
    return sum;
}

unsigned multiply_add(const int16_t *a, const int16_t *b, int n)
{
    unsigned sum = 0;
    for (int i = 0; i < n; i++) sum += (unsigned)(a[i] * b[i]);
    return sum;
}

void darker(uint8_t *a, const uint8_t *b, int n)
{
    for (int i = 0; i < n; i++) a[i] = a[i] < b[i] ? a[i] : b[i];
}

void louder(int16_t *a, const int16_t *b, int n)
{
    for (int i = 0; i < n; i++) a[i] = a[i] > b[i] ? a[i] : b[i];
}

void rectify(float *a, const float *b, int n)
{
    for (int i = 0; i < n; i++) a[i] = b[i] > a[i] ? b[i] : a[i];
}

void blend(uint8_t *a, const uint8_t *b, int n)
{
    for (int i = 0; i < n; i++) a[i] = (a[i] * 77 + b[i] * 179 + 128) >> 8;
}

void to_upper(char *a, int n)
{
    for (int i = 0; i < n; i++) a[i] = a[i] >= 'a' && a[i] <= 'z' ? a[i] - 32 : a[i];
}
