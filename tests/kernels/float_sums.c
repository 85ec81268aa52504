/* These need reassociation. With EXACT_SUMS the data is -1, 0 or 1, so that no order of operations rounds. */

float dot_product(const float *a, const float *b, int n)
{
    float sum = 1;
    for (int i = 0; i < n; i++) sum += a[i] * b[i];
    return sum;
}

double conditional_sum(const double *a, int n)
{
    double sum = 0;
    for (int i = 0; i < n; i++)
        if (a[i] > 0) sum += a[i];
    return sum;
}

void prefix_sum(float *restrict a, const float *b, int n)
{
    float sum = 0;
    for (int i = 0; i < n; i++) a[i] = sum += b[i]; // openmp may stay
}

void constant_coefficient(double *restrict a, const double *b, int n)
{
    for (int i = 1; i < n; i++) a[i] = -1.0 * a[i - 1] + b[i]; // openmp may stay
}

void varying_coefficient(float *restrict a, const float *b, const float *c, int n)
{
    for (int i = 1; i < n; i++) a[i] = b[i] * a[i - 1] + c[i]; // openmp may stay
}

float conditional_product_sum(const float *a, const float *b, int n)
{
    float sum = 0;
    for (int i = 0; i < n; i++) // plan: sum
        if (b[i] != 0) sum += a[i] * b[i];
    return sum;
}
