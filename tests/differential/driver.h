/* What a generated calls.c tells driver.c about each kernel. */
#include <stdint.h>

enum {
    MOST_BUFFERS = 64,
    ARENA = 1 << 22,     /* bytes for each buffer */
    MOST_WORK = 1 << 20, /* statements that a nest runs */
};

enum fill {
    DATA,     /* anything in range */
    WHOLE,    /* whole numbers, whose sums are exact in any order; the sign of a zero is ignored */
    FLAGS,    /* 0 or 1, from never to always */
    PREFIX,   /* FLAGS below index t, then 0 */
    ONES,     /* DATA, or nearly all 1, so that a search goes on */
    INDICES,  /* 0 <= value < n */
    SENTINEL, /* DATA, rarely 0, whose last element is 0 */
    OFFSETS,  /* rising from 0 to 4 p */
    ROWS,     /* pointers to the rows of the buffer before this one */
};

/* How the subscripts of a nest become an index. */
enum form {
    FLAT,     /* by the kernel's own arithmetic, so rows may overlap */
    TYPED,    /* an array of arrays: a subscript stays within its dimension */
    POINTERS, /* through a table of ROWS */
};

struct buffer {
    int size, real, special; /* special: with NaNs and infinities */
    enum fill fill;
    uint64_t partners;  /* a bit for each buffer that may overlap this one */
    uint64_t low, span; /* the values are low .. low + span, in two's complement */
    void *home;         /* a static array of `length` elements, or null */
    long length;
    int rank;           /* in a nest */
    enum form form;
};

struct call {
    long n, d, inc, t;                           /* the bound, a distance, a stride, a point in the range */
    long low[MOST_BUFFERS], high[MOST_BUFFERS];  /* the kernel may touch low <= index < high */
    char *at[MOST_BUFFERS];
    long m, p;                                   /* a nest's other sizes; t counts its time steps */
    long height[MOST_BUFFERS], pitch[MOST_BUFFERS]; /* rows in a plane, and elements in a row */
    long work;                                   /* how many more statements a nest may run */
    int invalid;                                 /* the nest is undefined for these sizes, or too long */
};

struct kernel {
    const char *name;
    uint64_t seed;
    void (*extents)(struct call *);
    long (*call)(struct call *);
    const struct buffer *buffers;
    int count;
    enum { LOOP, NEST, INTRINSICS } kind;
    int first, least_n, fixed_n; /* of a LOOP: where its counter starts, and what its bound may be */
    int backward;                /* d and inc may be negative */
};

extern const struct kernel kernels[];
extern const int keeps_errno;
void touch(struct call *c, int buffer, long index);

/* For the extents of a nest. `reach` is for an address that is only taken, and may be one past a row. */
void touch_cell(struct call *c, int buffer, long plane, long row, long column);
void reach(struct call *c, int buffer, long plane, long row, long column);
#define REQUIRE(condition) do if (!(condition) || c->invalid) { c->invalid = 1; return; } while (0)
#define LAST(low, high, step) ((low) + ((high) - 1 - (low)) / (step) * (step))

/* Between driver.c, fill.c and shapes.c. */
#define COUNT(array) (sizeof(array) / sizeof *(array))
#define PICK(...) ((const long[]){__VA_ARGS__}[below(COUNT(((const long[]){__VA_ARGS__})))])
extern uint64_t seed;
long below(long limit);
void fill(const struct buffer *b, const struct call *c, char *start, long low, long count);
int choose_shape(const struct kernel *k, struct call *c, long largest, long work);
void link_rows(const struct kernel *k, struct call *c);
