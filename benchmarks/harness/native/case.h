/* What a suite's cases.c uses to say how each kernel is fed and called. */
#ifndef CASE_H
#define CASE_H
#include <stddef.h>

struct bench_case {
    void (*setup)(void);
    void (*call)(void *kernel);
    void (*also)(void *kernel);
    int (*batch)(void); /* calls between two readings of the clock */
};

/* `setup` makes the data. `call` and `also` are statements that call `kernel`, which has the type of the function
 * `name`. Only `call` is timed; `also` follows it when results are checked. */
#define FULL_CASE(name, setup, batch, call, also)                                                    \
    static void call_##name(void *address) { __typeof__(name) *kernel = address; call; }             \
    static void also_##name(void *address) { __typeof__(name) *kernel = address; (void)kernel; also; } \
    static int batch_##name(void) { return batch; }                                                  \
    const struct bench_case case_##name = {setup, call_##name, also_##name, batch_##name};

#define CASE(name, setup, call) FULL_CASE(name, setup, 1, call, )

/* For paths that the timed arguments do not reach. */
#define CASE_ALSO(name, setup, call, also) FULL_CASE(name, setup, 1, call, also)

/* For a kernel too short for the clock. It runs many times between restores, so that must do its data no harm. */
#define SHORT_CASE(name, setup, call) FULL_CASE(name, setup, 64, call, )

/* A number from the runner, whose meaning is up to the suite. */
extern double case_parameter;

/* In [low, high), from a fixed seed. */
double uniform(double low, double high);
void fill(float *data, size_t count, double low, double high);

/* A watched buffer is compared after a call and restored before the next. `type` is 'f' for float, 'd' for double
 * and 'i' for anything that is compared exactly even under fast math. */
void watch(const char *name, char type, void *data, size_t size);
#define WATCH(type, array) watch(#array, type, array, sizeof(array))

/* New watched buffers: zeroed, and filled. */
void *new_buffer(const char *name, char type, size_t size);
float *new_floats(const char *name, size_t count, double low, double high);

#endif
