/* Searches, early exits, compaction and expansion. */
#include <stdlib.h>

#include "tsvc.h"

/* Index of the last negative element. */
void s331(void)
{
    int at = -1;
    for (int i = 0; i < N; i++)
        if (a[i] < 0.0f)
            at = i;
    found[0] = at;
}

/* First element above a threshold, and its index. */
float s332(int threshold)
{
    float value = -1.0f;
    int at = -2;
    for (int i = 0; i < N; i++) {
        if (a[i] > threshold) {
            at = i;
            value = a[i];
            goto done;
        }
    }
done:
    found[0] = at;
    return value;
}

/* Packs the positive elements. */
void s341(void)
{
    int out = -1;
    for (int i = 0; i < N; i++) {
        if (b[i] > 0.0f) {
            out++;
            a[out] = b[i];
        }
    }
}

/* Unpacks into the positive elements. */
void s342(void)
{
    int in = -1;
    for (int i = 0; i < N; i++) {
        if (a[i] > 0.0f) {
            in++;
            a[i] = b[in];
        }
    }
}

/* Packs a matrix, by columns. */
void s343(void)
{
    int out = -1;
    for (int i = 0; i < SIDE; i++) {
        for (int j = 0; j < SIDE; j++) {
            if (bb[j][i] > 0.0f) {
                out++;
                flat[out] = aa[j][i];
            }
        }
    }
}

/* A test before the store can end the program. */
void s481(void)
{
    for (int i = 0; i < N; i++) {
        if (d[i] < 0.0f)
            exit(0);
        a[i] += b[i] * c[i];
    }
}

/* A test after the store can end the loop. */
void s482(void)
{
    for (int i = 0; i < N; i++) {
        a[i] += b[i] * c[i];
        if (c[i] > b[i])
            break;
    }
}
