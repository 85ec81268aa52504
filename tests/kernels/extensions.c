/* GNU C. */
#define MAX(x, y) __extension__({ __typeof__(x) x_ = (x), y_ = (y); x_ > y_ ? x_ : y_; })
typedef int tiny __attribute__((mode(QI)));
struct __attribute__((packed)) record { char tag; unsigned value; };
static int releases;

static __inline__ __attribute__((always_inline, const)) float square(float x)
{
    return x * x;
}

static void release(int *resource)
{
    releases += *resource;
}

void statement_expression(float *__restrict__ a, const float *b, int n)
{
    for (int i = 0; i < n; i++) a[i] = MAX(square(b[i]), a[i]);
}

void omitted_operand(int *a, const int *b, int n)
{
    for (__auto_type i = 0; i < n; i++) a[i] = b[i] ?: 7;
}

void case_range(int *a, int n)
{
    for (int i = 0; i < n; i++)
        switch (a[i]) {
        case 1 ... 400:
            a[i] *= 2;
        }
}

void assembly_outside(float *a, int n)
{
    float *aligned = __builtin_assume_aligned(a, 4);
    __asm__ __volatile__("" : "+r"(aligned));
    for (int i = 0; i < n; i++) aligned[i] += 1;
}

void mode_changes_the_size(tiny *a, int n)
{
    for (int i = 0; i < n; i++) a[i] += 100; // either way
}

void packed_changes_the_layout(unsigned *a, const unsigned *restrict b, int n)
{
    const struct record *records = (const struct record *)b;
    for (int i = 0; i < n; i++) a[i] += records[i].value; // either way
}

int cleanup_runs(int *a, int n)
{
    for (int i = 0; i < n; i++) { // either way
        int held __attribute__((cleanup(release))) = 1;
        a[i] += held;
    }
    return releases;
}
