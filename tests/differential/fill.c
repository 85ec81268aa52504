/* Random numbers, and the data in a kernel's buffers. */
#include "driver.h"

#include <math.h>
#include <string.h>

uint64_t seed;

static uint64_t next(void)
{
    uint64_t z = seed += 0x9e3779b97f4a7c15u;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9u;
    z = (z ^ z >> 27) * 0x94d049bb133111ebu;
    return z ^ z >> 31;
}

long below(long limit) { return limit > 0 ? (long)(((next() >> 32) * (uint64_t)limit) >> 32) : 0; }

/* A point of the buffer's range, as a fraction of 2^64. The shapes give ties, runs and rare outliers. */
static uint64_t sample(int shape, long j, long count, uint64_t usual)
{
    switch (shape) {
    case 0: return (uint64_t)below(4) << 62;
    case 1: return UINT64_MAX / (uint64_t)count * (uint64_t)j;
    case 2: return ~(UINT64_MAX / (uint64_t)count * (uint64_t)j);
    case 3: return below(40) ? usual : next();
    case 4: return below(2) ? next() : (uint64_t)PICK(0, -1, INT64_MIN, INT64_MAX);
    case 5: return next() >> 1; /* a signed range's maximum is then its zero */
    default: return next();
    }
}

/* One of `steps` uneven steps towards `end`. */
static long rise(long from, long end, long steps)
{
    long to = from + below(2 * (end - from) / steps + 2);
    return to < end ? to : end;
}

static void put(char *at, uint64_t value, int size)
{
    if (size == 1) memcpy(at, &value, 1);
    else if (size == 2) memcpy(at, &value, 2);
    else if (size == 4) memcpy(at, &value, 4);
    else memcpy(at, &value, 8);
}

void fill(const struct buffer *b, const struct call *c, char *start, long low, long count)
{
    int shape = (int)below(10);
    long density = PICK(0, 1, 8, 64, 64, 120, 127, 128), lone = below(count), odd = PICK(0, 0, 2, 8, 100);
    uint64_t usual = next();
    long offset = 0;
    for (long j = 0; j < count; j++, start += b->size) {
        uint64_t point = sample(shape, j, count, usual);
        uint64_t whole = b->low + (uint64_t)(point * ((unsigned __int128)b->span + 1) >> 64);
        if (b->fill == FLAGS || b->fill == PREFIX) whole = below(128) < density || (j == lone && usual & 1);
        if (b->fill == PREFIX && low + j >= c->t) whole = 0;
        if (b->fill == OFFSETS) whole = offset = j == count - 1 ? 4 * c->p : j ? rise(offset, 4 * c->p, count - j) : 0;
        if (b->fill == INDICES) whole = shape == 1 && c->n ? (low + j) % c->n : below(shape < 4 && c->n > 5 ? 5 : c->n);
        if (b->fill == ONES && usual & 1 && below(256)) whole = 1;
        if (b->fill == SENTINEL) whole = j == count - 1 || (j == lone && shape < 3) ? 0 : whole ? whole : 1;
        if (!b->real) {
            put(start, whole, b->size);
            continue;
        }
        double real = (double)(int64_t)whole;
        if (b->fill == DATA) {
            static const double oddities[] = {0.0, -0.0, 1e-40, NAN, NAN, INFINITY, -INFINITY, 3e38, -1e-310};
            real = (double)(int64_t)b->low + (double)b->span * ((double)point * 0x1p-64);
            if (odd && below(200) < odd) real = oddities[below(b->special ? (long)COUNT(oddities) : 2)];
        }
        float narrow = (float)real;
        if (b->size == 4) memcpy(start, &narrow, 4);
        else memcpy(start, &real, 8);
    }
}
