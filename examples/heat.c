/* Heat spreads along a rod. With --target cuda, its two arrays stay on the GPU from one step to the next. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static float *diffuse(int steps, int n, float *now, float *next)
{
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n - 1; i++) next[i] = now[i] + 0.25f * (now[i - 1] - 2 * now[i] + now[i + 1]);
        float *old = now;
        now = next, next = old;
    }
    return now;
}

int main(void)
{
    int n = 1 << 22;
    float *rod = calloc(n, sizeof *rod), *spare = calloc(n, sizeof *spare);
    if (!rod || !spare) return 1;
    for (int i = 1; i < n - 1; i++) rod[i] = 2 + sinf(i * 0.1f);
    printf("%a\n", diffuse(1000, n, rod, spare)[n / 2]);
    free(rod), free(spare);
    return 0;
}
