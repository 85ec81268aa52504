/* Conditions in the body, spelled with if, goto and switch. */
#include "tsvc.h"

/* Each arm reads what the other writes, one of them an iteration later. */
void s161(void)
{
    for (int i = 0; i < N - 1; i++) {
        if (b[i] < 0.0f)
            goto negative;
        a[i] = c[i] + d[i] * e[i];
        goto next;
    negative:
        c[i + 1] = a[i] + d[i] * d[i];
    next:;
    }
}

/* The arms exclude each other, so nothing flows between them. */
void s1161(void)
{
    for (int i = 0; i < N - 1; i++) {
        if (c[i] < 0.0f)
            goto negative;
        a[i] = c[i] + d[i] * e[i];
        goto next;
    negative:
        b[i] = a[i] + d[i] * d[i];
    next:;
    }
}

/* One guarded update. */
void s271(void)
{
    for (int i = 0; i < N; i++)
        if (b[i] > 0.0f)
            a[i] += b[i] * c[i];
}

/* Two guarded updates, with a run-time threshold. */
void s272(int threshold)
{
    for (int i = 0; i < N; i++) {
        if (e[i] >= threshold) {
            a[i] += c[i] * d[i];
            b[i] += c[i] * c[i];
        }
    }
}

/* The condition reads what was just stored. */
void s273(void)
{
    for (int i = 0; i < N; i++) {
        a[i] += d[i] * e[i];
        if (a[i] < 0.0f)
            b[i] += d[i] * e[i];
        c[i] += a[i] * d[i];
    }
}

/* One arm overwrites the value that was tested. */
void s274(void)
{
    for (int i = 0; i < N; i++) {
        a[i] = c[i] + e[i] * d[i];
        if (a[i] > 0.0f)
            b[i] = a[i] + b[i];
        else
            a[i] = d[i] * e[i];
    }
}

/* A condition around the inner loop. */
void s275(void)
{
    for (int i = 0; i < SIDE; i++)
        if (aa[0][i] > 0.0f)
            for (int j = 1; j < SIDE; j++)
                aa[j][i] = aa[j - 1][i] + bb[j][i] * cc[j][i];
}

/* Interchange needs distribution first. */
void s2275(void)
{
    for (int i = 0; i < SIDE; i++) {
        for (int j = 0; j < SIDE; j++)
            aa[j][i] = aa[j][i] + bb[j][i] * cc[j][i];
        a[i] = b[i] + c[i] * d[i];
    }
}

/* A test on the counter. */
void s276(void)
{
    int middle = N / 2;
    for (int i = 0; i < N; i++) {
        if (i + 1 < middle)
            a[i] += b[i] * c[i];
        else
            a[i] += b[i] * d[i];
    }
}

/* A guarded store feeds the next iteration's second test. */
void s277(void)
{
    for (int i = 0; i < N - 1; i++) {
        if (a[i] >= 0.0f)
            goto next;
        if (b[i] >= 0.0f)
            goto pass_on;
        a[i] += c[i] * d[i];
    pass_on:
        b[i + 1] = c[i] + d[i] * e[i];
    next:;
    }
}

/* Two arms and a common tail. */
void s278(void)
{
    for (int i = 0; i < N; i++) {
        if (a[i] > 0.0f)
            goto positive;
        b[i] = -b[i] + d[i] * e[i];
        goto join;
    positive:
        c[i] = -c[i] + d[i] * e[i];
    join:
        a[i] = b[i] + c[i] * d[i];
    }
}

/* Two arms, one with a second test, and a common tail. */
void s279(void)
{
    for (int i = 0; i < N; i++) {
        if (a[i] > 0.0f)
            goto positive;
        b[i] = -b[i] + d[i] * d[i];
        if (b[i] <= a[i])
            goto join;
        c[i] += d[i] * e[i];
        goto join;
    positive:
        c[i] = -c[i] + e[i] * e[i];
    join:
        a[i] = b[i] + c[i] * d[i];
    }
}

/* Nested conditions. */
void s1279(void)
{
    for (int i = 0; i < N; i++)
        if (a[i] < 0.0f)
            if (b[i] > a[i])
                c[i] += d[i] * e[i];
}

/* A constant test and an invariant one, inside a test on the data. */
void s2710(int mode)
{
    for (int i = 0; i < N; i++) {
        if (a[i] > b[i]) {
            a[i] += b[i] * d[i];
            if (N > 10)
                c[i] += d[i] * d[i];
            else
                c[i] = d[i] * e[i] + 1.0f;
        } else {
            b[i] = a[i] + e[i] * e[i];
            if (mode > 0.0f)
                c[i] = a[i] + d[i] * d[i];
            else
                c[i] += e[i] * e[i];
        }
    }
}

/* The guard only skips adding zero. */
void s2711(void)
{
    for (int i = 0; i < N; i++)
        if (b[i] != 0.0f)
            a[i] += b[i] * c[i];
}

/* The guard reads the element that it protects. */
void s2712(void)
{
    for (int i = 0; i < N; i++)
        if (a[i] > b[i])
            a[i] += b[i] * c[i];
}

/* Three ways, by sign. */
void s441(void)
{
    for (int i = 0; i < N; i++) {
        if (d[i] < 0.0f)
            a[i] += b[i] * c[i];
        else if (d[i] == 0.0f)
            a[i] += b[i] * b[i];
        else
            a[i] += c[i] * c[i];
    }
}

/* Fortran's computed goto; any other value falls into the first arm. */
void s442(void)
{
    for (int i = 0; i < N; i++) {
        switch (choice[i]) {
        case 1:
            goto use_b;
        case 2:
            goto use_c;
        case 3:
            goto use_d;
        case 4:
            goto use_e;
        }
    use_b:
        a[i] += b[i] * b[i];
        goto next;
    use_c:
        a[i] += c[i] * c[i];
        goto next;
    use_d:
        a[i] += d[i] * d[i];
        goto next;
    use_e:
        a[i] += e[i] * e[i];
    next:;
    }
}

/* Both arms are reached by goto. */
void s443(void)
{
    for (int i = 0; i < N; i++) {
        if (d[i] <= 0.0f)
            goto mixed;
        else
            goto squared;
    mixed:
        a[i] += b[i] * c[i];
        goto next;
    squared:
        a[i] += b[i] * b[i];
    next:;
    }
}
