/* Calls a kernel on many lengths, kinds of data and overlaps, and prints a hash of all that it can have changed. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define IS_FLOAT(T) ((T)0.5 != (T)0)
#define DATA(T) ((T *)data(sizeof(T), IS_FLOAT(T), (T)-1 < (T)1))
#define RESULT(T, call) do { T result = call; absorb(&result, sizeof result, IS_FLOAT(T)); } while (0)
#define HELPER static __attribute__((unused, noinline))

enum { RANDOM, LONG_RUNS, MOSTLY_POSITIVE, TIES, SPECIAL, PATTERNS };
enum { APART, IN_PLACE, ASCENDING, DESCENDING, LAYOUTS };
enum { MARGIN = 48, MAX_BUFFERS = 8 };

static struct buffer { char *bytes; size_t size; int kind, users; } buffers[MAX_BUFFERS];
static int buffer_count, length, pattern, layout;
static unsigned long long random_state, hash;

static int capacity(void) { return 4 * length + 2 * MARGIN; }

static unsigned long long random_bits(void)
{
    random_state = random_state * 6364136223846793005ULL + 1442695040888963407ULL;
    return random_state ^ random_state >> 32;
}

/* From -1 to 1. */
static double random_real(int at)
{
    double magnitude = (double)(random_bits() >> 11) / 9007199254740992.0;
    if (pattern == LONG_RUNS) return at / 70 % 2 ? -magnitude : magnitude;
    return random_bits() % (pattern == MOSTLY_POSITIVE ? 60 : 2) ? magnitude : -magnitude;
}

static double random_float(int at)
{
#ifdef EXACT_SUMS
    return (int)(1.99 * random_real(at));
#else
    static const double special[] = {NAN, INFINITY, -INFINITY, 0.0, -0.0, 0.5, -2.5, 1e30};
    if (pattern == SPECIAL && random_bits() % 8 == 0) return special[random_bits() % 8];
    return pattern == TIES ? trunc(2 * random_real(at)) : 8 * random_real(at);
#endif
}

static unsigned long long random_integer(int at, size_t size, int is_signed)
{
    if (pattern == TIES) return random_bits() % 3;
    if (is_signed && size >= sizeof(int)) return (unsigned long long)(long long)(1000 * random_real(at));
    if (pattern == SPECIAL) return (random_bits() % 2 << (8 * size - 1)) - random_bits() % 2;
    return random_bits();
}

static struct buffer *allocate(size_t size, int kind)
{
    struct buffer *buffer = &buffers[buffer_count++];
    *buffer = (struct buffer){calloc(capacity(), size), size, kind, 0};
    return buffer;
}

HELPER void *data(size_t size, int is_float, int is_signed)
{
    int kind = is_float ? 'f' : is_signed ? 's' : 'u';
    struct buffer *buffer = NULL;
    /* Signed sums could overflow if they fed each other. */
    for (int k = 0; k < buffer_count && layout != APART && (kind != 's' || size < sizeof(int)); k++)
        if (buffers[k].size == size && buffers[k].kind == kind) buffer = &buffers[k];
    if (!buffer) {
        buffer = allocate(size, kind);
        for (int at = 0; at < capacity(); at++) {
            if (!is_float) {
                unsigned long long bits = random_integer(at, size, is_signed);
                memcpy(buffer->bytes + at * size, &bits, size);
            } else if (size == sizeof(float))
                ((float *)buffer->bytes)[at] = (float)random_float(at);
            else
                ((double *)buffer->bytes)[at] = random_float(at);
        }
    }
    int shift = layout == ASCENDING ? 1 : layout == DESCENDING ? -2 : 0;
    return buffer->bytes + (MARGIN + shift * buffer->users++) * size;
}

HELPER int *subscripts(void)
{
    int *index = (int *)allocate(sizeof(int), 'i')->bytes;
    for (int at = 0; at < length; at++) index[at] = (int)(random_bits() % (unsigned)length);
    return index;
}

/* All NaNs count as one value. */
HELPER void absorb(const void *value, size_t size, int is_float)
{
    unsigned long long bits = 0;
    memcpy(&bits, value, size);
    if (is_float) {
        double real = size == sizeof(float) ? *(const float *)value : *(const double *)value;
        if (isnan(real)) bits = 1;
#ifdef EXACT_SUMS
        if (real == 0) bits = 0;
#endif
    }
    hash = (hash ^ hash >> 29 ^ bits) * 1099511628211ULL;
}

HELPER void run(const char *name, void (*call)(int), int may_overlap)
{
    static const int lengths[] = {0, 1, 2, 3, 7, 8, 15, 16, 17, 33, 64, 71, 130, 257, 541};
    for (size_t k = 0; k < sizeof lengths / sizeof *lengths; k++)
        for (layout = APART; layout < (may_overlap ? LAYOUTS : IN_PLACE); layout++)
            for (pattern = 0; pattern < (layout == APART ? PATTERNS : 1); pattern++) {
                length = lengths[k];
                random_state = hash = 1 + k + 100 * pattern;
                call(length);
                for (; buffer_count; free(buffers[--buffer_count].bytes)) {
                    struct buffer *buffer = &buffers[buffer_count - 1];
                    for (int at = 0; at < capacity(); at++)
                        absorb(buffer->bytes + at * buffer->size, buffer->size, buffer->kind == 'f');
                }
                printf("%s n=%d layout=%d pattern=%d %016llx\n", name, length, layout, pattern, hash);
            }
}
