/* Reductions, scans and searches. */
#include <math.h>
#include <stddef.h>
#include <stdint.h>

int dot16(const int16_t *a, const int16_t *b, int n)
{
    unsigned sum = 0;
    for (int i = 0; i < n; i++) sum += (unsigned)(a[i] * b[i]);
    return (int)sum;
}

unsigned byte_distance(const uint8_t *a, const uint8_t *b, int n)
{
    unsigned total = 0;
    for (int i = 0; i < n; i++) total += (unsigned)(a[i] > b[i] ? a[i] - b[i] : b[i] - a[i]);
    return total;
}

size_t count_lines(const uint8_t *text, size_t n)
{
    size_t lines = 0;
    for (size_t i = 0; i < n; i++)
        if (text[i] == '\n') lines++;
    return lines;
}

int64_t sum_ints(const int *a, int n)
{
    int64_t sum = 0;
    for (int i = 0; i < n; i++) sum += a[i];
    return sum;
}

float peak(const float *a, int n)
{
    float most = 0;
    for (int i = 0; i < n; i++)
        if (fabsf(a[i]) > most) most = fabsf(a[i]);
    return most;
}

int least_at(const int *a, int n)
{
    int best = 0;
    for (int i = 1; i < n; i++)
        if (a[i] < a[best]) best = i;
    return best;
}

void running_total(unsigned *out, const unsigned *in, int n)
{
    unsigned total = 0;
    for (int i = 0; i < n; i++) out[i] = total += in[i];
}

void differences(int *out, const int *in, int n)
{
    int last = 0;
    for (int i = 0; i < n; i++) {
        out[i] = in[i] - last;
        last = in[i];
    }
}

int find_int(const int *a, int wanted, int n)
{
    for (int i = 0; i < n; i++)
        if (a[i] == wanted) return i;
    return -1;
}

size_t token_length(const uint8_t *text)
{
    const uint8_t *p = text;
    while (*p && *p != ' ' && *p != ',') p++;
    return (size_t)(p - text);
}

int match_length(const uint8_t *a, const uint8_t *b, int n)
{
    int length = 0;
    while (length < n && a[length] == b[length]) length++;
    return length;
}

int copy_ascii(uint16_t *out, const uint8_t *in, int n)
{
    int i;
    for (i = 0; i < n; i++) {
        if (in[i] & 0x80) break;
        out[i] = in[i];
    }
    return i;
}

unsigned hash31(const uint8_t *text, int n)
{
    unsigned hash = 0;
    for (int i = 0; i < n; i++) hash = hash * 31 + text[i];
    return hash;
}

double squared_error(const double *a, const double *b, int n)
{
    double sum = 0;
    for (int i = 0; i < n; i++) sum += (a[i] - b[i]) * (a[i] - b[i]);
    return sum;
}
