/* Loops and functions of SSE intrinsics. */
#include <immintrin.h>
#include <string.h>

#define LOAD(p) _mm_loadu_si128((const __m128i *)(p))
#define STORE(p, v) _mm_storeu_si128((__m128i *)(p), v)
#define ROTATED(v) _mm_shuffle_epi32(_mm_alignr_epi8(v, v, 3), _MM_SHUFFLE(0, 2, 1, 3))
typedef unsigned char byte;
typedef __m128 quad;

static inline unsigned long folded(__m128i v)
{
    return (unsigned long)_mm_cvtsi128_si64(v) * 31 + (unsigned long)_mm_extract_epi64(v, 1);
}

void through_macros(byte *a, const byte *b, int n)
{
    for (int i = 0; i + 16 <= n; i += 16) STORE(a + i, _mm_srli_si128(ROTATED(LOAD(b + i)), 1)); // plan: widened
}

void by_operators(float *a, const float *b, int n)
{
    for (; n >= 4; n -= 4, a += 4, b += 4) { // plan: overlap checked
        quad x = _mm_loadu_ps(b);
        x += _mm_floor_ps(x) * _mm_loadu_ps(a);
        _mm_storeu_ps(a, _mm_blendv_ps(x, _mm_sqrt_ps(x), _mm_cmpgt_ps(x, _mm_setzero_ps())));
    }
}

/* The selector is no mask, and the approximations have no twin of 512 bits. */
void signs_and_estimates(float *a, const float *b, int n)
{
    for (int i = 0; i + 4 <= n; i += 4) { // plan: widened
        __m128 x = _mm_loadu_ps(b + i);
        _mm_storeu_ps(a + i, _mm_blendv_ps(_mm_rcp_ps(x), _mm_addsub_ps(x, _mm_rsqrt_ps(x)), _mm_loadu_ps(b + i + 1)));
    }
}

void half_by_half(unsigned short *a, const unsigned short *b, int n)
{
    for (int i = 0; i + 8 <= n; i += 8) // plan: widened
        STORE(a + i, _mm_add_epi16(_mm_minpos_epu16(_mm_avg_epu16(LOAD(b + i), LOAD(b + i + 1))), LOAD(b + i)));
}

void wider_lanes(unsigned *a, const byte *b, int n)
{
    const __m128i zero = _mm_setzero_si128();
    for (int i = 0; i + 8 <= n; i += 8) { // plan: widened
        __m128i words = _mm_unpacklo_epi8(_mm_loadl_epi64((const __m128i *)(b + i)), zero);
        STORE(a + i, _mm_unpacklo_epi16(words, zero));
        STORE(a + i + 4, _mm_unpackhi_epi16(words, zero));
    }
}

void narrower_lanes(byte *a, const int *b, int n)
{
    for (int i = 0; i + 4 <= n; i += 4) { // plan: widened
        __m128i words = _mm_packs_epi32(_mm_srai_epi32(LOAD(b + i), 1), _mm_setzero_si128());
        int four = _mm_cvtsi128_si32(_mm_packus_epi16(words, words));
        memcpy(a + i, &four, sizeof four);
    }
    for (int i = 0; i + 2 <= n; i += 2) { // either way
        unsigned short two;
        memcpy(&two, a + i + 1, sizeof two);
        two = (unsigned short)(two * 3);
        memcpy(a + i, &two, sizeof two);
    }
}

void doubles_to_floats(float *a, const double *b, int n)
{
    for (int i = 0; i + 4 <= n; i += 4) // plan: widened
        _mm_storeu_ps(a + i, _mm_movelh_ps(_mm_cvtpd_ps(_mm_loadu_pd(b + i)), _mm_cvtpd_ps(_mm_loadu_pd(b + i + 2))));
}

void transposed(float *a, const float *b, int n)
{
    for (int i = 0; i + 16 <= 4 * n; i += 16) { // plan: widened
        __m128 rows[4];
        for (int k = 0; k < 4; k++) rows[k] = _mm_loadu_ps(b + i + 4 * k); // stays: part of
        _MM_TRANSPOSE4_PS(rows[0], rows[1], rows[2], rows[3]);
        for (int k = 0; k < 4; k++) _mm_storeu_ps(a + i + 4 * k, rows[k]); // stays: part of
    }
}

unsigned long differences(short *a, const short *b, int n)
{
    __m128i last = _mm_set1_epi16(5);
    for (int i = n - 8; i >= 0; i -= 8) { // plan: previous vector
        __m128i here = _mm_abs_epi16(LOAD(b + i));
        STORE(a + i, _mm_sub_epi16(here, _mm_alignr_epi8(last, here, 2)));
        last = here;
    }
    return folded(last);
}

unsigned long sums(const byte *b, int n)
{
    __m128i total = _mm_set1_epi32(9), least = _mm_set1_epi8(100);
    for (int i = 0; i + 16 <= n; i += 16) { // plan: accumulators
        total = _mm_add_epi64(total, _mm_sad_epu8(LOAD(b + i), LOAD(b + i + 3)));
        least = _mm_min_epu8(LOAD(b + i), least);
    }
    return folded(total) ^ folded(least);
}

unsigned long sum_in_another_type(const int *b, int n)
{
    __m128 total = _mm_set1_ps(1);
    for (int i = 0; i + 4 <= n; i += 4) // plan: accumulators
        total = _mm_castsi128_ps(_mm_add_epi32(_mm_castps_si128(total), LOAD(b + i)));
    return folded(_mm_castps_si128(total));
}

/* The order of these sums is kept. */
float ordered_sums(const float *b, int n)
{
    __m128 even = _mm_setzero_ps(), odd = even;
    for (int i = 0; i + 8 <= n; i += 8) { // plan: widened
        even = _mm_fmadd_ps(_mm_loadu_ps(b + i), _mm_loadu_ps(b + i), even);
        odd = _mm_fmadd_ps(_mm_loadu_ps(b + i + 4), _mm_loadu_ps(b + i + 4), odd);
    }
    return _mm_cvtss_f32(_mm_dp_ps(even, odd, 0xf1));
}

int counted_bits(const byte *b, int n)
{
    int count = 0;
    for (int i = 0; i + 16 <= n; i += 16) count += __builtin_popcount(_mm_movemask_epi8(LOAD(b + i))); // plan: widened
    return count;
}

int until_unequal(const byte *a, const byte *b, int n)
{
    for (int i = 0; i + 16 <= n; i += 16) { // plan: early exit
        __m128i same = _mm_cmpgt_epi8(_mm_set1_epi8(126), _mm_xor_si128(LOAD(a + i), LOAD(b + i)));
        if (_mm_movemask_epi8(same) != 0xffff) return i + __builtin_ctz(~_mm_movemask_epi8(same));
    }
    return -1;
}

int until_inverted(const byte *a, int n)
{
    for (int i = 0; i + 32 <= n; i += 32) { // plan: early exit
        __m128i most = _mm_set1_epi8(126);
        unsigned low = ~_mm_movemask_epi8(_mm_cmpgt_epi8(most, LOAD(a + i))) & 0xffff;
        unsigned high = _mm_movemask_epi8(_mm_cmpgt_epi8(most, LOAD(a + i + 16))) ^ 0xffff;
        if (low | high << 16) return i;
    }
    return -1;
}

void half_as_many(byte *a, const byte *b, int n)
{
    for (int i = -n % 3; i + 16 <= n; i += 16) { // plan: widened
        static const byte order[16] = {0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7};
        STORE(a + i, _mm_shuffle_epi8(_mm_loadl_epi64((const __m128i *)(b + i / 2)), LOAD(order)));
    }
}

void through_an_array(unsigned *restrict a, const unsigned *b, int n)
{
    for (int i = 0; i + 4 <= n; i += 4) { // plan: widened
        unsigned at[4];
        STORE(at, _mm_srli_epi32(LOAD(b + i), 28));
        unsigned found[4] = {b[at[0]], at[1], at[2] + at[3], 7};
        STORE(a + i, _mm_mullo_epi32(LOAD(found), LOAD(b + i)));
    }
}

void feeds_itself(unsigned *a, int n)
{
    for (int i = 0; i + 4 <= n; i += 4) // stays: the same group stores
        STORE(a + i + 4, _mm_mullo_epi32(LOAD(a + i), LOAD(a + i + 1)));
}

void streams(byte *a, int n)
{
    a += -(unsigned long)a % 16;
    for (int i = 0; i + 16 <= n; i += 16) _mm_stream_si128((__m128i *)(a + i), _mm_set1_epi8(1)); // stays: _mm_stream
}

void from_avx2(short *a, const byte *b, int n)
{
    for (int i = 0; i + 16 <= n; i += 16) { // either way
        __m256i words = _mm256_permute4x64_epi64(_mm256_cvtepu8_epi16(LOAD(b + i)), 0x1e);
        _mm256_storeu_si256((__m256i *)(a + i), _mm256_sign_epi16(_mm256_slli_epi16(words, 3), words));
    }
}

unsigned long no_loop(unsigned *a, const unsigned *b, int n)
{ // plan: straight-line
    __m128i word = LOAD(b), mask = _mm_set1_epi32(n);
    STORE(a, _mm_and_si128(word, mask));
    STORE(a + 4, _mm_and_si128(_mm_srli_epi32(word, 11), mask));
    STORE(a + 8, _mm_and_si128(_mm_or_si128(_mm_srli_epi32(word, 22), _mm_slli_epi32(LOAD(b + 4), 10)), mask));
    word = LOAD(b + 4);
    STORE(a + 12, _mm_srli_epi32(word, 1));
    return folded(word);
}

void halves_of_two(byte *a, const byte *b, int n)
{
    for (int i = 0; i + 32 <= n; i += 32) { // either way
        __m256i x = _mm256_loadu_si256((const __m256i *)(b + 2 * i)), y = _mm256_loadu_si256((const __m256i *)(b + i));
        y = _mm256_add_epi64(y, x);
        __m256i both = _mm256_set_m128i(_mm256_extracti128_si256(x, 0), _mm256_extracti128_si256(y, 0));
        _mm256_storeu_si256((__m256i *)(a + i), _mm256_cmpeq_epi32(both, y));
    }
}

void to_singles(float *a, const double *b, int n)
{
    for (int i = 0; i + 8 <= n; i += 8) { // either way
        __m128 low = _mm256_cvtpd_ps(_mm256_loadu_pd(b + i)), high = _mm256_cvtpd_ps(_mm256_loadu_pd(b + i + 4));
        _mm256_storeu_ps(a + i, _mm256_set_m128(high, low));
    }
}
