/* One time step of a chain of masses, each pulled toward the next one. */

void step(float *position, float *velocity, int n, float dt, float stiffness)
{
    /* The second statement needs the new position[i] and the old position[i + 1]: a dependence cycle. */
    for (int i = 0; i < n - 1; i++) {
        position[i] += dt * velocity[i];
        velocity[i] += dt * stiffness * (position[i + 1] - position[i]);
    }
}
