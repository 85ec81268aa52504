/* Runs each kernel on many cases, and prints a line for each with a hash of all that the kernel could change. */
#define _DEFAULT_SOURCE
#include "driver.h"

#include <errno.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

/* These are null unless the program has a sanitizer, or threads. */
__attribute__((weak)) void __asan_poison_memory_region(const volatile void *start, size_t size);
__attribute__((weak)) void __asan_unpoison_memory_region(const volatile void *start, size_t size);
__attribute__((weak)) void omp_set_num_threads(int count);
#define SANITIZED (__asan_poison_memory_region != NULL)

enum { FENCE = 1 << 17, MARGIN = 256 };
enum layout { AT_END, AT_START, UNALIGNED, SAME, OVERLAP, LAYOUTS };
static const char *const layout_names[] = {"page-end", "page-start", "unaligned", "same-pointer", "overlap"};
static const long trip_counts[] = {-3, 0,  1,  2,  3,  4,  5,   7,   8,   9,   15,  16,  17,  23,  31,
                                   32, 33, 47, 63, 64, 65, 100, 127, 128, 129, 255, 256, 257, 515, 1000};

/* Buffers that overlap share a region: the bytes in use, and margins that show stray stores. */
struct region { char *before, *start, *end, *after; };

static char *arenas[MOST_BUFFERS];
static uint64_t hash;
static int few; /* under an emulation, where a case takes long */
static sigjmp_buf escape;

static void mix(uint64_t value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15u;
    hash ^= hash >> 29;
}

/* Kernels call this; the hash records the order of the calls. */
int opaque(int value)
{
    mix((uint64_t)value);
    return (int)(hash % 100);
}

void touch(struct call *c, int b, long index)
{
    if (c->low[b] == c->high[b]) c->low[b] = index, c->high[b] = index + 1;
    if (index < c->low[b]) c->low[b] = index;
    if (index >= c->high[b]) c->high[b] = index + 1;
}

static void mix_region(const struct buffer *b, const struct region *r)
{
    const char *p = r->before;
    for (uint64_t bits; !b->real && r->after - p >= 8; p += 8) memcpy(&bits, p, 8), mix(bits);
    for (; p < r->after; p += b->size) {
        uint64_t bits = 0;
        if (b->size == 8) memcpy(&bits, p, 8);
        else if (b->size == 4) memcpy(&bits, p, 4);
        else memcpy(&bits, p, (size_t)b->size);
        if (b->real) {
            uint64_t magnitude = bits & (b->size == 4 ? INT32_MAX : INT64_MAX);
            if (magnitude > (b->size == 4 ? 0x7f800000u : 0x7ff0000000000000u)) bits = UINT64_MAX;
            if (magnitude == 0 && b->fill == WHOLE) bits = 0;
        }
        mix(bits);
    }
}

/* Places buffer `b` and those that share its region, each `shift` bytes from a common origin. */
static struct region place(const struct kernel *k, struct call *c, int b, const int *owner, const long *shift,
                           enum layout layout)
{
    const struct buffer *own = &k->buffers[b];
    long low = 0, high = 0;
    for (int m = 0; m < k->count; m++) {
        if (owner[m] != b || c->low[m] == c->high[m]) continue;
        long from = shift[m] + c->low[m] * k->buffers[m].size, to = shift[m] + c->high[m] * k->buffers[m].size;
        int empty = low == high;
        if (empty || from < low) low = from;
        if (empty || to > high) high = to;
    }
    char *floor = own->home ? own->home : arenas[b];
    char *ceiling = floor + (own->home ? own->length * own->size : ARENA);
    /* The owner has the widest elements, so this keeps every member aligned. */
    low &= -(long)own->size;
    high = (high + own->size - 1) & -(long)own->size;
    if (layout > UNALIGNED) layout = (enum layout)below(3);
    char *origin = own->home          ? floor
                   : layout == AT_END ? ceiling - high
                                      : floor - low + (layout == AT_START ? 0 : 4096 - below(80) * own->size);
    struct region r = {floor, origin + low, origin + high, ceiling};
    if (r.start < floor || r.end > ceiling) fprintf(stderr, "%s: buffer %d does not fit\n", k->name, b), exit(3);
    if (r.start - floor > MARGIN) r.before = r.start - MARGIN;
    if (ceiling - r.end > MARGIN) r.after = r.end + MARGIN;
    memset(r.before, 0x5a, (size_t)(r.after - r.before));
    fill(own, c, r.start, low / own->size, (high - low) / own->size);
    for (int m = 0; m < k->count; m++)
        if (owner[m] == b) c->at[m] = origin + shift[m];
    return r;
}

/* How many elements buffer `b` is moved from the origin of `other`. */
static long choose_shift(const struct kernel *k, const struct call *c, int b, int other)
{
    long size = k->buffers[b].size, sign = PICK(1, -1);
    if (k->kind == NEST && (k->buffers[b].form == TYPED || (c->pitch[b] && !below(4))))
        return PICK(1, 1, 2, 5) * sign * c->height[b] * c->pitch[b];
    /* At these shifts, the two are end to end. */
    long above = c->high[other] * k->buffers[other].size / size - c->low[b];
    long under = c->low[other] * k->buffers[other].size / size - c->high[b];
    switch (below((above - under) * size < ARENA / 16 ? 6 : 3)) {
    case 0: return sign * PICK(1, 1, 2, 3, 4, 7, 8, 15, 16, 17, 31, 32, 33, 63, 64, 127, 128, 255);
    case 1: return sign * (1 + below(k->kind == INTRINSICS ? 300 : 70));
    case 2: return sign * (k->kind == INTRINSICS ? 8 * (1 + below(16)) : 1 + below(10));
    case 3: return under + below(above - under);
    default: return (sign > 0 ? above : under) - sign * PICK(0, 1, 1, 1, 2);
    }
}

/* Lets some buffers that all may overlap each other share one region. */
static void choose_overlap(const struct kernel *k, const struct call *c, int *owner, long *shift, enum layout layout)
{
    uint64_t members = 0;
    int widest = -1, first = 0;
    for (int tries = 0; tries < 4 * k->count; tries++) {
        int b = (int)below(k->count);
        const struct buffer *buffer = &k->buffers[b];
        if (!buffer->partners || (buffer->partners & members) != members) continue;
        if (members & (members - 1) && below(3)) break;
        if (!members) first = b;
        else if (layout == OVERLAP) shift[b] = choose_shift(k, c, b, first) * buffer->size;
        members |= (uint64_t)1 << b;
        if (widest < 0 || buffer->size > k->buffers[widest].size) widest = b;
    }
    for (int b = 0; b < k->count; b++)
        if (members >> b & 1) owner[b] = widest;
}

static void on_signal(int number) { siglongjmp(escape, number); }

/* Returns whether the kernel is worth running again. */
static int run_case(const struct kernel *k, struct call c, enum layout layout)
{
    struct region regions[MOST_BUFFERS];
    int owner[MOST_BUFFERS];
    long shift[MOST_BUFFERS] = {0};
    for (int b = 0; b < k->count; b++) owner[b] = b;
    if (layout > UNALIGNED) choose_overlap(k, &c, owner, shift, layout);
    for (int b = 0; b < k->count; b++)
        if (owner[b] == b) regions[b] = place(k, &c, b, owner, shift, layout);
    if (k->kind == NEST) link_rows(k, &c);
    printf(k->kind == NEST ? "%s n=%ld m=%ld p=%ld t=%ld %s" : "%s n=%ld d=%ld inc=%ld t=%ld %s", k->name, c.n,
           k->kind == NEST ? c.m : c.d, k->kind == NEST ? c.p : c.inc, c.t, layout_names[layout]);
    for (int b = 0; b < k->count; b++)
        if (c.pitch[b] > 0) printf(" pitch#%d=%ld", b, c.pitch[b]);
    if (k->kind == NEST) {
        int threads = (int)PICK(1, 2, 2, 3, 4, 7);
        if (omp_set_num_threads) omp_set_num_threads(threads);
        printf(" threads=%d", threads);
    }
    for (int b = 0; b < k->count; b++)
        if (owner[b] != b) printf(" #%d=#%d%+ldB", b, owner[b], shift[b] - shift[owner[b]]);
    printf(": ");
    static const struct kernel *named;
    if (SANITIZED || named != k) fflush(stdout), named = k; /* an abort must leave the case, or at least the kernel */

    for (int b = 0; b < k->count; b++) {
        if (!SANITIZED || owner[b] != b || k->buffers[b].home) continue;
        __asan_poison_memory_region(regions[b].before, (size_t)(regions[b].start - regions[b].before));
        __asan_poison_memory_region(regions[b].end, (size_t)(regions[b].after - regions[b].end));
    }
    hash = 0;
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value = {.tv_sec = 2}}, NULL);
    int caught = sigsetjmp(escape, 1);
    if (!caught) {
        errno = 0;
        long result = k->call(&c);
        int error = keeps_errno ? errno : 0;
        printf("returns %ld errno %d ", result, error);
    }
    for (int b = 0; b < k->count; b++) {
        if (owner[b] != b) continue;
        if (SANITIZED) __asan_unpoison_memory_region(regions[b].before, (size_t)(regions[b].after - regions[b].before));
        if (k->buffers[b].fill != ROWS) mix_region(&k->buffers[b], &regions[b]);
    }
    if (caught) printf("signal: %s\n", strsignal(caught));
    else printf("hash %016llx\n", (unsigned long long)hash);
    return !caught;
}

static struct call loop_case(const struct kernel *k, long trips)
{
    if (k->kind == INTRINSICS && trips > 33) trips = trips > 1000 ? 60 + below(100) : below(12); /* of whole vectors */
    struct call c = {.n = trips <= 0 && below(2) ? trips : trips + k->first};
    if (c.n < k->least_n) c.n = k->least_n;
    if (k->fixed_n) c.n = k->fixed_n;
    c.d = (below(3) ? PICK(0, 1, 2, 3, 4, 7, 8, 15, 16, 17, 31, 32, 63, 64, 300) : below(40)) * (k->backward ? PICK(1, -1) : 1);
    c.inc = PICK(1, 1, 1, 1, 0, 2, 3) * (k->backward ? PICK(1, 1, 1, -1) : 1);
    c.t = below(8) ? below(c.n + 2) : 0;
    k->extents(&c);
    return c;
}

static void run_loop(const struct kernel *k)
{
    for (size_t j = 0; j < COUNT(trip_counts); j++)
        for (int layout = 0; layout < LAYOUTS; layout++)
            if (!run_case(k, loop_case(k, trip_counts[j]), layout)) return;
    for (long trips = 0; trips < 70; trips++)
        if ((!few || !below(4)) && !run_case(k, loop_case(k, trips), (enum layout)below(OVERLAP))) return;
    for (int j = 0; j < 160 && !few; j++)
        if (!run_case(k, loop_case(k, 4 + below(j % 8 ? 70 : 300)), OVERLAP)) return;
    for (int j = 0; j < 10 && !few; j++)
        if (!run_case(k, loop_case(k, 130 + below(1700)), j % 2 ? SAME : UNALIGNED)) return;
    for (int layout = 0; layout < LAYOUTS; layout++) {
        int longest = layout == AT_END || (layout == UNALIGNED && !few);
        if (!run_case(k, loop_case(k, 1020 + below(longest ? 7000 : 1100)), layout)) return;
    }
}

/* Small cases come first, so that a fault is named by one that can be followed by hand. */
static void run_nest(const struct kernel *k)
{
    static const struct { long cases, largest, work, overlapping; } rounds[] = {
        {8, 3, 1 << 12, 0},  {10, 17, 1 << 15, 0},  {36, 70, 1 << 16, 0},
        {40, 40, 1 << 15, 1}, {4, 70, MOST_WORK, 0}, {3, 300, MOST_WORK, 0}};
    struct call c;
    for (size_t r = 0; r < COUNT(rounds); r++)
        for (long j = 0; j < rounds[r].cases && !(few && rounds[r].overlapping); j++) {
            enum layout layout = (enum layout)(below(5) ? below(SAME) : PICK(SAME, OVERLAP, OVERLAP));
            if (rounds[r].overlapping) layout = OVERLAP;
            if (choose_shape(k, &c, rounds[r].largest, rounds[r].work) && !run_case(k, c, layout)) return;
        }
}

int main(int count, char **arguments)
{
    few = count > 1 && !strcmp(arguments[1], "--few");
    static const int signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGVTALRM};
    for (size_t j = 0; j < COUNT(signals); j++) signal(signals[j], on_signal);
    for (int b = 0; b < MOST_BUFFERS; b++) {
        char *all = mmap(NULL, ARENA + 2 * FENCE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (all == MAP_FAILED) return perror("mmap"), 3;
        all -= ~(uintptr_t)all & (uintptr_t)getpagesize(); /* at an odd page, so that no larger block ends there too */
        if (mprotect(all + FENCE, ARENA, PROT_READ | PROT_WRITE)) return perror("mprotect"), 3;
        arenas[b] = all + FENCE;
    }
    for (const struct kernel *k = kernels; k->name; k++) {
        seed = k->seed;
        (k->kind == NEST ? run_nest : run_loop)(k);
    }
    return 0;
}
