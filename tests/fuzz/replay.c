// Runs a fuzz target on the files named, without libFuzzer.
#include <stdio.h>

#include "libtrace/base/input.h"
#include "libtrace/base/memory.h"
#include "tests/fuzz/fuzz.h"

static struct pmu_error *replay(const char *path)
{
    PMU_AUTO(pmu_input_destroy_at) struct pmu_input *input = NULL;
    struct pmu_span bytes;
    PMU_TRY(pmu_input_open(path, &input));
    PMU_TRY(pmu_input_peek(input, SIZE_MAX, &bytes));
    LLVMFuzzerTestOneInput((const uint8_t *)bytes.at, bytes.size);
    return NULL;
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        struct pmu_error *error = replay(argv[i]);
        if (error) {
            fprintf(stderr, "%s: %s\n", argv[i], error->message);
            pmu_error_destroy(error);
            return 1;
        }
    }
    printf("%d\n", argc - 1);
    return 0;
}
