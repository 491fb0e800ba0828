#include <stdint.h>

void job(const double *a, const double *b, double *c, int64_t size) {
    for (int64_t i = 0; i < size; i++)
        for (int64_t j = 0; j < size; j++) {
            double cell = 0.0;
            for (int64_t k = 0; k < size; k++) cell += a[i * size + k] * b[k * size + j];
            c[i * size + j] = cell;
        }
}
