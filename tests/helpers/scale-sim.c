// Simulates recordings that are large in one way, as perf.data in pipe mode, in constant memory.
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/utsname.h>

#include "libtrace/model/fields.h"
#include "tests/support/perf_writer.h"
#include "tests/support/program_file.h"
#include "tests/support/random.h"

static const char usage[] =
    "usage: scale-sim SHAPE N PROGRAM >perf.data\n"
    "PROGRAM has the functions f0 to f19999, evenly spaced, each a lone return.\n"
    "What reports must say is written, with tabs, to files in the current folder.\n"
    "  SHAPE      N counts                     planted.samples      planted.branches\n"
    "  processes  processes                    comm, dso, samples\n"
    "  mappings   files that one process maps  dso, samples\n"
    "  chains     distinct call chains         stack, samples\n"
    "  flat       samples                      sym, samples\n"
    "  branches   samples of 16 branches       sym, samples         source sym, branches\n"
    "  runs       files, 1.data to N.data      sym, samples         source sym, branches";

enum {
    FUNCTIONS = 20000,
    PID = 10,
    PAGE = 0x1000,
    LIBRARIES = 4,
    CHAIN_DEPTH = 16,
    STACK_DEPTH = 16,
    SAMPLES_IN_A_RUN = 10,
    PERIOD = 1000,
    BYTES_IN_A_ROUND = 60 * 1024,
};

struct simulation {
    struct program_file program;
    uint64_t first_function, function_spacing;
    uint64_t seed;
    FILE *planted;
    uint64_t samples[FUNCTIONS], branches[FUNCTIONS]; // by function

    // The recording being written.
    FILE *file;
    struct perf_writer writer;
    uint64_t time;
    uint64_t base; // where the program is loaded
};

static FILE *create(const char *path)
{
    FILE *file = fopen(path, "we");
    if (!file)
        err(1, "%s", path);
    return file;
}

static void finish(FILE *file)
{
    if (ferror(file) || fclose(file) != 0)
        err(1, "cannot write");
}

static struct perf_origin next_origin(struct simulation *sim, uint32_t pid)
{
    sim->time += 1000 + random_below(&sim->seed, 100);
    return (struct perf_origin){pid, pid, 0, sim->time};
}

static void flush_round(struct simulation *sim)
{
    perf_add_round(&sim->writer);
    fwrite(sim->writer.data.at, 1, sim->writer.data.count, sim->file);
    sim->writer.data.count = 0;
}

static void begin_recording(struct simulation *sim, FILE *file, uint64_t parts)
{
    struct utsname host;
    uname(&host);
    sim->file = file;
    sim->writer = (struct perf_writer){.is_pipe = true, .arch = host.machine};
    perf_add_event(
        &sim->writer, "cycles",
        (struct perf_event_attr){
            .sample_period = PERIOD,
            .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | parts,
            .branch_sample_type = parts & PERF_SAMPLE_BRANCH_STACK ? PERF_SAMPLE_BRANCH_ANY : 0,
        });
    // A pipe's header says nothing of the records, so more can follow a finished, empty one.
    PMU_AUTO_BUFFER header = {0};
    perf_finish(&sim->writer, &header);
    fwrite(header.at, 1, header.count, file);

    const struct program_file *program = &sim->program;
    sim->base = (1 + random_below(&sim->seed, 1000)) << 24;
    perf_add_comm(&sim->writer, next_origin(sim, PID), "simulated", true);
    perf_add_mapping(&sim->writer, &(struct perf_mapping){next_origin(sim, PID),
                                                          sim->base + program->code_address,
                                                          program->code_size, program->code_offset,
                                                          program->path, program->build_id});
}

static void end_recording(struct simulation *sim)
{
    flush_round(sim);
    pmu_buffer_deinit(&sim->writer.data);
    finish(sim->file);
}

static void add_sample(struct simulation *sim, uint32_t pid, struct perf_sample *sample)
{
    sample->origin = next_origin(sim, pid);
    perf_add_sample(&sim->writer, sample);
    if (sim->writer.data.count >= BYTES_IN_A_ROUND)
        flush_round(sim);
}

static void hit(struct simulation *sim, uint32_t pid, uint64_t ip)
{
    add_sample(sim, pid, &(struct perf_sample){.ip = ip});
}

static void map_library(struct simulation *sim, uint32_t pid, uint64_t start, uint64_t number)
{
    PMU_AUTO_FREE char *path = pmu_format("/simulated/lib%" PRIu64 ".so", number);
    perf_add_mapping(&sim->writer,
                     &(struct perf_mapping){next_origin(sim, pid), start, PAGE, 0, path});
}

static uint64_t address_of(const struct simulation *sim, uint64_t function)
{
    return sim->base + sim->first_function + function * sim->function_spacing;
}

// Low numbers are the hotter.
static uint64_t pick_function(struct simulation *sim)
{
    double fraction = random_fraction(&sim->seed);
    return (uint64_t)(fraction * fraction * FUNCTIONS);
}

// Each runs its parent's code, and then libraries at addresses of its own under a name of its own.
static void processes(struct simulation *sim, uint64_t count)
{
    begin_recording(sim, stdout, 0);
    for (uint32_t pid = PID + 1; pid <= PID + count; pid++) {
        perf_add_fork(&sim->writer, next_origin(sim, pid), PID, PID);
        hit(sim, pid, address_of(sim, pick_function(sim)));
        PMU_AUTO_FREE char *comm = pmu_format("p%" PRIu32, pid);
        perf_add_comm(&sim->writer, next_origin(sim, pid), comm, true);
        for (uint64_t library = 0; library < LIBRARIES; library++) {
            uint64_t start = ((uint64_t)pid + library) * PAGE;
            map_library(sim, pid, start, library);
            hit(sim, pid, start + random_below(&sim->seed, PAGE));
            fprintf(sim->planted, "%s\tlib%" PRIu64 ".so\t1\n", comm, library);
        }
    }
    fprintf(sim->planted, "simulated\t%s\t%" PRIu64 "\n",
            pmu_base_name(pmu_span_of(sim->program.path)).at, count);
    end_recording(sim);
}

// Multiplying by an odd number shuffles the pages.
static uint64_t start_of_library(uint64_t library)
{
    return ((uint64_t)1 << 44) + (uint64_t)(uint32_t)(library * 2654435761U) * PAGE;
}

// Each is sampled as it is mapped, and again when all are.
static void mappings(struct simulation *sim, uint64_t count)
{
    begin_recording(sim, stdout, 0);
    for (uint64_t library = 0; library < count; library++) {
        map_library(sim, PID, start_of_library(library), library);
        hit(sim, PID, start_of_library(library));
    }
    for (uint64_t library = 0; library < count; library++) {
        for (uint64_t i = 0; i < library % 3; i++)
            hit(sim, PID, start_of_library(library) + i);
        fprintf(sim->planted, "lib%" PRIu64 ".so\t%" PRIu64 "\n", library, 1 + library % 3);
    }
    end_recording(sim);
}

// Each level has ten functions, and the digits of a chain's number choose among them.
static void chains(struct simulation *sim, uint64_t count)
{
    begin_recording(sim, stdout, PERF_SAMPLE_CALLCHAIN);
    for (uint64_t number = 0; number < count; number++) {
        uint64_t chain[1 + CHAIN_DEPTH] = {PERF_CONTEXT_USER}, functions[CHAIN_DEPTH];
        for (uint64_t level = 0, rest = number; level < CHAIN_DEPTH; level++, rest /= 10) {
            functions[level] = 10 * level + rest % 10;
            // A return address is past its call.
            chain[1 + level] = address_of(sim, functions[level]) + (level > 0);
        }
        add_sample(sim, PID,
                   &(struct perf_sample){.ip = chain[1], .chain = {chain, PMU_COUNT_OF(chain)}});
        fputs("[truncated];", sim->planted); // none of these functions starts a thread
        for (size_t level = CHAIN_DEPTH; level--;)
            fprintf(sim->planted, "f%" PRIu64 "%s", functions[level], level ? ";" : "\t1\n");
    }
    end_recording(sim);
}

static void flat(struct simulation *sim, uint64_t count)
{
    begin_recording(sim, stdout, 0);
    for (uint64_t i = 0; i < count; i++) {
        uint64_t function = pick_function(sim);
        sim->samples[function]++;
        hit(sim, PID, address_of(sim, function));
    }
    end_recording(sim);
}

// A function is reached from either of the next two, and takes 1 to 4 cycles.
static void record_branches(struct simulation *sim, FILE *file, uint64_t count)
{
    begin_recording(sim, file, PERF_SAMPLE_BRANCH_STACK);
    for (uint64_t i = 0; i < count; i++) {
        struct perf_branch stack[STACK_DEPTH];
        uint64_t to = pick_function(sim);
        sim->samples[to]++;
        for (size_t age = 0; age < STACK_DEPTH; age++) {
            uint64_t choice = random_next(&sim->seed), from = (to + 1 + choice % 2) % FUNCTIONS;
            sim->branches[from]++;
            stack[age] = (struct perf_branch){address_of(sim, from), address_of(sim, to),
                                              PMU_BRANCH_PREDICTED, (uint16_t)(1 + choice / 2 % 4)};
            to = from;
        }
        add_sample(sim, PID,
                   &(struct perf_sample){
                       .ip = stack[0].to, .branches = stack, .branch_count = STACK_DEPTH});
    }
    end_recording(sim);
}

static void branches(struct simulation *sim, uint64_t count)
{
    record_branches(sim, stdout, count);
}

static void runs(struct simulation *sim, uint64_t count)
{
    for (uint64_t run = 1; run <= count; run++) {
        PMU_AUTO_FREE char *path = pmu_format("%" PRIu64 ".data", run);
        record_branches(sim, create(path), SAMPLES_IN_A_RUN);
    }
}

static void plant_by_function(FILE *file, const uint64_t counts[FUNCTIONS])
{
    for (size_t function = 0; function < FUNCTIONS; function++)
        if (counts[function])
            fprintf(file, "f%zu\t%" PRIu64 "\n", function, counts[function]);
    finish(file);
}

static const struct shape {
    const char *name;
    void (*simulate)(struct simulation *, uint64_t count);
} shapes[] = {
    {"processes", processes}, {"mappings", mappings}, {"chains", chains},
    {"flat", flat},           {"branches", branches}, {"runs", runs},
};

static const struct shape *find_shape(const char *name)
{
    for (size_t i = 0; i < PMU_COUNT_OF(shapes); i++)
        if (strcmp(name, shapes[i].name) == 0)
            return &shapes[i];
    return NULL;
}

int main(int argc, char **argv)
{
    uint64_t count = 0;
    const struct shape *shape = argc == 4 ? find_shape(argv[1]) : NULL;
    if (!shape || !pmu_parse_u64(pmu_span_of(argv[2]), &count))
        errx(2, "%s", usage);
    static struct simulation sim;
    program_file_open(&sim.program, argv[3]);
    sim.first_function = program_function(&sim.program, pmu_span_of("f0")).address;
    sim.function_spacing =
        program_function(&sim.program, pmu_span_of("f1")).address - sim.first_function;
    sim.planted = create("planted.samples");
    shape->simulate(&sim, count);
    plant_by_function(sim.planted, sim.samples);
    plant_by_function(create("planted.branches"), sim.branches);
    program_file_close(&sim.program);
    return 0;
}
