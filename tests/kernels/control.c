/* Control flow in the body, inductions and kinds of access. */

void one_arm(float *a, const float *b, int n)
{
    for (int i = 0; i < n; i++)
        if (b[i] > 0) a[i] += b[i];
}

void skipping(double *a, const double *b, int n)
{
    for (int i = 0; i < n; i++) {
        if (b[i] < 0) continue;
        a[i] *= b[i];
        if (a[i] > 4) continue;
        a[i] += 1;
    }
}

void cases(float *a, const int *kind, int n)
{
    for (int i = 0; i < n; i++) {
        switch (kind[i] & 7) {
        case 0:
            a[i] += 1;
            /* fall through */
        case 1:
        case 5:
            a[i] *= 2;
            break;
        case 2:
            continue;
        default:
            a[i] = -a[i];
        }
    }
}

void forward_goto(float *a, float *b, int n)
{
    for (int i = 0; i < n; i++) {
        if (a[i] > b[i]) goto larger;
        b[i] -= a[i];
        goto join;
larger:
        a[i] -= b[i];
join:
        b[i] *= 0.5f;
    }
}

void guarded_division(int *a, const int *b, int n)
{
    for (int i = 0; i < n; i++)
        if (b[i] != 0) a[i] = (a[i] + 7) / b[i];
}

int derived_induction(float *a, const float *b, int n)
{
    int j = 5;
    for (int i = 0; i < n; i++) {
        j += 2;
        a[i] = b[j] * (float)j;
    }
    return j;
}

void wrap_around(float *a, const float *b, int n)
{
    int before = n - 1;
    for (int i = 0; i < n; i++) {
        a[i] = b[i] - b[before];
        before = i;
    }
}

void two_steps(float *a, const float *b, int n)
{
    int j = 0;
    for (int i = 0; i < n; i++) {
        a[j++] = b[i] + 1;
        a[j++] = b[i] - 1;
    }
}

static void strided(float *a, const float *b, int n, int step)
{
    for (int i = 0; i < n; i++) a[i * step] += b[i];
}

void run_time_stride(float *a, const float *b, int n)
{
    strided(a, b, n, 1);
    strided(a, b, n, 3);
    strided(a, b, n, 0);
}

static void shifted(float *a, const float *b, int n, int distance)
{
    for (int i = 0; i < n; i++) a[i + distance] = a[i] * 0.5f + b[i];
}

void run_time_distance(float *a, const float *b, int n)
{
    shifted(a, b, n, n);
    shifted(a, b, n, 2);
    shifted(a, b, n, 0);
    shifted(a, b, n, -3);
}

void mirrored(float *a, const float *b, int n)
{
    for (int i = 0; i < n; i++) a[i] = a[n - i] + b[i];
}

void midpoint(float *a, const float *b, int n)
{
    for (int i = 0; i < n; i++) a[i] = a[n / 2] - b[i];
}

void reversed(short *a, const short *b, int n)
{
    for (int i = 0; i < n; i++) a[i] = (short)(b[n - 1 - i] + 1); // plan: reversed
}

void complex_product(float *a, const float *b, int n)
{
    for (int i = 0; i < n; i++) { // plan: interleaved; openmp may stay
        float re = a[2 * i], im = a[2 * i + 1];
        a[2 * i] = re * b[2 * i] - im * b[2 * i + 1];
        a[2 * i + 1] = re * b[2 * i + 1] + im * b[2 * i];
    }
}

void group_with_gaps(unsigned char *a, const unsigned char *b, int n)
{
    for (int i = 0; i < n; i++) { // plan: interleaved
        a[4 * i] = b[3 * i + 2] ^ 1;
        a[4 * i + 2] = b[3 * i] ^ 2;
    }
}

void gather(float *a, const float *b, const int *index, int n)
{
    for (int i = 0; i < n; i++) a[i] += b[index[i]]; // plan: gather
}

void scatter(float *restrict a, const float *b, const int *index, int n)
{
    for (int i = 0; i < n; i++) a[index[i]] = b[i] * 3; // plan: scatter
}
