/* Loops of SSE intrinsics. An iteration is a vector. */
#include <emmintrin.h>
#include <stdint.h>

void sse_brighten(uint8_t *out, const uint8_t *in, int n)
{
    for (int i = 0; i < n; i++) {
        __m128i pixels = _mm_loadu_si128((const __m128i *)in + i);
        _mm_storeu_si128((__m128i *)out + i, _mm_adds_epu8(pixels, _mm_set1_epi8(20)));
    }
}

int sse_energy(const int16_t *in, int n)
{
    __m128i sum = _mm_setzero_si128();
    for (int i = 0; i < n; i++) {
        __m128i v = _mm_loadu_si128((const __m128i *)(in + 8 * i));
        sum = _mm_add_epi32(sum, _mm_madd_epi16(v, v));
    }
    sum = _mm_add_epi32(sum, _mm_srli_si128(sum, 8));
    return _mm_cvtsi128_si32(_mm_add_epi32(sum, _mm_srli_si128(sum, 4)));
}

int sse_first_comma(const uint8_t *text, int n)
{
    for (int i = 0; i < n; i++) {
        __m128i chunk = _mm_loadu_si128((const __m128i *)(text + 16 * i));
        if (_mm_movemask_epi8(_mm_cmpeq_epi8(chunk, _mm_set1_epi8(',')))) return i;
    }
    return n;
}
