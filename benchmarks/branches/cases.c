/* The data and the arguments of each kernel. The parameter is the probability of the likely arm. Each element is
 * drawn by itself, which is the worst case for a test of whether all lanes agree. */
#include "case.h"

/* Included for their types: the code that runs comes from the libraries under test. */
#include "kernels/diffusion.c"
#include "kernels/flux.c"
#include "kernels/gaussian.c"
#include "kernels/kmeans.c"
#include "kernels/nearest.c"
#include "kernels/particles.c"
#include "kernels/rays.c"

/* More outcomes than a branch predictor can remember, and not a multiple of a vector. */
enum { COUNT = 200003 };
enum { ORDER = 150, RECORDS = 30011, SLOTS = 32768, WIDTH = 301, HEIGHT = 200 };

static int likely(void) { return uniform(0, 1) < case_parameter; }

/* A point at the given distance from the origin, in any direction. */
static void on_circle(double radius, float *x, float *y)
{
    double angle = uniform(0, 6.283185307179586);
    *x = (float)(radius * cos(angle));
    *y = (float)(radius * sin(angle));
}

static float *matrix, *right_side;
static void linear_system(void)
{
    matrix = new_floats("a", ORDER * ORDER, -1, 1);
    right_side = new_floats("b", ORDER, -1, 1);
    for (int i = 0; i < ORDER; i++)
        matrix[i * ORDER + i] += ORDER; /* needs no pivoting */
}
CASE(gaussian, linear_system, kernel(matrix, right_side, ORDER))

static struct place *places;
static float *distance;
static void table_of_places(void)
{
    places = (struct place *)new_floats("places", 2 * RECORDS, -90, 90);
    distance = new_floats("distance", SLOTS, 0, 0);
}
CASE(nearest, table_of_places, kernel(places, RECORDS, SLOTS, 30.0f, 45.0f, distance))

static point_set points;
static const float centre[3] = {2.0f, 0.5f, -0.5f};
static int *moved;
static void clustered_points(void)
{
    points.size = COUNT;
    points.x = new_floats("x", COUNT, -1, 1);
    points.y = new_floats("y", COUNT, -1, 1);
    points.z = new_floats("z", COUNT, -1, 1);
    points.error = new_floats("error", COUNT, 0.1, 0.9);
    points.cluster = new_buffer("cluster", 'i', COUNT * sizeof(int));
    moved = new_buffer("moved", 'i', sizeof(int));
    for (int p = 0; p < COUNT; p++)
        if (!likely())
            points.error[p] += 14; /* the new centre's errors lie between 1 and 13.5 */
}
CASE(kmeans, clustered_points, *moved = kernel(&points, centre, 7))

static float *cloud_x, *cloud_y, *weight;
static void particle_cloud(void)
{
    cloud_x = new_floats("x", COUNT, 0, 0);
    cloud_y = new_floats("y", COUNT, 0, 0);
    weight = new_floats("weight", COUNT, 0.1, 1);
    for (int k = 0; k < COUNT; k++)
        on_circle(likely() ? uniform(0, 2.5) : uniform(3.5, 9), &cloud_x[k], &cloud_y[k]);
}
CASE(particles, particle_cloud, kernel(COUNT, cloud_x, cloud_y, weight, 0.1f, -0.2f, 3.0f))

static float *image, *smoothed;
static void noisy_image(void)
{
    image = new_floats("in", WIDTH * HEIGHT, 0, 1);
    smoothed = new_floats("out", WIDTH * HEIGHT, 0, 0);
}
CASE(diffusion, noisy_image, kernel(smoothed, image, WIDTH, HEIGHT, 0.2f))

static int *face_type;
static float *density, *momentum, *density_flux, *momentum_flux;
static void mesh(void)
{
    face_type = new_buffer("type", 'i', COUNT * sizeof(int));
    density = new_floats("rho", COUNT + 1, 0.8, 1.6);
    momentum = new_floats("mom", COUNT + 1, -0.5, 0.5);
    density_flux = new_floats("rho_flux", COUNT, 0, 0);
    momentum_flux = new_floats("mom_flux", COUNT, 0, 0);
    for (int f = 0; f < COUNT; f++)
        face_type[f] = likely() ? FACE_FLUID : uniform(0, 2) < 1 ? FACE_WALL : FACE_FAR_FIELD;
}
CASE(flux, mesh, kernel(COUNT, face_type, density, momentum, 1.2f, 1.1f, density_flux, momentum_flux))

static const struct sphere ball = {0.0f, 0.0f, 5.0f, 1.0f};
static const float light[3] = {0.8f, 0.0f, -0.6f};
static float *ray_x, *ray_y, *ray_z, *range, *shade;
static void ray_bundle(void)
{
    ray_x = new_floats("dx", COUNT, 0, 0);
    ray_y = new_floats("dy", COUNT, 0, 0);
    ray_z = new_floats("dz", COUNT, 0, 0);
    range = new_floats("range", COUNT, 50, 100);
    shade = new_floats("shade", COUNT, 0, 1);
    for (int i = 0; i < COUNT; i++) {
        double sine = likely() ? uniform(0.21, 0.7) : uniform(0, 0.19); /* the ball's edge is at 0.2 */
        on_circle(sine, &ray_x[i], &ray_y[i]);
        ray_z[i] = (float)sqrt(1 - sine * sine);
    }
}
CASE(rays, ray_bundle, kernel(COUNT, ray_x, ray_y, ray_z, &ball, light, range, shade))
