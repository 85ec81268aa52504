/* Conditions on data. */
#define likely(x) __builtin_expect(!!(x), 1)

void unknown_odds(float *a, const float *b, int n)
{
    for (int i = 0; i < n; i++) {
        if (b[i] > 0)
            a[i] = a[i] / (b[i] + 1);
        else
            a[i] = (b[i] * b[i] - 2) * b[i];
    }
}

void expected(float *a, const float *b, int n)
{
    for (int i = 0; i < n; i++) {
        if (likely(b[i] >= 0))
            a[i] += b[i];
        else
            a[i] = a[i] / b[i] + 1 / (b[i] - 1);
    }
}

void chain(double *a, const double *b, int n)
{
    for (int i = 0; i < n; i++) {
        if (b[i] > 4) a[i] = 4 / b[i];
        else if (b[i] > 0) a[i] *= b[i];
        else if (b[i] < -6) a[i] = 0;
    }
}

int nested(float *a, float *b, int n)
{
    int count = 0;
    for (int i = 0; i < n; i++)
        if (a[i] > 0) {
            if (b[i] > 0) {
                b[i] /= a[i];
                count++;
            } else
                a[i] -= b[i];
        }
    return count;
}

void uniform(float *a, const float *b, int n)
{
    int odd = n & 1;
    for (int i = 0; i < n; i++) {
        if (odd) a[i] += b[i];
        else a[i] /= b[i];
    }
}

void step_and_data(float *a, const float *b, int n)
{
    for (int i = 0; i < n; i++)
        if (i > n / 3) {
            if (b[i] > 0) a[i] /= b[i];
        } else
            a[i] += 1;
}
