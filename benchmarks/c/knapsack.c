#include <stdint.h>

void job(const int64_t *weights, const int64_t *values, int64_t count, int64_t *best, int64_t capacity) {
    for (int64_t item = 0; item < count; item++) {
        int64_t weight = weights[item], value = values[item];
        for (int64_t room = capacity; room >= weight; room--) {
            int64_t taken = best[room - weight] + value;
            if (taken > best[room]) best[room] = taken;
        }
    }
}
