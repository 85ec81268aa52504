/* Cycles through anti-dependences and output dependences on arrays. */
#include "tsvc.h"

/* Reads the new a[i] and the old a[i + 1]. */
void s241(void)
{
    for (int i = 0; i < N - 1; i++) {
        a[i] = b[i] * c[i] * d[i];
        b[i] = a[i] * a[i + 1] * d[i];
    }
}

/* A recurrence at the head of a long sum. */
void s242(float p, float q)
{
    for (int i = 1; i < N; i++)
        a[i] = a[i - 1] + p + q + b[i] + c[i] + d[i];
}

/* a[i] is written twice, the second time from the old a[i + 1]. */
void s243(void)
{
    for (int i = 0; i < N - 1; i++) {
        a[i] = b[i] + c[i] * d[i];
        b[i] = a[i] + d[i] * e[i];
        a[i] = b[i] + a[i + 1] * d[i];
    }
}

/* The next iteration overwrites the last store. */
void s244(void)
{
    for (int i = 0; i < N - 1; i++) {
        a[i] = b[i] + c[i] * d[i];
        b[i] = c[i] + b[i];
        a[i + 1] = b[i] + a[i + 1] * d[i];
    }
}

/* Adds the new a[i] to the old a[i + 1]. */
void s1244(void)
{
    for (int i = 0; i < N - 1; i++) {
        a[i] = b[i] + c[i] * c[i] + b[i] * b[i] + c[i];
        d[i] = a[i] + a[i + 1];
    }
}

/* Two stores meet one iteration apart. */
void s2244(void)
{
    for (int i = 0; i < N - 1; i++) {
        a[i + 1] = b[i] + e[i];
        a[i] = b[i] + c[i];
    }
}
