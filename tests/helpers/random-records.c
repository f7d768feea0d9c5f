// random-records SEED PIECES ROWS LEVEL: writes a random run that uses every chunk and column.
#include <stdio.h>
#include <unistd.h>

#include "libtrace/stream/writer.h"
#include "tests/support/random_run.h"

int main(int argc, char **argv)
{
    uint64_t numbers[4];
    bool is_usable = argc == 1 + PMU_COUNT_OF(numbers);
    for (int i = 1; is_usable && i < argc; i++)
        is_usable = pmu_parse_u64(pmu_span_of(argv[i]), &numbers[i - 1]);
    if (!is_usable) {
        fputs("usage: random-records SEED PIECES ROWS LEVEL\n", stderr);
        return 2;
    }
    PMU_AUTO(pmu_output_deinit) struct pmu_output output = {.fd = STDOUT_FILENO, .name = "output"};
    struct pmu_writer_options options = {.level = (int)numbers[3], .is_immediate = true};
    PMU_AUTO_SINK *writer = pmu_writer_create(&options, &output);
    struct pmu_error *error = send_random_run(numbers[0], numbers[1], numbers[2], writer);
    if (error)
        fprintf(stderr, "%s\n", error->message);
    int status = error != NULL;
    pmu_error_destroy(error);
    return status;
}
