/* Distances for a nearest-neighbour query. The table has spare slots after its last record, which must never win. */
#include <float.h>
#include <math.h>

struct place {
    float lat, lng;
};

void nearest(const struct place *places, int count, int capacity, float lat, float lng, float *distance)
{
    for (int slot = 0; slot < capacity; slot++) {
        if (slot < count) {
            float north = places[slot].lat - lat;
            float east = places[slot].lng - lng;
            distance[slot] = sqrtf(north * north + east * east);
        } else {
            distance[slot] = FLT_MAX;
        }
    }
}
