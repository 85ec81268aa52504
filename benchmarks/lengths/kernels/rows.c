/* Nests whose inner loops have the length under test. */
#include <math.h>
#include <stddef.h>
#include <stdint.h>

void add_bias(float *out, const float *in, const float *bias, int rows, int n)
{
    for (int r = 0; r < rows; r++)
        for (int c = 0; c < n; c++) out[r * n + c] = in[r * n + c] + bias[c];
}

void column_sums(float *out, const float *in, int rows, int n)
{
    for (int c = 0; c < n; c++) {
        float sum = 0;
        for (int r = 0; r < rows; r++) sum += in[r * n + c];
        out[c] = sum;
    }
}

void row_dots(double *out, const double *matrix, const double *x, int rows, int n)
{
    for (int r = 0; r < rows; r++) {
        double sum = 0;
        for (int c = 0; c < n; c++) sum += matrix[r * n + c] * x[c];
        out[r] = sum;
    }
}

void fir(float *out, const float *in, const float *taps, int count, int n)
{
    for (int i = 0; i < n; i++) {
        float sum = 0;
        for (int k = 0; k < count; k++) sum += taps[k] * in[i + k];
        out[i] = sum;
    }
}

void blit(uint8_t *out, const uint8_t *in, int pitch, int rows, int n)
{
    for (int y = 0; y < rows; y++, out += pitch, in += pitch)
        for (int x = 0; x < n; x++) out[x] = (uint8_t)(in[x] * 3 >> 2);
}
