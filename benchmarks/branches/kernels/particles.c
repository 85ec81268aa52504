/* One step of a particle filter. Particles near the measurement are reweighted with a heavy-tailed likelihood;
 * the strays are drawn back to the edge of the gate and start again. */
#include <math.h>

#define RESTART_WEIGHT 1e-3f

void particles(int n, float *x, float *y, float *weight, float seen_x, float seen_y, float gate)
{
    int k;

    for (k = 0; k < n; k++) {
        float ex = x[k] - seen_x, ey = y[k] - seen_y;
        float miss = ex * ex + ey * ey;

        if (miss <= gate * gate) {
            float spread = 1.0f + 0.5f * miss;
            weight[k] /= spread * spread;
        } else {
            float pull = gate / sqrtf(miss);
            x[k] = seen_x + pull * ex;
            y[k] = seen_y + pull * ey;
            weight[k] = RESTART_WEIGHT * pull;
        }
    }
}
