/* An access in one arm is unconditional in generated code if the other arm is left to the original. It may still
   never happen, so it cannot be read ahead of time. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

struct settings { int unused, scale; };
static int (*volatile slow)(int) = abs;

__attribute__((noinline)) void in_first_arm(int *out, const int *ok, const struct settings *settings, int n)
{
    for (int i = 0; i < n; i++)
        if (ok[i]) out[i] = settings->scale * i; else out[i] = slow(i);
}

__attribute__((noinline)) void in_second_test(int *out, const int *in, const struct settings *settings, int n)
{
    for (int i = 0; i < n; i++)
        if (in[i] == 0 || settings->scale > in[i]) out[i] = slow(i); else out[i] = 1;
}

__attribute__((noinline)) int in_later_piece(int *out, const int *ok, const int *value, int n)
{
    int i;
    for (i = 0; i < n; i++)
        if (i < 10) out[i] = 0; else if (ok[i]) out[i] = *value; else break;
    return i;
}

__attribute__((noinline)) int after_a_break(int *out, const int *ok, const struct settings *settings, int n)
{
    int i;
    for (i = 0; i < n && ok[i]; i++) out[i] = settings->scale;
    return i;
}

__attribute__((noinline)) void from_the_one_before(int *a, const int *same, int n)
{
    for (int i = 0; i < n; i++)
        if (same[i]) a[i] = a[i - 1] + 1; else a[i] = slow(i);
}

#ifdef __AVX2__
#include <immintrin.h>
#define HIGH_BITS(p) _mm_movemask_epi8(_mm_loadu_si128((const __m128i *)(p)))

__attribute__((noinline)) int in_either(const char *a, const char *b, int n)
{
    int i;
    for (i = 0; i < n; i += 16)
        if (HIGH_BITS(a + i) || HIGH_BITS(b + i)) break;
    return i;
}
#endif

int main(void)
{
    static int out[600], never[600], mostly[600];
    long size = sysconf(_SC_PAGESIZE);
    char *page = (char *)mmap(NULL, 3 * size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + size;
    mprotect(page, size, PROT_READ | PROT_WRITE);
#ifdef __AVX2__
    for (int end = 16; end < 200; end += 16) {
        char a[600] = {0};
        a[end] = -1;
        printf("%d\n", in_either(a, page + size - end, 592));
    }
#endif
    in_first_arm(out, never, NULL, 600);
    in_second_test(out, never, NULL, 600);
    printf("%d %d\n", in_later_piece(out, never, NULL, 600), after_a_break(out, never, NULL, 600));
    for (int i = 0; i < 600; i++) mostly[i] = i % 100;
    from_the_one_before((int *)page, mostly, 600);
    printf("%d %d\n", out[599], ((int *)page)[599]);
    return 0;
}
