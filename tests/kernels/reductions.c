/* Reductions and scans that are exact. */

long integer_sum(const int *a, int n)
{
    long sum = 3;
    for (int i = 0; i < n; i++) sum += a[i];
    return sum;
}

unsigned product(const unsigned *a, int n)
{
    unsigned result = 1;
    for (int i = 0; i < n; i++) result *= a[i] | 1;
    return result;
}

unsigned bit_operations(const unsigned *a, int n)
{
    unsigned all = ~0u, any = 0, parity = 0;
    for (int i = 0; i < n; i++) {
        all &= a[i] | 0xff00ff;
        any |= a[i] & a[i] >> 7 & a[i] >> 13;
        parity ^= a[i];
    }
    return all + 3 * any + 5 * parity;
}

int value_range(const short *a, int n)
{
    short low = 32767, high = -32768;
    for (int i = 0; i < n; i++) {
        if (a[i] < low) low = a[i];
        high = a[i] > high ? a[i] : high;
    }
    return high * 3 - low;
}

float float_maximum(const float *a, int n)
{
    float best = a[0];
    for (int i = 1; i < n; i++)
        if (a[i] > best) best = a[i];
    return best;
}

double zeros_tie(const double *a, int n)
{
    double best = 1;
    for (int i = 0; i < n; i++) {
        double x = a[i] * 0;
        best = x <= best ? x : best;
    }
    return best;
}

int first_minimum(const float *a, int n)
{
    int at = -1;
    float best = 100;
    for (int i = 0; i < n; i++)
        if (a[i] < best) {
            best = a[i];
            at = i;
        }
    return at;
}

int last_maximum(const int *a, int n)
{
    int at = -1, best = -2000;
    for (int i = 0; i < n; i++)
        if (a[i] >= best) {
            best = a[i];
            at = i;
        }
    return at * 4096 + best;
}

int conditional_sums(const float *a, const int *b, int n)
{
    int count = 0, sum = 0;
    for (int i = 0; i < n; i++)
        if (a[i] > 1) {
            count++;
            sum -= b[i];
        }
    return sum * 3 + count;
}

float last_value(const float *a, const float *b, int n)
{
    float found = -1;
    for (int i = 0; i < n; i++)
        if (a[i] < 0) found = b[i];
    return found;
}

void sum_in_memory(unsigned *total, const unsigned *a, int n)
{
    for (int i = 0; i < n; i++) *total += a[i];
}

unsigned prefix_sum(unsigned *a, const unsigned *b, int n)
{
    unsigned sum = 0;
    for (int i = 0; i < n; i++) { // openmp may stay
        a[i] = sum;
        sum += b[i];
    }
    return sum;
}

void undo_delta(unsigned char *a, int n)
{
    for (int i = 1; i < n; i++) a[i] += a[i - 1]; // openmp may stay
}

void running_maximum(int *a, const int *b, int n)
{
    int best = 0;
    for (int i = 0; i < n; i++) { // openmp may stay
        if (b[i] > best) best = b[i];
        a[i] = best;
    }
}

unsigned polynomial_hash(const unsigned char *a, int n)
{
    unsigned h = 17;
    for (int i = 0; i < n; i++) h = h * 131 + a[i];
    return h;
}

void varying_coefficients(unsigned *a, const unsigned *b, const unsigned *c, int n)
{
    for (int i = 1; i < n; i++) a[i] = a[i - 1] * b[i] + c[i]; // openmp may stay
}

int index_of_minimum(const float *a, int n)
{
    int best = 0;
    for (int i = 1; i < n; i++)
        if (a[i] < a[best]) best = i;
    return best;
}

int chained_range(const int *a, int n)
{
    int low = a[0], high = a[0];
    for (int i = 1; i < n; i++) { // plan: maximum
        if (a[i] < low) low = a[i];
        else if (a[i] > high) high = a[i];
    }
    return high * 3 - low;
}

void undo_pixel_delta(unsigned char *a, int n)
{
    for (int i = 4; i < n; i++) a[i] += a[i - 4]; // openmp may stay
}

int count_bytes(const unsigned char *a, int n)
{
    int count = 0;
    for (int i = 0; i < n; i++) count += a[i] < 2; // plan: sum
    return count;
}
