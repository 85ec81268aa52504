/* Loops that must stay, each beside one that need not. */
#include <stdio.h>

#define EACH(i, n) for (int i = 0; i < (n); i++)
struct node { struct node *next; float value; };

static float twice(float x)
{
    return 2 * x;
}

void unknown_call(float *a, int n)
{
    for (int i = 0; i < n && i < 2; i++) puts(a[i] > 0 ? "up" : "down"); // stays: puts
    for (int i = 0; i < n; i++) a[i] += 1;
}

void through_a_pointer(float *a, int n)
{
    float (*volatile chosen)(float) = twice, (*f)(float) = chosen;
    for (int i = 0; i < n; i++) a[i] = f(a[i]); // stays: through a pointer
    for (int i = 0; i < n; i++) a[i] = twice(a[i]);
}

void device_memory(float *a, const float *b, int n)
{
    volatile float *port = a;
    for (int i = 0; i < n; i++) port[i] = b[i] + 1; // stays: volatile
    for (int i = 0; i < n; i++) a[i] += b[i];
}

void atomics(unsigned *a, int n)
{
    _Atomic unsigned total = 0;
    for (int i = 0; i < n; i++) total += a[i]; // stays: atomic
    unsigned seen = total;
    for (int i = 0; i < n; i++) a[i] ^= seen;
}

void assembly(float *a, int n)
{
    for (int i = 0; i < n; i++) { // stays: assembly
        a[i] *= 2;
        __asm__ volatile("" ::: "memory");
    }
    for (int i = 0; i < n; i++) a[i] += 1;
}

void extended_precision(double *a, int n)
{
    for (int i = 0; i < n; i++) a[i] = (double)(a[i] * 0.1L); // stays: 0.1L
    for (int i = 0; i < n; i++) a[i] *= 0.1;
}

float float_sum(float *a, int n)
{
    float sum = 0;
    for (int i = 0; i < n; i++) sum += a[i]; // stays: --reassociate
    for (int i = 0; i < n; i++) a[i] /= sum;
    return sum;
}

void true_recurrence(unsigned *a, int n)
{
    for (int i = 1; i < n; i++) a[i] = a[i - 1] * a[i - 1] + 1; // stays: a[i
    for (int i = 0; i < n; i++) a[i] >>= 1;
}

void loop_in_a_macro(float *a, int n)
{
    EACH(i, n) a[i] *= 2; // stays: macro
    for (int i = 0; i < n; i++) a[i] += 1;
}

void jump_into_the_body(float *a, int n)
{
    int i = 0;
    if (n > 3) goto middle;
    for (; i < n; i++) { // stays: jump
        a[i] += 1;
middle:
        a[i] *= 2;
    }
    for (i = 0; i < n; i++) a[i] -= 1;
}

float linked_list(float *a, int n)
{
    struct node last = {NULL, 2}, first = {&last, 3};
    float product = 1;
    for (struct node *p = &first; p; p = p->next) product *= p->value; // stays: p
    for (int i = 0; i < n; i++) a[i] *= product;
    return product;
}
