/* Rare arms that cannot be vectors. */
#include <math.h>
#define unlikely(x) __builtin_expect(!!(x), 0)

void division(int *a, const int *b, int n)
{
    for (int i = 0; i < n; i++) {
        if (unlikely(b[i] < 0)) a[i] = a[i] / b[i];
        else a[i] += 3 * b[i];
    }
}

void call(double *a, const double *b, int n)
{
    for (int i = 0; i < n; i++) { // openmp may stay
        if (unlikely(b[i] < 0)) a[i] = tgamma(-b[i]);
        else a[i] = b[i] * b[i] + 1;
    }
}

void inner_loop(int *a, const int *b, int n)
{
    for (int i = 0; i < n; i++) { // openmp may stay
        int x = b[i];
        if (unlikely(x < 0))
            while (x < 0) x = x / 2 + 1; // either way
        a[i] = x * 5;
    }
}
