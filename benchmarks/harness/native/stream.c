/* The limit that memory sets: a loop that reads and writes as many cache lines as the kernel, in about as many
 * arrays, and computes next to nothing. */
#include "driver.h"

#if defined __AVX512F__
enum { WIDTH = 64 };
#elif defined __AVX2__
enum { WIDTH = 32 };
#else
enum { WIDTH = 16 };
#endif
typedef unsigned vector __attribute__((vector_size(WIDTH)));

/* Four vectors from each array at a time hide the cost of the loops over the arrays. */
enum { STEP = 4 };

static vector *memory;
static size_t inputs, outputs, length, pitch;
static volatile vector sink;

static size_t divide_up(size_t count, size_t by) { return (count + by - 1) / by; }

size_t prepare_stream(void)
{
    size_t read = 0, written = 0, longest = 0;
    for (struct buffer *b = buffers; b < buffers + buffer_count; b++) {
        size_t before = read + written;
        for (size_t line = 0; line < b->lines; line++) {
            read += b->use[line] == READ;
            written += (b->use[line] & WRITTEN) != 0;
        }
        if (read + written - before > longest)
            longest = read + written - before;
    }
    if (!longest)
        return 0;
    inputs = (read + longest / 2) / longest;
    outputs = (written + longest / 2) / longest;
    length = divide_up((read + written) * LINE / WIDTH, inputs + outputs);
    pitch = (divide_up(length * WIDTH, PAGE) * PAGE + STAGGER) / WIDTH;
    memory = allocate((inputs + outputs) * pitch * WIDTH);
    return (read + written) * LINE;
}

void stream(void *unused)
{
    const size_t reads = inputs, writes = outputs, apart = pitch;
    vector v0 = {1}, v1 = {2}, v2 = {3}, v3 = {4};
    (void)unused;
    for (vector *at = memory, *end = memory + length; at < end; at += STEP) {
        vector *p = at;
        for (size_t k = 0; k < reads; k++, p += apart)
            v0 ^= p[0], v1 ^= p[1], v2 ^= p[2], v3 ^= p[3];
        for (size_t k = 0; k < writes; k++, p += apart)
            p[0] = v0, p[1] = v1, p[2] = v2, p[3] = v3;
    }
    sink = v0 ^ v1 ^ v2 ^ v3;
}
