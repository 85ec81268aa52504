/* The data and the arguments of each kernel. */
#include "case.h"

/* Included for their types: the code that runs comes from the libraries under test. */
#include "kernels/aliasing.c"
#include "kernels/basic.c"
#include "kernels/control.c"
#include "kernels/expansion.c"
#include "kernels/expressions.c"
#include "kernels/indirect.c"
#include "kernels/induction.c"
#include "kernels/linear.c"
#include "kernels/ranges.c"
#include "kernels/recurrences.c"
#include "kernels/reductions.c"
#include "kernels/reordering.c"
#include "kernels/searches.c"
#include "kernels/splitting.c"
#include "kernels/symbolic.c"
#include "kernels/unrolled.c"

ALIGNED float a[N], b[N], c[N], d[N], e[N], x[N];
ALIGNED float aa[SIDE][SIDE], bb[SIDE][SIDE], cc[SIDE][SIDE], flat[SIDE * SIDE];
ALIGNED int choice[N];
int found[2];
float *view, *second_view;

static ALIGNED int map[N];
static float result[2];

/* Where early exits happen: near the end, and not at the edge of a vector. */
enum { LATE = N - 203 };

#define FILL(array, low, high) fill((float *)array, sizeof(array) / sizeof(float), low, high)
#define NEW(array) (WATCH('f', array), FILL(array, low, high))

static void everything_between(double low, double high)
{
    NEW(a), NEW(b), NEW(c), NEW(d), NEW(e), NEW(x), NEW(aa), NEW(bb), NEW(cc), NEW(flat);
    WATCH('i', choice), WATCH('i', map), WATCH('i', found), WATCH('f', result);

    /* As in the public suite, the map permutes within blocks of five. */
    for (int i = 0; i < N; i++) {
        int other = i - (int)uniform(0, i % 5 + 1);
        map[i] = map[other];
        map[other] = i;
    }
}

/* Tests of sign and of order go either way at random. */
static void mixed(void) { everything_between(-1, 1); }

/* Sums do not cancel, so a relative tolerance suits them. */
static void positive(void) { everything_between(0.5, 1.5); }

/* The next four keep products and recurrences in the normal range. */
static void near_one(void) { everything_between(0.99, 1.01); }

static void contracting(void) { everything_between(-0.24, 0.24); }

static void weak_coupling(void)
{
    mixed();
    FILL(aa, -0.02, 0.02);
    FILL(bb, -0.02, 0.02);
}

static void unit_seed(void)
{
    mixed();
    e[0] = -1.0f;
}

static void some_zeros(void)
{
    mixed();
    for (int i = 0; i < N; i++) {
        if (uniform(0, 2) < 1)
            b[i] = 0.0f;
        if (uniform(0, 3) < 1)
            d[i] = 0.0f;
    }
}

/* Four arms evenly, and now and then a value without a case. */
static void choices(void)
{
    mixed();
    for (int i = 0; i < N; i++)
        choice[i] = (int)uniform(1, 5.05);
}

/* Each extreme occurs twice, the later one in a lower lane, so that a wrong tie-break shows. */
static void tied_extremes(void)
{
    mixed();
    a[20007] = a[24002] = aa[150][7] = aa[200][2] = 2.0f;
    a[21005] = a[25001] = -2.0f;
}

static void late_peak(void)
{
    mixed();
    a[LATE] = 1.5f;
    a[LATE + 1] = 1.75f;
}

static void late_crossing(void)
{
    positive();
    FILL(c, -0.5, 0.25);
    c[LATE] = 2.0f;
}

/* linear.c */
CASE(s000, mixed, kernel())
CASE(s111, mixed, kernel())
CASE(s1111, mixed, kernel())
CASE(s112, mixed, kernel())
CASE(s1112, mixed, kernel())
CASE(s113, mixed, kernel())
CASE(s1113, mixed, kernel())
CASE(s114, mixed, kernel())
CASE(s115, weak_coupling, kernel())
CASE(s1115, mixed, kernel())
CASE(s116, mixed, kernel())
CASE(s118, weak_coupling, kernel())
CASE(s119, mixed, kernel())
CASE(s1119, mixed, kernel())

/* induction.c */
CASE(s121, mixed, kernel())
CASE_ALSO(s122, mixed, kernel(1, 1), kernel(3, 2))
CASE(s123, mixed, kernel())
CASE(s124, mixed, kernel())
CASE(s125, mixed, kernel())
CASE(s126, mixed, kernel())
CASE(s127, mixed, kernel())
CASE(s128, mixed, kernel())
CASE(s141, mixed, kernel())

/* symbolic.c */
CASE(s131, mixed, kernel())
SHORT_CASE(s132, mixed, kernel())
CASE(s151, mixed, kernel())
CASE(s152, mixed, kernel())
CASE_ALSO(s162, mixed, kernel(1), kernel(0))
CASE_ALSO(s171, mixed, kernel(1), kernel(0))
CASE_ALSO(s172, mixed, kernel(1, 1), kernel(2, 3))
CASE(s173, mixed, kernel())
CASE_ALSO(s174, mixed, kernel(N / 2), kernel(1001))
CASE_ALSO(s175, mixed, kernel(1), kernel(11))
CASE(s176, mixed, kernel())

/* reordering.c */
CASE(s211, mixed, kernel())
CASE(s212, mixed, kernel())
CASE(s1213, mixed, kernel())
CASE(s221, mixed, kernel())
CASE(s1221, mixed, kernel())
CASE(s222, unit_seed, kernel())
CASE(s231, mixed, kernel())
CASE(s232, contracting, kernel())
CASE(s1232, mixed, kernel())
CASE(s233, mixed, kernel())
CASE(s2233, mixed, kernel())
CASE(s235, mixed, kernel())

/* splitting.c */
CASE(s241, mixed, kernel())
CASE(s242, mixed, kernel(1.0f, 2.0f))
CASE(s243, mixed, kernel())
CASE(s244, mixed, kernel())
CASE(s1244, mixed, kernel())
CASE(s2244, mixed, kernel())

/* expansion.c */
CASE(s251, mixed, kernel())
CASE(s1251, mixed, kernel())
CASE(s2251, mixed, kernel())
CASE(s3251, mixed, kernel())
CASE(s252, mixed, kernel())
CASE(s253, mixed, kernel())
CASE(s254, mixed, kernel())
CASE(s255, mixed, kernel())
CASE(s256, mixed, kernel())
CASE(s257, mixed, kernel())
SHORT_CASE(s258, mixed, kernel())
CASE(s261, mixed, kernel())

/* control.c */
CASE(s161, mixed, kernel())
CASE(s1161, mixed, kernel())
CASE(s271, mixed, kernel())
CASE(s272, mixed, kernel(0))
CASE(s273, mixed, kernel())
CASE(s274, mixed, kernel())
CASE(s275, mixed, kernel())
CASE(s2275, mixed, kernel())
CASE(s276, mixed, kernel())
CASE(s277, mixed, kernel())
CASE(s278, mixed, kernel())
CASE(s279, mixed, kernel())
CASE(s1279, mixed, kernel())
CASE_ALSO(s2710, mixed, kernel(1), kernel(0))
CASE(s2711, some_zeros, kernel())
CASE(s2712, mixed, kernel())
CASE(s441, some_zeros, kernel())
CASE(s442, choices, kernel())
CASE(s443, mixed, kernel())

/* ranges.c */
CASE(s281, mixed, kernel())
CASE(s1281, mixed, kernel())
CASE(s291, mixed, kernel())
CASE(s292, mixed, kernel())
CASE(s293, mixed, kernel())
SHORT_CASE(s2101, mixed, kernel())
CASE(s2102, mixed, kernel())
CASE(s2111, positive, kernel())

/* reductions.c */
CASE(s311, positive, result[0] = kernel())
SHORT_CASE(s31111, positive, result[0] = kernel())
CASE(s312, near_one, result[0] = kernel())
CASE(s313, positive, result[0] = kernel())
CASE(s314, tied_extremes, result[0] = kernel())
CASE(s315, tied_extremes, result[0] = kernel())
CASE(s316, tied_extremes, result[0] = kernel())
CASE(s317, mixed, result[0] = kernel())
CASE(s318, tied_extremes, result[0] = kernel(1))
CASE(s319, positive, result[0] = kernel())
CASE(s3110, tied_extremes, result[0] = kernel())
CASE(s13110, tied_extremes, result[0] = kernel())
CASE(s3111, mixed, result[0] = kernel())
CASE(s3113, tied_extremes, result[0] = kernel())

/* recurrences.c */
CASE(s3112, mixed, result[0] = kernel())
CASE(s321, mixed, kernel())
CASE(s322, contracting, kernel())
CASE(s323, mixed, kernel())

/* searches.c */
CASE(s331, mixed, kernel())
CASE_ALSO(s332, late_peak, result[0] = kernel(1), found[1] = found[0]; result[1] = kernel(2))
CASE(s341, mixed, kernel())
CASE(s342, mixed, kernel())
CASE(s343, mixed, kernel())
CASE_ALSO(s481, positive, kernel(), d[LATE] = -1.0f; kernel())
CASE_ALSO(s482, late_crossing, kernel(), c[LATE] = 0.0f; kernel())

/* unrolled.c */
CASE(s351, mixed, kernel())
CASE(s1351, mixed, kernel())
CASE(s352, positive, result[0] = kernel())
CASE(s353, mixed, kernel(map))

/* aliasing.c */
CASE(s421, mixed, kernel())
CASE(s1421, mixed, kernel())
CASE(s422, mixed, kernel())
CASE(s423, mixed, kernel())
CASE(s424, mixed, kernel())

/* expressions.c */
CASE(s431, mixed, kernel())
CASE(s451, mixed, kernel())
CASE(s452, mixed, kernel())
CASE(s453, mixed, kernel())
CASE(s471, mixed, kernel())
CASE(s4121, mixed, kernel())

/* indirect.c */
CASE(s491, mixed, kernel(map))
CASE(s4112, mixed, kernel(map, 1.5f))
CASE(s4113, mixed, kernel(map))
CASE_ALSO(s4114, mixed, kernel(map, 1), kernel(map, 6))
CASE(s4115, positive, result[0] = kernel(map))
SHORT_CASE(s4116, positive, result[0] = kernel(map, SIDE / 2, 1))
CASE(s4117, mixed, kernel())

/* basic.c */
CASE(va, mixed, kernel())
CASE(vag, mixed, kernel(map))
CASE(vas, mixed, kernel(map))
CASE(vif, mixed, kernel())
CASE(vpv, mixed, kernel())
CASE(vtv, mixed, kernel())
CASE(vpvtv, mixed, kernel())
CASE(vpvts, mixed, kernel(1.5f))
CASE(vpvpv, mixed, kernel())
CASE(vtvtv, mixed, kernel())
CASE(vsumr, positive, result[0] = kernel())
CASE(vdotr, positive, result[0] = kernel())
SHORT_CASE(vbor, mixed, kernel())
