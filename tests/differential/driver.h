/* What a generated calls.c tells driver.c about each kernel. */
#include <stdint.h>

enum { MOST_BUFFERS = 64 };

enum fill {
    DATA,     /* anything in range */
    WHOLE,    /* whole numbers, whose sums are exact in any order; the sign of a zero is ignored */
    FLAGS,    /* 0 or 1, from never to always */
    PREFIX,   /* FLAGS below index t, then 0 */
    INDICES,  /* 0 <= value < n */
    SENTINEL, /* DATA, rarely 0, whose last element is 0 */
};

struct buffer {
    int size, real, special; /* special: with NaNs and infinities */
    enum fill fill;
    uint64_t partners;  /* a bit for each buffer that may overlap this one */
    uint64_t low, span; /* the values are low .. low + span, in two's complement */
    void *home;         /* a static array of `length` elements, or null */
    long length;
};

struct call {
    long n, d, inc, t;                           /* the bound, a distance, a stride, a point in the range */
    long low[MOST_BUFFERS], high[MOST_BUFFERS];  /* the kernel may touch low <= index < high */
    char *at[MOST_BUFFERS];
};

struct kernel {
    const char *name;
    void (*extents)(struct call *);
    long (*call)(struct call *);
    const struct buffer *buffers;
    int count, first, least_n, backward; /* backward: d and inc may be negative */
};

extern const struct kernel kernels[];
void touch(struct call *c, int buffer, long index);
