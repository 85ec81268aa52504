/* Spellings of codecs and string code: type puns, unaligned words, cursors in structs, flags. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct writer { uint8_t *bytes; size_t used, room; };
struct pair { uint16_t low, high; };

static inline uint32_t read32(const void *at) { uint32_t word; memcpy(&word, at, sizeof word); return word; }
static inline void write32(void *at, uint32_t word) { memcpy(at, &word, sizeof word); }
static inline uint32_t bits_of(float x) { uint32_t bits; memcpy(&bits, &x, 4); return bits; }
static inline float float_of(uint32_t bits) { float x; memcpy(&x, &bits, 4); return x; }
static inline uint8_t inverted(uint8_t x) { static const uint8_t ones = 255; return x ^ ones; }
static inline uint8_t taken(struct writer *from) { return from->bytes[from->used++]; }

static inline int smoothed(const uint8_t *at)
{
    static const int weights[] = {1, 2, 1};
    return weights[0] * at[0] + weights[1] * at[1] + weights[2] * at[2];
}

void unaligned_words(uint8_t *out, const uint8_t *a, const uint8_t *b, int n)
{
    for (int i = 0; i < n; i++) write32(out + 4 * i + 1, read32(a + 4 * i + 3) + read32(b + 4 * i));
}

void round_trip_as_halves(float *out, const float *in, int n)
{
    for (int i = 0; i < n; i++) out[i] = float_of((bits_of(in[i]) + 0x8000) & 0xffff0000);
}

void pun_through_outer_variable(uint32_t *out, const float *in, int n)
{
    uint32_t bits;
    for (int i = 0; i < n; i++) {
        memcpy(&bits, &in[i], sizeof bits);
        out[i] = bits >> 23;
    }
}

void three_to_four(uint8_t *out, const uint8_t *in, int n)
{
    for (int i = 0; i < n; i++) {
        memmove(out + 4 * i, in + 3 * i, 3);
        out[4 * i + 3] = 255;
    }
}

void through_a_struct(uint16_t *out, const uint8_t *in, int n)
{
    for (int i = 0; i < n; i++) {
        struct pair pair;
        memcpy(&pair, in + 4 * i + 1, sizeof pair);
        out[i] = pair.high - pair.low;
    }
}

void replicate(uint8_t *out, const int8_t *in, int n)
{
    for (int i = 0; i < n; i++) memset(out + 4 * i, in[i], 4);
}

void rows(uint8_t *out, const uint8_t *in, int n)
{
    for (int i = 0; i < n / 8; i++) memmove(out + 16 * i, in + 32 * i, 16); // stays: more than 8 bytes
}

size_t append(uint8_t *out, const uint8_t *in, int n)
{
    struct writer writer = {out, 1, (size_t)n - n / 4}, *to = &writer;
    for (int i = 0; i < n; i++) {
        if (to->used >= to->room) break;
        to->bytes[to->used++] = inverted(in[i]);
    }
    return to->used;
}

void two_calls(uint8_t *out, uint8_t *in, int n)
{
    struct writer reader = {in, 0, 0};
    for (int i = 0; i < n; i++) out[i] = taken(&reader) ^ taken(&reader); // stays: order
}

void filter(uint16_t *out, const uint8_t *in, int n)
{
    for (int i = 0; i < n; i++) out[i] = smoothed(in + i);
}

int pointer_or_null(const int *a, int n)
{
    const int *last = NULL;
    for (int i = 0; i < n; i++) last = a[i] > 900 ? &a[i] : a[i] < -900 ? NULL : last; // either way
    return last ? (int)(last - a) : -1;
}

int any_large(const int *a, int n)
{
    bool large = false;
    for (int i = 0; i < n; i++) large |= a[i] > 995; // plan: or in large
    return large;
}

int all_small(const int *a, int small, int n)
{
    for (int i = 0; i < n; i++) small = a[i] < 995 && small; // plan: and in small
    return small;
}

int nearly_sorted(const int *a, int n)
{
    bool sorted = true;
    for (int i = 1; i < n; i++) sorted = sorted && a[i - 1] - 1800 <= a[i];
    return sorted;
}

int first_large(const int *a, int n)
{
    int found = 0, where = -1;
    for (int i = 0; i < n; i++)
        if (!found && a[i] > 990) found = 1, where = i;
    return where + found;
}

void byte_orders(uint32_t *words, uint16_t *halves, int n)
{
    for (int i = 0; i < n; i++) {
        words[i] = __builtin_bswap32(words[i]);
        halves[i] = __builtin_bswap16(halves[i]);
    }
}

void member_in_one_arm(uint8_t *out, const uint8_t *in, const uint8_t *key, int n)
{
    for (int i = 0; i < n; i++) out[i] = in[i] > 250 ? key[1] : in[i];
}

void cleared_then_set(uint16_t *out, const uint16_t *in, int n)
{
    struct pair *pairs = (struct pair *)out;
    for (int i = 0; i < n; i++) {
        memset(&pairs[i], 0, sizeof pairs[i]);
        pairs[i].high = in[i];
    }
}
