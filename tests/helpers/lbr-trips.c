// Writes branch stacks of loops whose trip counts are planted, and prints the truth about each.
//
// Each loop is a program of its own, at its own addresses: a caller runs the loop's function, and
// then other code. Its branches are laid out in full, and sampled at random places.
#include <err.h>
#include <inttypes.h>

#include "libtrace/base/search.h"
#include "libtrace/model/fields.h"
#include "tests/support/lbr_recording.h"
#include "tests/support/random.h"

static const char usage[] = "usage: lbr-trips PERF_DATA branches|cycles STACKS SEED TRIPS...";

enum {
    DEPTH = 32,
    LEAST_BRANCHES = 4000,
    LEAST_TRIPS = 20, // and a multiple of it, so that the program can be taken to repeat
    SPACING = 0x100000,
    // The offsets of a program's functions. That of the loop is 0.
    CALLER = 0x10000,
    CALLEE = 0x20000,
    OTHER = 0x30000,
    OTHER_BRANCHES = 12,
    ITERATION_CYCLES = 8,
};

// Each of these has every combination with the others.
enum {
    PLAIN,
    ROTATED,
    CALLING,
    SHAPES
};
enum {
    FIXED,
    GEOMETRIC,
    BURSTS,
    SPREADS
};
static const uint16_t other_cycles[] = {1, ITERATION_CYCLES, 10 * ITERATION_CYCLES};

struct program {
    uint64_t base, seed;
    unsigned shape, spread;
    uint16_t other_cycles;
    PMU_VEC(struct perf_branch) branches;
    pmu_u64_vec ends; // the cycles up to each
};

static void add(struct program *program, uint64_t from, uint64_t to, uint16_t cycles)
{
    uint64_t before = program->ends.count ? program->ends.at[program->ends.count - 1] : 0;
    pmu_vec_push(&program->branches, (struct perf_branch){program->base + from, program->base + to,
                                                          PMU_BRANCH_PREDICTED, cycles});
    pmu_vec_push(&program->ends, before + cycles);
}

static void add_trip(struct program *program, uint64_t iterations)
{
    add(program, CALLER, 0, 2);
    if (program->shape == ROTATED)
        add(program, 0x08, 0x28, 2);
    for (uint64_t i = 1; i <= iterations; i++) {
        if (program->shape == CALLING) {
            add(program, 0x18, CALLEE, 1);
            add(program, CALLEE + 8, 0x1d, 4 * ITERATION_CYCLES);
        }
        if (i < iterations)
            add(program, 0x60, 0x10, ITERATION_CYCLES);
    }
    add(program, 0x70, CALLER + 5, ITERATION_CYCLES);
    add(program, CALLER + 8, OTHER, 1);
    for (uint64_t at = OTHER; at < OTHER + 16 * OTHER_BRANCHES; at += 16)
        add(program, at + 8, at + 16, program->other_cycles);
    add(program, OTHER + 16 * OTHER_BRANCHES + 8, CALLER + 13, 1);
    add(program, CALLER + 16, CALLER, 1);
}

// In bursts, the last of many trips of two iterations makes up the mean.
static uint64_t draw_trip(struct program *program, uint64_t mean, uint64_t number)
{
    if (program->spread == BURSTS)
        return number % LEAST_TRIPS ? 2 : 2 + LEAST_TRIPS * (mean - 2);
    uint64_t iterations = 1;
    while (program->spread == GEOMETRIC ? random_below(&program->seed, mean) : iterations < mean)
        iterations++;
    return iterations;
}

// The branch that is newest at a random moment.
static size_t draw_by_cycles(struct program *program)
{
    size_t count = program->ends.count;
    uint64_t moment = random_below(&program->seed, program->ends.at[count - 1]);
    return PMU_FIRST_WHERE(i, count, program->ends.at[i] > moment) + count - 1;
}

static void sample(struct program *program, struct lbr_recording *recording)
{
    size_t count = program->branches.count;
    size_t newest =
        recording->is_by_cycles ? draw_by_cycles(program) : random_below(&program->seed, count);
    struct perf_branch stack[DEPTH];
    for (size_t i = 0; i < DEPTH; i++)
        stack[i] = program->branches.at[(newest + count - i) % count];
    lbr_recording_add(recording, stack, DEPTH);
}

// Returns the mean that came out.
static double lay_out(struct program *program, uint64_t mean)
{
    uint64_t trips = 0, iterations = 0;
    program->branches.count = program->ends.count = 0;
    while (trips % LEAST_TRIPS || program->branches.count < LEAST_BRANCHES) {
        uint64_t drawn = draw_trip(program, mean, trips++);
        add_trip(program, drawn);
        iterations += drawn;
    }
    return (double)iterations / (double)trips;
}

static uint64_t number(const char *text)
{
    uint64_t value = 0;
    if (!pmu_parse_u64(pmu_span_of(text), &value))
        errx(2, "%s", usage);
    return value;
}

int main(int argc, char **argv)
{
    if (argc < 6)
        errx(2, "%s", usage);
    struct lbr_recording recording = {
        argv[1], .filter = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_ANY, .period = 1000,
        .is_by_cycles = strcmp(argv[2], "cycles") == 0};
    lbr_recording_begin(&recording, "trips");
    struct program program = {.seed = number(argv[4])};
    for (char **mean = argv + 5; *mean; mean++) {
        for (unsigned i = 0; i < PMU_COUNT_OF(other_cycles) * SHAPES * SPREADS; i++) {
            program.base += SPACING;
            program.shape = i % SHAPES;
            program.spread = i / SHAPES % SPREADS;
            program.other_cycles = other_cycles[i / SHAPES / SPREADS];
            // The back edge, the mean asked for, the true one, and the case.
            printf("0x%" PRIx64 "\t%s\t%f\t%u/%u/%u\n", program.base + 0x60, *mean,
                   lay_out(&program, number(*mean)), program.shape, program.spread,
                   program.other_cycles);
            for (uint64_t stacks = number(argv[3]); stacks--;)
                sample(&program, &recording);
        }
    }
    lbr_recording_end(&recording);
    pmu_vec_deinit(&program.branches);
    pmu_vec_deinit(&program.ends);
    return 0;
}
