/* Shades the rays that strike a sphere; most pass it by. The rays start at the origin and have unit length. */
#include <math.h>

struct sphere {
    float x, y, z, radius;
};

void rays(unsigned count, const float *dx, const float *dy, const float *dz, const struct sphere *s,
          const float light[3], float *range, float *shade)
{
    for (unsigned i = 0; i != count; i++) {
        float b = dx[i] * s->x + dy[i] * s->y + dz[i] * s->z;
        float c = s->x * s->x + s->y * s->y + s->z * s->z - s->radius * s->radius;
        float disc = b * b - c;

        if (disc > 0.0f) {
            float t = b - sqrtf(disc);
            float nx = (t * dx[i] - s->x) / s->radius;
            float ny = (t * dy[i] - s->y) / s->radius;
            float nz = (t * dz[i] - s->z) / s->radius;
            float facing = nx * light[0] + ny * light[1] + nz * light[2];

            range[i] = t;
            shade[i] = facing > 0.0f ? facing / (1.0f + 0.01f * t * t) : 0.0f;
        }
    }
}
