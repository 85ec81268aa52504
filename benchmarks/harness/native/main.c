/* Runs one kernel out of shared libraries. All builds are timed in one process, so they see the same memory.
 *
 *   driver KERNEL PARAMETER reference LIBRARY   as `dump`, and fails if the data is unfit for timing
 *   driver KERNEL PARAMETER dump LIBRARY        writes every buffer after the kernel has run
 *   driver KERNEL PARAMETER time ROUNDS MILLISECONDS TRACED_LIBRARY LIBRARY...
 *       prints the bytes used, then a line a round: nanoseconds for each library and for the streaming loop */
#include <dlfcn.h>
#include <fenv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "driver.h"
#include "timer.h"

double case_parameter;

static void *load(const char *library, const char *symbol) { return find(dlopen(library, RTLD_NOW), symbol); }

static void time_libraries(const struct bench_case *bench, const char *name, char **words)
{
    int rounds = atoi(words[0]);
    double milliseconds = atof(words[1]);
    struct subject kernel = {name, NULL, restore_buffers, bench->call, bench->batch(), 0};
    struct subject limit = {NULL, NULL, NULL, stream, bench->batch(), 0};
    save_buffers();
    bench->call(load(words[2], name));
    printf("%zu\n", prepare_stream());
    for (int round = 0; round < rounds; round++) {
        for (char **library = words + 3; *library; library++)
            printf("%.2f ", take_turn(&kernel, *library, milliseconds));
        printf("%.2f\n", shortest(&limit, NULL, milliseconds));
    }
}

static void dump(const struct bench_case *bench, void *kernel, int is_reference)
{
    atexit(dump_buffers); /* a kernel may call exit() */
    feclearexcept(FE_ALL_EXCEPT);
    bench->call(kernel);
    if (is_reference && fetestexcept(FE_UNDERFLOW | FE_OVERFLOW | FE_DIVBYZERO | FE_INVALID))
        fail("the data leads to denormals, infinities or NaNs");
    bench->also(kernel);
}

int main(int argc, char **argv)
{
    int timing = argc > 3 && !strcmp(argv[3], "time");
    if (argc < (timing ? 8 : 5))
        fail("too few arguments");

    char symbol[128];
    snprintf(symbol, sizeof symbol, "case_%s", argv[1]);
    const struct bench_case *bench = load(NULL, symbol);
    case_parameter = atof(argv[2]);
    bench->setup();
    if (timing)
        time_libraries(bench, argv[1], argv + 4);
    else
        dump(bench, load(argv[4], argv[1]), !strcmp(argv[3], "reference"));
    return 0;
}
