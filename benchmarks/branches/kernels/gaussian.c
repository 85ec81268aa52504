/* Forward elimination without pivoting. The inner loop has a fixed length, as in a port from a GPU kernel, and a
 * test on the counter keeps it inside the row. */
void gaussian(float *a, float *b, int n)
{
    int i, j, t;

    for (t = 0; t < n - 1; t++) {
        const float *top = &a[t * n];
        for (i = t + 1; i < n; i++) {
            float *row = &a[i * n];
            float ratio = row[t] / top[t];
            for (j = 0; j < n; j++) {
                if (j < n - t)
                    row[t + j] -= ratio * top[t + j];
            }
            b[i] -= ratio * b[t];
        }
    }
}
