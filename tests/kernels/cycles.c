/* Dependence cycles, and what renaming leaves behind. */

void talk(float *a, const float *b, const float *c, int n)
{
    for (int i = 1; i < n; i++) {
        a[i] = b[i] + c[i];
        a[i + 1] = a[i - 1] + 2 * a[i + 1];
    }
}

void reads_ahead(float *a, float *b, const float *c, int n)
{
    for (int i = 0; i < n; i++) {
        a[i] = c[i] * 3 - b[i];
        b[i] = a[i] - a[i + 1];
    }
}

void both_kinds(float *a, float *b, float *c, const float *d, int n)
{
    for (int i = 1; i < n; i++) {
        a[i] = d[i] * d[i];
        a[i + 1] = a[i - 1] - a[i + 1];
        b[i] = d[i] + 1;
        c[i] = b[i] * b[i + 1];
    }
}

void reordering_suffices(double *a, double *b, const double *c, int n)
{
    for (int i = 1; i < n; i++) {
        a[i] = b[i - 1] * 0.5;
        b[i] = c[i] + 4;
    }
}

float carried_scalars(float *a, const float *b, int n)
{
    float one_back = 1, two_back = 2;
    for (int i = 0; i < n; i++) {
        a[i] = b[i] - one_back + two_back;
        two_back = one_back;
        one_back = b[i];
    }
    return one_back - two_back;
}

void overwritten_store(unsigned *a, unsigned *b, const unsigned *c, int n)
{
    for (int i = 0; i < n; i++) {
        a[i] = c[i] * 5;
        b[i] += c[i];
        a[i + 1] = b[i] ^ a[i + 1];
    }
}

void backward(short *a, short *b, int n)
{
    for (int i = n; i > 0; i--) {
        a[i] = (short)(b[i] + 7);
        b[i] = (short)(a[i] - a[i - 1]);
    }
}

void long_distance(float *a, const float *b, int n)
{
    for (int i = 0; i < n; i++) a[i + 16] = a[i] * b[i];
}

void unrolled(float *a, int n)
{
    for (int i = 0; i < n; i += 3) { // plan: 3 unrolled copies rerolled
        a[i] = a[i + 1] - a[i];
        a[i + 1] = a[i + 2] - a[i + 1];
        a[i + 2] = a[i + 3] - a[i + 2];
    }
}

void partly_sequential(float *a, float *b, const float *c, int n)
{
    for (int i = 1; i < n; i++) { // plan: stays sequential
        b[i] = c[i] / (c[i] * c[i] + 1);
        a[i] = a[i - 1] * 0.5f + b[i];
    }
}
