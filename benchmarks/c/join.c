/* The dict is a plain array here, as a C programmer who knew the keys would have it. */
#include <stdint.h>
#include <stdlib.h>

void job(int64_t orders, int64_t customers, int64_t *revenue) {
    int8_t *region_of = calloc(1000003, 1);
    for (int64_t c = 0; c < customers; c++) region_of[c * 7919 % 1000003] = c % 64 + 1;
    for (int64_t order = 0, state = 1; order < orders; order++) {
        state = state * 48271 % 2147483647;
        int region = region_of[state % 1000003];
        if (region) revenue[region - 1] += state % 500;
    }
    free(region_of);
}
