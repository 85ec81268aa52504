/* Loops that keep their arrays on the device, and what must not go wrong while they do. */
#include "arrays.h"

#ifndef PEEK
#define PEEK(x)
#endif

enum { N = 1500, STEPS = 6 };
int steps = STEPS, step;
float bias;

void swapping(int n, float *a, float *b)
{
    for (int t = 0; t < steps; t++) { // gpu: arrays stay
        for (int i = 1; i < n - 1; i++) b[i] = (a[i - 1] + a[i + 1]) * 0.5f;
        float *old = a;
        a = b, b = old;
        PEEK(a[7]);
    }
}

void converging(int n, float *a, float *b)
{
    float change = 1;
    while (change > 0.1f) { // gpu: arrays stay
        change = 0;
        for (int i = 0; i < n; i++) {
            b[i] = a[i] * 0.5f;
            change = fabsf(b[i]) > change ? fabsf(b[i]) : change;
        }
        for (int i = 0; i < n; i++) a[i] = b[i];
    }
}

void neighbours(int n, float *a, float *b)
{
    for (int i = 0; i < n; i++) b[i] = a[i] * 3; // gpu: neighbours
    for (int i = 1; i < n; i++) a[i] = b[i - 1] + b[0];
    for (int i = 0; i < n; i += 2) b[i] = a[i] * a[n - 1];
}

/* The second loop's start is read from what the first has stored. */
void strangers(int n, float *a, float *b)
{
    for (int i = 0; i < n; i++) b[i] = a[i] * 0 + 9;
    for (int i = b[3]; i < n; i++) a[i] += b[i];
}

/* The store after the last iteration, and the load before the first, are made by the C code. */
void edges(int n, float *a, float *b)
{
    float sum = 0;
    for (int t = 0; t < STEPS; t++) { // gpu: arrays stay
        for (int i = 0; i < n - 1; i++) {
            a[i] = b[i] * 0.75f;
            a[i + 1] += b[i];
        }
        for (int i = 1; i < n; i++) b[i] = a[i] - a[n - 1] * 0.01f + sum;
        float *old = a;
        a = b, b = old, sum += 0.25f;
    }
}

/* The CPU reads an element that the loop writes. */
void watching(int n, float *a, float *b)
{
    for (step = 0; step < STEPS && a[5] != 0; step++) { // gpu: arrays stay
        bias = a[5];
        for (int i = 0; i < n; i++) a[i] = b[i] + bias;
    }
}

/* In the later steps the square root sets errno, which is left to the original loop. */
void interrupted(int n, float *a, float *b)
{
    for (int i = 0; i < n; i++) a[i] = fabsf(a[i]) + 2;
    errno = 0;
    for (float t = 0; t < STEPS; t++) { // gpu: arrays stay
        for (int i = 0; i < n; i++) a[i] -= 0.5f;
        for (int i = 0; i < n; i++) b[i] += sqrtf(a[i]);
    }
    printf("errno %d\n", errno);
}

void returning(int n, float *a, float *b)
{
    for (float t = 0; t < STEPS; t++) {
        for (int i = 0; i < n; i++) a[i] += b[i];
        if (t == 2) return;
    }
}

void printing(int n, float *a, float *b)
{
    for (int t = 0; t < STEPS; t++) {
        for (int i = 0; i < n; i++) a[i] += b[i];
        printf("%a\n", a[t]);
    }
}

/* After the last step, there is no `sums` to copy back to. */
void declaring(int n, float *a, float *b)
{
    for (float t = 0; t < STEPS; t++) { // cpu: sums is declared in it
        float sums[N];
        for (int i = 0; i < n; i++) sums[i] = a[i] + b[i]; // gpu: neighbours
        for (int i = 1; i < n; i++) a[i] = sums[i - 1] * 0.5f;
    }
}

void synchronized(int n, float *a, float *b)
{
    for (float t = 0; t < STEPS; t++) { // cpu: omp barrier
        for (int i = 0; i < n; i++) a[i] += b[i];
#pragma omp barrier
    }
}

int main(int argc, char **argv)
{
    void (*kernels[])(int, float *, float *) = {swapping, converging, neighbours, strangers, edges, watching, interrupted, returning, printing, declaring};
    for (unsigned k = 0; k < sizeof kernels / sizeof *kernels; k++) {
        if (argc > 1 && argv[1][0] - '0' != (int)k) continue;
        float *a = floats(N, 1), *b = floats(N, 0);
        kernels[k](N, a, b);
        if (argc == 1) kernels[k](N - 9, a + 9, a); /* These overlap. */
        printf("%u %lx %lx\n", k, hash(a, N), hash(b, N));
    }
    return 0;
}
