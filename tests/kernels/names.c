/* Names that generated code, isl or the intrinsics' headers might want too. */
#define PV_READY 0
#define PV_AT 1
#define pv_n 2
#define T 3
#define x 4
#define address 5
#define text 6
typedef int pv_f32x8;
int pv_k = 2, pv_a = 3;

void prefixed(float *a, const float *pv_t, int n)
{
    for (pv_f32x8 pv_lane = 0; pv_lane < n; pv_lane++) a[pv_lane] = pv_t[pv_lane] * (pv_k + pv_a) + pv_n * x + T;
}

void words_of_isl(float *min, float *mod, int exists, int n)
{
    for (int and = 0; and < n; and++) {
        min[and] = mod[and] + exists;
        mod[and] = min[and] * min[and + 1];
    }
}

void shadowing(unsigned char *a, const unsigned char *b, int n)
{
    for (int i = 0; i < n; i++) {
        int sum = a[i] + b[i];
        {
            int n = sum, i = n > 255;
            sum = i ? 255 : n;
        }
        a[i] = sum;
    }
}
