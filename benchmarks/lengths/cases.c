/* The data and the arguments of each kernel. The parameter is the trip count; arrays start one element past a cache line. */
#include "case.h"

/* Included for their types: the code that runs comes from the libraries under test. */
#include "kernels/choices.c"
#include "kernels/intrinsics.c"
#include "kernels/rows.c"
#include "kernels/streams.c"
#include "kernels/totals.c"

enum { SLACK = 300, ROWS = 5 };

static int n;
static void *out, *a, *b, *c;
static double *result;

/* With room for `width` elements an iteration. */
#define MAKER(name, T, kind)                                                        \
    static T *name(const char *label, int width, double low, double high)           \
    {                                                                               \
        size_t count = (size_t)width * (size_t)(n = (int)case_parameter) + SLACK;   \
        T *data = new_buffer(label, kind, count * sizeof(T));                       \
        for (size_t i = 0; i < count; i++)                                          \
            data[i] = i < 99991 ? (T)uniform(low, high) : data[i - 99991];          \
        result = result ? result : new_buffer("result", 'd', sizeof *result);       \
        return data + 1;                                                            \
    }
MAKER(u8, uint8_t, 'i')
MAKER(i16, int16_t, 'i')
MAKER(i32, int, 'i')
MAKER(f32, float, 'f')
MAKER(f64, double, 'd')

#define BYTES(label, width) u8(label, width, 0, 256)
#define LETTERS(label, width) u8(label, width, 'A', 'z')
#define SHORTS(label, width) i16(label, width, -30000, 30000)
#define INTS(label) i32(label, 1, -1e6, 1e6)
#define FLOATS(label, width) f32(label, width, -1, 1)
#define DOUBLES(label, width) f64(label, width, 1, 2)

/* Some thousand iterations pass between two readings of the clock. */
#define TIMED(name, data, call)                     \
    static void setup_##name(void) { (void)(data); } \
    FULL_CASE(name, setup_##name, 1 + 4000 / (n + 10), call, )

TIMED(scale_add, (out = FLOATS("out", 1), a = FLOATS("a", 1)), kernel(out, a, 0.75f, n))
TIMED(lerp3, (out = DOUBLES("out", 1), a = DOUBLES("a", 1), b = DOUBLES("b", 1), c = DOUBLES("c", 1)), kernel(out, a, b, c, n))
TIMED(xor_key, (out = BYTES("out", 1), a = BYTES("a", 1), b = BYTES("b", 1)), kernel(out, a, b, n))
TIMED(copy_bytes, (out = BYTES("out", 1), a = BYTES("a", 1)), kernel(out, a, n))
TIMED(pcm_to_float, (out = FLOATS("out", 1), a = SHORTS("a", 1)), kernel(out, a, n))
TIMED(mean_rows, (out = BYTES("out", 1), a = BYTES("a", 1), b = BYTES("b", 1)), kernel(out, a, b, n))
TIMED(smooth5, (out = FLOATS("out", 1), a = FLOATS("a", 1)), kernel(out, a, n))
TIMED(reverse_copy, (out = INTS("out"), a = INTS("a")), kernel(out, a, n))
TIMED(split_stereo, (out = SHORTS("out", 1), a = SHORTS("a", 1), b = SHORTS("b", 2)), kernel(out, a, b, n))
TIMED(gray, (out = BYTES("out", 1), a = BYTES("a", 3)), kernel(out, a, n))
TIMED(swap_words, (out = INTS("out"), a = INTS("a")), kernel(out, a, n))
TIMED(fill_ramp, out = INTS("out"), kernel(out, 5, 3, n))
TIMED(complex_power, (out = FLOATS("out", 1), a = FLOATS("a", 2)), kernel(out, a, n))
TIMED(ratios, (out = DOUBLES("out", 1), a = DOUBLES("a", 1), b = DOUBLES("b", 1)), kernel(out, a, b, n))

static struct vector vectors[3];
static void three_vectors(void)
{
    for (int k = 0; k < 3; k++) vectors[k].values = FLOATS("values", 1), vectors[k].length = n;
}
TIMED(member_product, three_vectors(), kernel(vectors, vectors + 1, vectors + 2))

static void *ended(uint8_t *text) { return text[n] = ',', text; }
static void *copied(uint8_t *to, const uint8_t *from) { return __builtin_memcpy(to, from, n); }

TIMED(dot16, (a = SHORTS("a", 1), b = SHORTS("b", 1)), *result = kernel(a, b, n))
TIMED(byte_distance, (a = BYTES("a", 1), b = BYTES("b", 1)), *result = kernel(a, b, n))
TIMED(count_lines, a = BYTES("a", 1), *result = kernel(a, n))
TIMED(sum_ints, a = INTS("a"), *result = kernel(a, n))
TIMED(peak, a = FLOATS("a", 1), *result = kernel(a, n))
TIMED(least_at, a = INTS("a"), *result = kernel(a, n))
TIMED(running_total, (out = INTS("out"), a = INTS("a")), kernel(out, a, n))
TIMED(differences, (out = INTS("out"), a = INTS("a")), kernel(out, a, n))
TIMED(find_int, a = INTS("a"), *result = kernel(a, 2000000, n))
TIMED(token_length, a = ended(LETTERS("a", 1)), *result = kernel(a))
TIMED(match_length, (a = BYTES("a", 1), b = copied(BYTES("b", 1), a)), *result = kernel(a, b, n + 200))
TIMED(copy_ascii, (out = SHORTS("out", 1), a = LETTERS("a", 1)), *result = kernel(out, a, n))
TIMED(hash31, a = LETTERS("a", 1), *result = kernel(a, n))
TIMED(squared_error, (a = DOUBLES("a", 1), b = DOUBLES("b", 1)), *result = kernel(a, b, n))

TIMED(float_to_pcm, (out = SHORTS("out", 1), a = FLOATS("a", 1)), kernel(out, a, n))
TIMED(upper_case, (out = BYTES("out", 1), a = LETTERS("a", 1)), kernel(out, a, n))
TIMED(copy_positive, (out = FLOATS("out", 1), a = FLOATS("a", 1)), kernel(out, a, n))
TIMED(color_key, (out = BYTES("out", 1), a = BYTES("a", 1)), kernel(out, a, n))
TIMED(leaky, (out = FLOATS("out", 1), a = FLOATS("a", 1)), kernel(out, a, 0.125f, n))
TIMED(keep_above, (out = INTS("out"), a = INTS("a")), *result = kernel(out, a, 0, n))
TIMED(palette, (out = INTS("out"), a = BYTES("a", 1), b = i32("b", 0, 0, 1e9)), kernel(out, a, b, n))
TIMED(weighted_lookup, (out = FLOATS("out", 1), a = FLOATS("a", 1), b = BYTES("b", 1), c = FLOATS("c", 0)), kernel(out, a, b, c, n))
TIMED(quantize, (out = SHORTS("out", 1), a = SHORTS("a", 1), b = SHORTS("b", 1)), kernel(out, a, b, n))
TIMED(slopes, (out = FLOATS("out", 1), a = FLOATS("a", 1)), kernel(out, a, n))
TIMED(fade_ends, (out = FLOATS("out", 1), a = FLOATS("a", 1)), kernel(out, a, n / 5, n))
TIMED(leapfrog, (out = FLOATS("out", 1), a = FLOATS("a", 1), b = FLOATS("b", 1)), kernel(out, a, b, n))
TIMED(slide_up, out = INTS("out"), kernel(out, n))
TIMED(repeat_match, out = BYTES("out", 1), kernel((uint8_t *)out + 5, 5, n))

TIMED(add_bias, (out = FLOATS("out", ROWS), a = FLOATS("a", ROWS), b = FLOATS("b", 1)), kernel(out, a, b, ROWS, n))
TIMED(column_sums, (out = FLOATS("out", 1), a = FLOATS("a", ROWS)), kernel(out, a, ROWS, n))
TIMED(row_dots, (out = DOUBLES("out", 0), a = DOUBLES("a", ROWS), b = DOUBLES("b", 1)), kernel(out, a, b, ROWS, n))
TIMED(fir, (out = FLOATS("out", 1), a = FLOATS("a", 1), b = FLOATS("b", 0)), kernel(out, a, b, 7, n))
TIMED(blit, (out = BYTES("out", ROWS), a = BYTES("a", ROWS)), kernel(out, a, n + 9, ROWS, n))

TIMED(sse_brighten, (out = BYTES("out", 16), a = BYTES("a", 16)), kernel(out, a, n))
TIMED(sse_energy, a = SHORTS("a", 8), *result = kernel(a, n))
TIMED(sse_first_comma, a = LETTERS("a", 16), *result = kernel(a, n))
