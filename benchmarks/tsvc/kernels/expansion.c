/* Scalars and array elements that every iteration reuses. */
#include "tsvc.h"

/* A private temporary. */
void s251(void)
{
    float t;
    for (int i = 0; i < N; i++) {
        t = b[i] + c[i] * d[i];
        a[i] = t * t;
    }
}

/* The temporary outlives a store to its source. */
void s1251(void)
{
    float t;
    for (int i = 0; i < N; i++) {
        t = b[i] + c[i];
        b[i] = a[i] + d[i];
        a[i] = t * e[i];
    }
}

/* The temporary is used one iteration later. */
void s2251(void)
{
    float carry = 0.0f;
    for (int i = 0; i < N; i++) {
        a[i] = carry * e[i];
        carry = b[i] + c[i];
        b[i] = a[i] + d[i];
    }
}

/* The carried value goes through an array. */
void s3251(void)
{
    for (int i = 0; i < N - 1; i++) {
        a[i + 1] = b[i] + c[i];
        b[i] = c[i] * e[i];
        d[i] = a[i] * e[i];
    }
}

/* Each product plus the one before. */
void s252(void)
{
    float now, before = 0.0f;
    for (int i = 0; i < N; i++) {
        now = b[i] * c[i];
        a[i] = now + before;
        before = now;
    }
}

/* A temporary under a condition. */
void s253(void)
{
    float t;
    for (int i = 0; i < N; i++) {
        if (a[i] > b[i]) {
            t = a[i] - b[i] * d[i];
            c[i] += t;
            a[i] = t;
        }
    }
}

/* A circular mean of two, with the neighbour in a scalar. */
void s254(void)
{
    float before = b[N - 1];
    for (int i = 0; i < N; i++) {
        a[i] = (b[i] + before) * 0.5f;
        before = b[i];
    }
}

/* A circular mean of three, with the neighbours in scalars. */
void s255(void)
{
    float back1 = b[N - 1], back2 = b[N - 2];
    for (int i = 0; i < N; i++) {
        a[i] = (b[i] + back1 + back2) * 0.333f;
        back2 = back1;
        back1 = b[i];
    }
}

/* Every outer iteration recomputes the same recurrence. */
void s256(void)
{
    for (int i = 0; i < SIDE; i++) {
        for (int j = 1; j < SIDE; j++) {
            a[j] = 1.0f - a[j - 1];
            aa[j][i] = a[j] + bb[j][i] * d[j];
        }
    }
}

/* a[i] serves the inner loop as a temporary. */
void s257(void)
{
    for (int i = 1; i < SIDE; i++) {
        for (int j = 0; j < SIDE; j++) {
            a[i] = aa[j][i] - a[i - 1];
            aa[j][i] = a[i] + bb[j][i];
        }
    }
}

/* A scalar holds its value until the condition is next true. */
void s258(void)
{
    float held = 0.0f;
    for (int i = 0; i < SIDE; i++) {
        if (a[i] > 0.0)
            held = d[i] * d[i];
        b[i] = held * c[i] + d[i];
        e[i] = (held + 1.0f) * aa[0][i];
    }
}

/* One scalar holds two unrelated values. */
void s261(void)
{
    float t;
    for (int i = 1; i < N; i++) {
        t = a[i] + b[i];
        a[i] = t + c[i - 1];
        t = c[i] * d[i];
        c[i] = t;
    }
}
