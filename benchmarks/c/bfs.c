/* The set is a plain array here, and the queue is not turned into a list. */
#include <stdint.h>
#include <stdlib.h>

int64_t job(const int64_t *starts, const int64_t *targets, int64_t nodes, int64_t *queue) {
    char *seen = calloc(nodes, 1);
    int64_t length = seen[0] = 1;
    for (int64_t head = 0; head < length; head++)
        for (int64_t edge = starts[queue[head]]; edge < starts[queue[head] + 1]; edge++)
            if (!seen[targets[edge]]) seen[queue[length++] = targets[edge]] = 1;
    free(seen);
    return length;
}
