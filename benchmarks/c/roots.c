#include <stdint.h>

double job(int64_t count) {
    double total = 0.0;
    for (int64_t i = 1; i <= count; i++) {
        double guess = i;
        for (int step = 0; step < 64; step++) {
            double better = 0.5 * (guess + i / guess);
            if (better >= guess) break;
            guess = better;
        }
        total += guess;
    }
    return total;
}
