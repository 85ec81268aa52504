/* Offers a new k-means centre to every point; most stay with the centre that they have. Returns how many moved. */
#include <stddef.h>

typedef struct {
    size_t size;
    const float *x, *y, *z;
    float *error;
    int *cluster;
} point_set;

int kmeans(point_set *points, const float centre[3], int id)
{
    int moved = 0;

    for (size_t p = 0; p < points->size; ++p) {
        float dx = points->x[p] - centre[0];
        float dy = points->y[p] - centre[1];
        float dz = points->z[p] - centre[2];
        float error = dx * dx + dy * dy + dz * dz;

        if (error < points->error[p]) {
            points->error[p] = error;
            points->cluster[p] = id;
            ++moved;
        }
    }
    return moved;
}
