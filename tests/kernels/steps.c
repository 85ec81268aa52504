/* Boolean-step conditions: affine in the counter. */

void shrinking(float *a, const float *b, int n, int t)
{
    for (int i = 0; i < n; i++)
        if (i < n - 1 - t) a[i] -= b[i] * 2;
}

void real_coefficient(float *a, const float *b, int n)
{
    double x = n * 0.2;
    for (int i = 0; i < n; i++) a[i] = 0.5 * i < x ? b[i] + 1 : b[i] * 3;
}

void rounding_decides(float *a, const float *b, int n)
{
    float x = (float)(n / 2) / 10;
    for (int i = 0; i < n; i++) a[i] = 0.1f * i <= x ? b[i] + 1 : b[i] * 3;
}

void borders(float *a, const float *b, int n)
{
    for (int i = 0; i < n; i++) {
        if (i == 0 || i == n - 1)
            a[i] = b[i];
        else
            a[i] = b[i - 1] + b[i + 1];
    }
}

void window(double *a, const double *b, int n, int low)
{
    for (int i = 0; i < n; i++)
        if (i >= low && !(2 * i > n)) a[i] *= b[i];
}

void descending(float *a, const float *b, int n)
{
    for (int i = n - 1; i >= 0; i--) a[i] += 3 * i >= n ? b[i] : -2 * b[i];
}
