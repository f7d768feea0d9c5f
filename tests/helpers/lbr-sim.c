// Simulates last branch records, with known answers. The control flow is a real program's; the
// cycles and the mispredictions are made up.
#include <err.h>

#include "libtrace/base/list.h"
#include "libtrace/model/fields.h"
#include "tests/support/lbr_ring.h"
#include "tests/support/lbr_walk.h"
#include "tests/support/random.h"
#include "tests/support/stepper.h"

static const char usage[] =
    "usage: lbr-sim [OPTION]... PROGRAM [ARGUMENT]...  single-step the program\n"
    "       lbr-sim [OPTION]... --walk BRANCHES ELF    walk its code at random, quickly\n"
    "  --data FILE, --text FILE   write perf.data; write the text of perf script\n"
    "  --bare                     leave the mappings and sample addresses out of the text\n"
    "  --depth N                  entries in the ring (32)\n"
    "  --period N                 sample about every N taken branches; without it, each range\n"
    "                             is sampled exactly once\n"
    "  --seed N\n"
    "  --filter any_call|cond|stack\n"
    "  --quirks NAME,...          see tests/support/lbr_ring.h\n"
    "  --origins N                where walks start (8000); more give more distinct edges\n"
    "A range costs a cycle for each instruction, except:\n"
    "  --load FUNCTION=CYCLES:PERCENT,...   the cost of a range that loads in the function\n"
    "  --spread PERCENT           by which those costs vary\n"
    "  --mispredict FUNCTION=PERCENT        of its conditional and indirect branches\n"
    "  --penalty CYCLES           added to the range after a misprediction (15)";

enum {
    MOST_LEVELS = 4
};

// What is planted in one function.
struct plant {
    struct program_function function;
    uint64_t mispredict_percent;
    struct {
        uint64_t cycles, percent;
    } levels[MOST_LEVELS];
};

struct simulation {
    struct lbr_recording recording;
    struct lbr_ring ring;
    struct lbr_walk walk;
    struct pmu_list loads, mispredicts;
    uint64_t penalty, spread;
    PMU_VEC(struct plant) plants;

    // The range at hand.
    uint64_t insns, extra_cycles;
    const struct plant *load;
    uint64_t last_address;
};

static uint64_t number(struct pmu_span text)
{
    uint64_t value = 0;
    if (!pmu_parse_u64(text, &value))
        errx(2, "'%.*s' is not a number", PMU_SPAN_ARGS(text));
    return value;
}

static struct plant *add_plant(struct simulation *simulation, const struct program_file *file,
                               uint64_t bias, const char *option, struct pmu_span *value)
{
    struct pmu_span name;
    pmu_span_cut(pmu_span_of(option), '=', &name, value);
    struct plant plant = {program_function(file, name)};
    plant.function.address += bias;
    pmu_vec_push(&simulation->plants, plant);
    return &simulation->plants.at[simulation->plants.count - 1];
}

static void add_plants(struct simulation *simulation, const struct program_file *file,
                       uint64_t bias)
{
    struct pmu_span rest, level, cycles, percent;
    pmu_each (option, &simulation->mispredicts) {
        struct plant *plant = add_plant(simulation, file, bias, *option, &rest);
        plant->mispredict_percent = number(rest);
    }
    pmu_each (option, &simulation->loads) {
        struct plant *plant = add_plant(simulation, file, bias, *option, &rest);
        for (size_t i = 0; i < MOST_LEVELS && rest.size; i++) {
            pmu_span_cut(rest, ',', &level, &rest);
            pmu_span_cut(level, ':', &cycles, &percent);
            plant->levels[i].cycles = number(cycles);
            plant->levels[i].percent = number(percent);
        }
    }
}

static uint64_t cost_of_load(struct simulation *simulation)
{
    uint64_t *seed = &simulation->ring.seed, draw = random_below(seed, 100);
    size_t level = 0;
    while (level + 1 < MOST_LEVELS && draw >= simulation->load->levels[level].percent)
        draw -= simulation->load->levels[level++].percent;
    double bell = random_fraction(seed) + random_fraction(seed) - 1;
    double cycles = (double)simulation->load->levels[level].cycles;
    return (uint64_t)(cycles * (1 + bell * (double)simulation->spread / 100) + 0.5);
}

static bool passes_filter(uint64_t filter, const struct pmu_insn *insn)
{
    if (filter & PERF_SAMPLE_BRANCH_ANY)
        return true;
    return filter & PERF_SAMPLE_BRANCH_COND ? insn->is_conditional : insn->kind == PMU_INSN_CALL;
}

static void simulate_step(struct simulation *simulation, const struct step *step)
{
    const struct pmu_insn *insn = &step->insn;
    uint64_t mispredict_percent = 0, before = simulation->last_address;
    pmu_each (plant, &simulation->plants) {
        if (insn->address - plant->function.address >= plant->function.size)
            continue;
        if (plant->levels[0].percent && insn->kind == PMU_INSN_OTHER && insn->reads_memory)
            simulation->load = plant;
        if (insn->is_conditional || insn->is_indirect)
            mispredict_percent += plant->mispredict_percent;
    }
    simulation->insns++;
    simulation->last_address = pmu_insn_is_branch(insn) ? 0 : insn->address;
    if (!pmu_insn_is_branch(insn))
        lbr_ring_pass(&simulation->ring, insn->address);
    if (!step->is_taken || !passes_filter(simulation->recording.filter, insn))
        return;

    uint64_t cycles = simulation->load ? cost_of_load(simulation) : simulation->insns;
    cycles = PMU_MIN(cycles + simulation->extra_cycles, (uint64_t)PMU_BRANCH_CYCLES_SATURATED);
    bool is_mispredicted = random_below(&simulation->ring.seed, 100) < mispredict_percent;
    lbr_ring_log(
        &simulation->ring,
        (struct perf_branch){insn->address, step->next,
                             is_mispredicted ? PMU_BRANCH_MISPREDICTED : PMU_BRANCH_PREDICTED,
                             (uint16_t)cycles},
        insn->is_conditional ? before : 0);
    simulation->insns = 0;
    simulation->load = NULL;
    simulation->extra_cycles = is_mispredicted ? simulation->penalty : 0;
}

static int step_through(struct simulation *simulation, const struct program_file *file,
                        char *const *command)
{
    PMU_AUTO(stepper_deinit) struct stepper stepper = {0};
    stepper_start(&stepper, command);
    pmu_each (mapping, &stepper.mappings) {
        bool is_program = strcmp(mapping->path, file->path) == 0;
        lbr_recording_map(&simulation->recording, mapping->start, mapping->size, mapping->offset,
                          mapping->path, is_program ? file->build_id : NULL);
        if (is_program)
            add_plants(simulation, file,
                       mapping->start - mapping->offset + file->code_offset - file->code_address);
    }
    for (struct step step; stepper_step(&stepper, &step);)
        simulate_step(simulation, &step);
    lbr_ring_flush(&simulation->ring);
    return stepper.exit_status;
}

static uint64_t filter_named(const char *name)
{
    if (strcmp(name, "any_call") == 0)
        return PERF_SAMPLE_BRANCH_ANY_CALL;
    if (strcmp(name, "cond") == 0)
        return PERF_SAMPLE_BRANCH_COND;
    if (strcmp(name, "stack") != 0)
        errx(2, "no filter is named %s", name);
    return PERF_SAMPLE_BRANCH_CALL_STACK;
}

static void set_option(struct simulation *simulation, const char *name, const char *value)
{
    const struct {
        const char *name;
        uint64_t *target;
    } numbers[] = {
        {"depth", &simulation->walk.depth},        {"origins", &simulation->walk.origins},
        {"period", &simulation->recording.period}, {"seed", &simulation->walk.seed},
        {"walk", &simulation->walk.branches},      {"spread", &simulation->spread},
        {"penalty", &simulation->penalty},
    };
    for (size_t i = 0; i < PMU_COUNT_OF(numbers); i++) {
        if (strcmp(name, numbers[i].name) == 0) {
            *numbers[i].target = number(pmu_span_of(value));
            return;
        }
    }
    if (strcmp(name, "data") == 0) {
        simulation->recording.data_path = value;
    } else if (strcmp(name, "text") == 0) {
        simulation->recording.text_path = value;
    } else if (strcmp(name, "filter") == 0) {
        simulation->recording.filter = PERF_SAMPLE_BRANCH_USER | filter_named(value);
    } else if (strcmp(name, "load") == 0) {
        pmu_list_add(&simulation->loads, pmu_span_of(value));
    } else if (strcmp(name, "mispredict") == 0) {
        pmu_list_add(&simulation->mispredicts, pmu_span_of(value));
    } else if (strcmp(name, "quirks") == 0) {
        PMU_AUTO(pmu_list_deinit) struct pmu_list quirks = {0};
        pmu_list_add_split(&quirks, pmu_span_of(value));
        pmu_each (quirk, &quirks)
            simulation->ring.quirks |= lbr_quirk_named(*quirk);
    } else {
        errx(2, "%s", usage);
    }
}

// Returns the words after the options.
static char **read_options(struct simulation *simulation, char **word)
{
    for (; *word && strncmp(*word, "--", 2) == 0; word++) {
        const char *name = *word + 2;
        if (strcmp(name, "bare") == 0)
            simulation->recording.is_bare = true;
        else if (word[1])
            set_option(simulation, name, *++word);
        else
            errx(2, "%s", usage);
    }
    const struct lbr_walk *walk = &simulation->walk;
    if (!*word || walk->depth < 2 || walk->depth > LBR_MAX_DEPTH || !walk->origins)
        errx(2, "%s", usage);
    return word;
}

int main(int argc, char **argv)
{
    (void)argc;
    struct simulation simulation = {
        .recording = {.filter = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_ANY},
        .walk = {.depth = 32, .origins = 8000},
        .penalty = 15,
    };
    char **command = read_options(&simulation, argv + 1);
    simulation.ring.recording = &simulation.recording;
    simulation.ring.depth = simulation.walk.depth;
    simulation.ring.seed = simulation.walk.seed;
    simulation.ring.is_dithered = simulation.recording.period;
    if (!simulation.recording.period)
        simulation.recording.period = simulation.ring.depth - 1;

    PMU_AUTO(program_file_close) struct program_file file = {0};
    program_file_open(&file, command[0]);
    lbr_recording_begin(&simulation.recording, command[0]);
    int status = 0;
    if (simulation.walk.branches)
        lbr_walk(simulation.walk, &file, &simulation.recording);
    else
        status = step_through(&simulation, &file, command);
    lbr_recording_end(&simulation.recording);
    pmu_list_deinit(&simulation.loads);
    pmu_list_deinit(&simulation.mispredicts);
    pmu_vec_deinit(&simulation.plants);
    return status;
}
