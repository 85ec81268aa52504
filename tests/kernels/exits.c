/* Early exits, compaction and expansion. */

int by_break(const float *a, int n)
{
    int i;
    for (i = 0; i < n; i++) // plan: early exit; openmp may stay
        if (a[i] < 0) break;
    return i;
}

int by_return(const int *a, const int *b, int n)
{
    for (int i = 0; i < n; i++) // plan: early exit; openmp may stay
        if (a[i] + b[i] < 0) return i;
    return -1;
}

double by_goto(const double *a, int n)
{
    int i;
    for (i = 0; i < n; i++) // plan: early exit; openmp may stay
        if (a[i] < -1) goto found;
    return 0;
found:
    return a[i] + i;
}

void store_before_exit(float *a, const float *b, int n)
{
    for (int i = 0; i < n; i++) { // plan: early exit; openmp may stay
        a[i] += b[i];
        if (b[i] < 0) break;
    }
}

int store_after_exit(float *a, const float *b, int n)
{
    int i = 0;
    while (i < n && b[i] >= 0) { // plan: early exit; openmp may stay
        a[i] = b[i] * 2;
        i++;
    }
    return i;
}

long sum_until(const int *a, int n)
{
    long sum = 0;
    for (int i = 0; i < n && a[i] >= 0; i++) sum += a[i]; // plan: early exit; openmp may stay
    return sum;
}

long string_length(char *a, int n)
{
    const char *p = a;
    a[n] = 0;
    while (*p) p++; // plan: early exit; openmp may stay
    return p - a;
}

int compact_bytes_in_place(unsigned char *a, int n)
{
    int kept = 0;
    for (int i = 0; i < n; i++) // plan: compaction; openmp may stay
        if (a[i] > 99) a[kept++] = a[i];
    return kept;
}

long compact_shorts(short *a, const short *b, int n)
{
    short *out = a;
    for (int i = 0; i < n; i++) // plan: compaction; openmp may stay
        if (b[i] & 1) *out++ = b[i];
    return out - a;
}

int compact_floats(float *a, const float *b, int n)
{
    int kept = 0;
    for (int i = 0; i < n; i++) // plan: compaction; openmp may stay
        if (b[i] > 0) a[kept++] = b[i] * 2;
    return kept;
}

int compact_doubles_in_place(double *a, int n)
{
    int kept = 0;
    for (int i = 0; i < n; i++) { // plan: compaction; openmp may stay
        if (a[i] < 0) continue;
        a[kept] = a[i];
        kept++;
    }
    return kept;
}

int expand_bytes(unsigned char *a, const unsigned char *b, int n)
{
    int used = 0;
    for (int i = 0; i < n; i++) // plan: expansion; openmp may stay
        if (a[i] & 1) a[i] = b[used++];
    return used;
}

int expand_shorts(short *a, const short *b, int n)
{
    int used = 0;
    for (int i = 0; i < n; i++) // plan: expansion; openmp may stay
        if (a[i] > 0) a[i] = b[used++];
    return used;
}

int expand_floats(float *a, const float *b, const int *wanted, int n)
{
    int used = 0;
    for (int i = 0; i < n; i++) a[i] = wanted[i] > 0 ? b[used++] : 0; // plan: expansion; openmp may stay
    return used;
}

int expand_doubles(double *a, const double *b, int n)
{
    int used = 0;
    for (int i = 0; i < n; i++) // plan: expansion; openmp may stay
        if (a[i] > 0) a[i] += b[used++];
    return used;
}
