/* One array under two names, as with Fortran's EQUIVALENCE. */
#include "tsvc.h"

/* Two pointers to one place. */
void s421(void)
{
    view = flat;
    second_view = view;
    for (int i = 0; i < N - 1; i++)
        view[i] = second_view[i + 1] + a[i];
}

/* A pointer to the half that is not written. */
void s1421(void)
{
    view = b + N / 2;
    for (int i = 0; i < N / 2; i++)
        b[i] = view[i] + a[i];
}

/* An anti-dependence at distance 4. */
void s422(void)
{
    view = flat + 4;
    for (int i = 0; i < N; i++)
        view[i] = flat[i + 8] + a[i];
}

/* An anti-dependence at distance 63. */
void s423(void)
{
    int offset = 64;
    view = flat + offset;
    for (int i = 0; i < N - 1; i++)
        flat[i + 1] = view[i] + a[i];
}

/* A flow dependence at distance 64. */
void s424(void)
{
    int offset = 63;
    view = flat + offset;
    for (int i = 0; i < N - 1; i++)
        view[i + 1] = flat[i] + a[i];
}
