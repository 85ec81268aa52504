/* Gives another build the input that was traced, in buffers between guard pages, and compares what it leaves. */
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "driver.h"
#include "timer.h"

enum { AT_END, AT_START, AS_TRACED };

static struct pages {
    char *start, *end;
} opened[MAX_WINDOWS];
static int opened_count;

/* The part of a window that is set and compared. */
static void compared(const struct window *w, long *low, long *high)
{
    padded(w, low, high);
    if (w->role == 'c')
        *low = *high = 0;
    if (w->role == 'b') {
        struct pages own = opened[w - windows];
        *low = own.start - w->at > *low ? own.start - w->at : *low;
        *high = own.end - w->at < *high ? own.end - w->at : *high;
    }
}

static void place_buffer(struct window *w, int layout)
{
    uintptr_t page = (uintptr_t)getpagesize(), keep = -(uintptr_t)w->alignment;
    if (layout == AT_END)
        w->at += -(uintptr_t)(w->at + w->high) % page & keep;
    else if (layout == AT_START)
        w->at -= (uintptr_t)(w->at + w->low) % page & keep;
    char *start = (char *)((uintptr_t)(w->at + w->low) / page * page);
    char *end = (char *)(((uintptr_t)(w->at + w->high) + page - 1) / page * page);
    opened[w - windows] = (struct pages){start, end};
    if (mprotect(start, (size_t)(end - start), PROT_READ | PROT_WRITE))
        fail("cannot map the buffers");
}

static void copy_in(int all)
{
    for (struct window *w = windows; w < windows + window_count; w++) {
        long low, high;
        if (all || w->written) {
            compared(w, &low, &high);
            memcpy(w->at + low, w->initial + low, (size_t)(high - low));
        }
    }
    for (struct cell *cell = cells; cell < cells + cell_count; cell++) {
        char *pointer = cell->target->at + cell->target_offset;
        memcpy(cell->window->at + cell->offset, &pointer, sizeof pointer);
    }
}

void restore(void) { copy_in(0); }

void lay_out(void (*function)(void), int layout)
{
    if (opened_count > root_count) {
        char *start = opened[root_count].start;
        mprotect(start, (size_t)(opened[opened_count - 1].end - start), PROT_NONE);
    }
    describe(function);
    for (struct window *w = windows; w < windows + window_count; w++) {
        w->at = is_object(w) ? __pv_frame.root[w - windows].address : w->home - home_arena + judged_arena;
        if (w->role == 'b')
            place_buffer(w, layout);
        else
            __pv_frame.root[w - windows].address = w->at;
    }
    opened_count = window_count;
    copy_in(1);
}

/* Answers with the area that is nearest to the place, and the offset in that. */
static _Noreturn void stop_at(const char *what, const struct window *w, long offset)
{
    const struct view *view = w->view;
    for (const struct view *other = view; other < w->view + w->views; other++)
        if (other->origin <= offset && (view->origin > offset || other->origin > view->origin))
            view = other;
    stop("%s %d %ld %ld %ld", what, view->area, row_of(w), offset - view->origin, w->high - w->low);
}

void blame_fault(const void *address)
{
    const struct window *w = on_access == check_access ? window_in(judged_arena, address) : NULL;
    if (w)
        stop_at("touches", w, (const char *)address - w->at);
}

/* A sanitized build may read only within the buffers, and write only the bytes that the original writes. */
void check_access(const void *address, long size, int use)
{
    const struct window *w = window_in(judged_arena, address);
    if (!w) {
        in_block(address, size);
        return;
    }
    long offset = (const char *)address - w->at;
    long low = w->role == 'b' ? w->low : w->least, high = w->role == 'b' ? w->high : w->most;
    if (offset < low || offset + size > high)
        stop_at("touches", w, offset < low || offset > high ? offset : high);
    for (long k = offset; k < offset + size && use == WRITTEN; k++)
        if (!(w->use[k] & WRITTEN))
            stop_at("stores", w, k);
}

static int is_same_pointer(const struct window *w, long offset)
{
    char *wanted, *got;
    memcpy(&wanted, w->home + offset, sizeof wanted);
    memcpy(&got, w->at + offset, sizeof got);
    for (int past = 0; past < 2; past++) {
        const struct window *target = window_in(home_arena, wanted - past);
        if (target && wanted - target->home == got - target->at)
            return 1;
    }
    return 0;
}

/* Rounding errors grow with the terms of a sum, which may cancel, so the largest finite number sets the scale. */
static double largest_magnitude(void)
{
    double largest = 0;
    for (const struct window *w = windows; w < windows + window_count; w++)
        for (long k = w->low, position; k < w->high && w->role != 'c'; k++) {
            int found = w->use[k] ? field_at(w, k, w->high - k, &position) : -1;
            if (found >= 0 && fields[found].kind == 'f') {
                double magnitude = fabs(real_at(w->home + k, fields[found].size));
                largest = isinf(magnitude) ? largest : fmax(largest, magnitude);
                k += fields[found].size - 1;
            }
        }
    return largest;
}

static struct {
    int tolerant;
    double scale;
} rounding;

static int is_same_number(double wanted, double got, int size)
{
    if (isnan(wanted) && isnan(got))
        return 1;
    if (!rounding.tolerant || isinf(wanted))
        return 0;
    double error = (size == 4 ? 0x1p-20 : 0x1p-49) * (4 + sqrt((double)expected.trips));
    if (fabs(wanted - got) <= error * fabs(wanted))
        return 1;
    if (rounding.scale < 0)
        rounding.scale = largest_magnitude();
    return fabs(wanted - got) <= error * rounding.scale;
}

/* For a byte that differs. Returns where to go on, if that does not matter. */
static long excuse(const struct window *w, long offset, long low, long high)
{
    long word = offset - (long)((uintptr_t)(w->home + offset) % 8), position;
    if (word >= low && word + 8 <= high && is_same_pointer(w, word))
        return word + 8;
    if (!w->use[offset])
        stop_at("stores", w, offset);
    for (long size = 8; size; size /= 2) {
        long start = offset - (long)((uintptr_t)(w->home + offset) % (uintptr_t)size);
        int found = start >= low && start + size <= high ? field_at(w, start, size, &position) : -1;
        if (found < 0 || fields[found].size != size)
            continue;
        const char *wanted = w->home + start, *got = w->at + start;
        if (fields[found].kind == 'f' && is_same_number(real_at(wanted, (int)size), real_at(got, (int)size), (int)size))
            return start + size;
        int64_t bits[2] = {0, 0};
        memcpy(bits, wanted, (size_t)size);
        memcpy(bits + 1, got, (size_t)size);
        if (fields[found].kind == 'p') { /* as a distance from the right place */
            const struct window *target = window_in(home_arena, (char *)bits[0]);
            bits[1] -= bits[0] + (target ? target->at - target->home : 0), bits[0] = 0;
        }
        stop("differs %d %ld %ld %ld %ld", found, row_of(w), position, (long)bits[0], (long)bits[1]);
    }
    if (w->role != 'r') /* A variable's copy may have padding. */
        stop_at("changes", w, offset);
    return offset + 1;
}

static void compare_memory(void)
{
    for (const struct window *w = windows; w < windows + window_count; w++) {
        long low, high;
        compared(w, &low, &high);
        if (memcmp(w->home + low, w->at + low, (size_t)(high - low)))
            for (long k = low; k < high;)
                k = w->home[k] == w->at[k] ? k + 1 : excuse(w, k, low, high);
    }
}

void judge(void (*function)(void), int layout, int tolerant, int keeps_errno)
{
    struct outcome got, ignored;
    lay_out(function, layout);
    on_access = check_access;
    rounding.tolerant = tolerant, rounding.scale = -1;
    if (!attempt(function, 1, &got))
        return;
    if (got.way != expected.way)
        printf("leaves %ld %ld", expected.way, got.way);
    else if (got.calls != expected.calls)
        printf("calls %lu %lu", expected.calls, got.calls);
    else if (got.leaks > expected.leaks)
        printf("invalid does not free the memory that it has allocated");
    else if (keeps_errno && got.error_number != expected.error_number)
        printf("errno %d %d", expected.error_number, got.error_number);
    else if (attempt(compare_memory, 1, &ignored))
        printf("same %lu %lu", got.trips, got.outer);
}
