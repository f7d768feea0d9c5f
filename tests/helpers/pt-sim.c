// pt-sim PROGRAM VARIANT...: single-steps a program, and writes the perf.data that Intel PT would
// have given to VARIANT.data. Each instruction takes one cycle and one nanosecond, and has a line
// in VARIANT.steps: "SEGMENT TID CPU TIME ADDRESS TARGET". The segment is how many PSBs came before
// it, and the target "-" unless it branched. A variant is a name that holds any of these words:
//   cycles      with cycle counts
//   migrate     with interrupts, which move the work between two CPUs
//   threads     with interrupts, which hand it from one thread to another
//   kernel      with interrupts, and the kernel traced too
//   guest       in each of those, a guest runs at the address where the program was
//   deferred    targets come after the outcomes of later branches
//   midway      each PSB comes between two branches, not right after one
//   untimed     one buffer for the thread, and no clock
//   clockless   a buffer for each CPU, and no clock
//   snapshots   in pieces that overlap
//   garble, stray, misdate, lose, overflow    that befalls segment 3
//   sampled     with an ordinary event too, which samples every 1000th instruction
//   pipe        in perf's pipe format
//   repeat      the whole trace 500 times over, and untimed
#include <err.h>
#include <inttypes.h>
#include <stdio.h>

#include "libtrace/symbols/elf_file.h"
#include "tests/support/perf_writer.h"
#include "tests/support/pt_encoder.h"
#include "tests/support/stepper.h"

enum {
    PID = 4100,
    PMU_TYPE = 8,
    START_TIME = 1000 * 1000 * 1000,
    PAUSE = 500, // nanoseconds in the kernel
    PSB_BYTES = 512,
    PIECE_BYTES = 1001,
    OVERLAP_BYTES = 300,
    INTERRUPT_STEPS = 1777,
    SAMPLE_STEPS = 1000,
    STRAY_TARGET = 0x12340,
    DAMAGED_SEGMENT = 3,
    REPEATS = 500,
    CONFIG_CYCLES = 0x2,
    CONFIG_TSC = 0x400,
    RECORD_TRACE_INFO = 70,
    RECORD_TIME_CONV = 79,
};

#define KERNEL_CODE 0xffffffff81000000U
#define KERNEL_ID "0123456789abcdef0123456789abcdef01234567"

typedef PMU_VEC(struct step) step_vec;

struct simulation {
    const char *variant;
    FILE *steps;
    struct perf_writer writer;
    struct pt_writer cpus[2];
    uint32_t cpu, tid;
    unsigned segment;
    size_t segment_start;
    bool is_damaged;
};

static bool has(const struct simulation *simulation, const char *word)
{
    return strstr(simulation->variant, word);
}

static bool is_per_cpu(const struct simulation *simulation)
{
    return !has(simulation, "untimed") && !has(simulation, "repeat");
}

static struct perf_origin now(const struct simulation *simulation)
{
    return (struct perf_origin){PID, simulation->tid, simulation->cpu,
                                simulation->cpus[simulation->cpu].clock};
}

static void describe(struct simulation *simulation, const struct stepper *stepper)
{
    struct perf_writer *writer = &simulation->writer;
    uint64_t timed = is_per_cpu(simulation) && !has(simulation, "clockless");
    *writer = (struct perf_writer){.is_pipe = has(simulation, "pipe"), .pmu_name = "intel_pt"};
    perf_add_event(
        writer, "intel_pt//u",
        (struct perf_event_attr){
            .type = PMU_TYPE,
            .config = timed * CONFIG_TSC | (has(simulation, "cycles") ? CONFIG_CYCLES : 0),
            .sample_period = 1,
            .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU |
                           PERF_SAMPLE_IDENTIFIER,
            .exclude_kernel = !has(simulation, "kernel"),
            .context_switch = 1});
    if (has(simulation, "sampled"))
        perf_add_event(writer, "instructions",
                       (struct perf_event_attr){.config = PERF_COUNT_HW_INSTRUCTIONS,
                                                .sample_period = SAMPLE_STEPS,
                                                .sample_type = writer->events[0].attr.sample_type});
    struct perf_origin early = {PID, PID, 0, START_TIME / 2};
    perf_add_words(writer, RECORD_TIME_CONV, early, PERF_WORDS(0, 1, 0));
    perf_add_words(writer, RECORD_TRACE_INFO, early,
                   PERF_WORDS(1, PMU_TYPE, 0, 1, 0, timed, CONFIG_TSC, 0x800, 2 * timed, 0, timed,
                              0x200, 0x3c000, 0, 0, CONFIG_CYCLES, 16, 0));
    perf_add_comm(writer, early, "traced", true);
    perf_add_fork(writer, (struct perf_origin){PID, PID + 1, 0, early.time + 1}, PID, PID);
    perf_add_mapping(
        writer,
        &(struct perf_mapping){
            {UINT32_MAX}, KERNEL_CODE, 1 << 20, KERNEL_CODE, "[kernel.kallsyms]_text", KERNEL_ID});
    pmu_each (mapping, &stepper->mappings) {
        perf_add_mapping(writer, &(struct perf_mapping){early, mapping->start, mapping->size,
                                                        mapping->offset, mapping->path});
        struct pmu_elf *elf = NULL;
        pmu_error_destroy(pmu_elf_open(NULL, mapping->path, false, &elf));
        if (elf) {
            perf_add_build_id(writer, mapping->path, elf->build_id);
            pmu_elf_destroy(elf);
        }
    }
}

static void start_segment(struct simulation *simulation, uint64_t ip)
{
    struct pt_writer *encoder = &simulation->cpus[simulation->cpu];
    pt_put_psb(encoder, ip);
    simulation->segment++;
    simulation->segment_start = encoder->bytes.count;
}

static void add_switch(struct simulation *simulation, uint16_t misc)
{
    struct perf_writer *writer = &simulation->writer;
    perf_end_record(writer, perf_begin_record(writer, PERF_RECORD_SWITCH, misc), now(simulation));
}

static void run_on(struct simulation *simulation, uint32_t cpu, uint64_t time, uint64_t ip)
{
    struct pt_writer *encoder = &simulation->cpus[simulation->cpu = cpu];
    encoder->clock = time;
    add_switch(simulation, 0);
    encoder->clock += PAUSE;
    start_segment(simulation, 0);
    pt_put_enable(encoder, ip);
}

static void pass_through_kernel(struct pt_writer *encoder, uint64_t back_to)
{
    for (int i = 0; i < 3; i++)
        pt_put_outcome(encoder, i % 2);
    encoder->clock += PAUSE;
    pt_put_far_target(encoder, back_to);
}

static void interrupt(struct simulation *simulation, uint64_t ip)
{
    struct pt_writer *encoder = &simulation->cpus[simulation->cpu];
    if (has(simulation, "kernel")) {
        pt_put_interrupt(encoder, ip, KERNEL_CODE);
        if (has(simulation, "guest")) {
            pt_put_guest_entry(encoder, ip);
            pt_put_outcome(encoder, true);
            pt_put_guest_exit(encoder, ip, KERNEL_CODE);
        }
        pass_through_kernel(encoder, ip);
        return;
    }
    pt_put_disable(encoder, ip);
    encoder->clock += PAUSE;
    add_switch(simulation, PERF_RECORD_MISC_SWITCH_OUT);
    if (has(simulation, "migrate"))
        simulation->cpu ^= 1;
    if (has(simulation, "threads") && !simulation->cpu)
        simulation->tid = simulation->tid == PID ? PID + 1 : PID;
    run_on(simulation, simulation->cpu, encoder->clock + PAUSE, ip);
}

static void damage(struct simulation *simulation, uint64_t ip)
{
    struct pt_writer *encoder = &simulation->cpus[simulation->cpu];
    simulation->is_damaged = true;
    if (has(simulation, "garble"))
        pmu_put(&encoder->bytes, "\x02\xff\x02\xff");
    if (has(simulation, "misdate"))
        pmu_put(&encoder->bytes, "\x19\x11\x22\x33\x44\x55\x66\x07");
    if (has(simulation, "overflow"))
        pt_put_overflow(encoder, ip);
    if (has(simulation, "lose")) {
        encoder->bytes.count -= PSB_BYTES / 4;
        encoder->outcomes = 0;
        perf_add_words(&simulation->writer, PERF_RECORD_AUX, now(simulation),
                       PERF_WORDS(0, encoder->bytes.count, PERF_AUX_FLAG_TRUNCATED));
        start_segment(simulation, ip);
    }
}

static void encode(struct pt_writer *encoder, const struct step *step, bool has_kernel)
{
    const struct pmu_insn *insn = &step->insn;
    encoder->clock++;
    if (insn->kind == PMU_INSN_CALL)
        pt_note_call(encoder, insn->address + insn->size);
    if (insn->kind == PMU_INSN_SYSCALL && has_kernel) {
        pt_put_far_target(encoder, KERNEL_CODE);
        pass_through_kernel(encoder, step->next);
    } else if (insn->kind == PMU_INSN_SYSCALL) {
        pt_put_disable(encoder, 0);
        encoder->clock += PAUSE;
        pt_put_enable(encoder, step->next);
    } else if (insn->kind == PMU_INSN_RETURN) {
        pt_put_return(encoder, step->next);
    } else if (insn->is_conditional) {
        pt_put_outcome(encoder, step->is_taken);
    } else if (pmu_insn_is_branch(insn) && insn->is_indirect) {
        pt_put_target(encoder, step->next);
    }
}

static void print_step(const struct simulation *simulation, const struct step *step)
{
    struct perf_origin origin = now(simulation);
    fprintf(simulation->steps, "%u %u %u %" PRIu64 " %" PRIx64 " ", simulation->segment, origin.tid,
            origin.cpu, origin.time + 1, step->insn.address);
    if (step->is_taken)
        fprintf(simulation->steps, "%" PRIx64 "\n", step->next);
    else
        fputs("-\n", simulation->steps);
}

static void trace(struct simulation *simulation, const step_vec *steps)
{
    bool has_kernel = has(simulation, "kernel");
    bool has_interrupts = has_kernel || has(simulation, "migrate") || has(simulation, "threads");
    run_on(simulation, 0, START_TIME, steps->at[0].insn.address);
    pmu_each (step, steps) {
        struct pt_writer *encoder = &simulation->cpus[simulation->cpu];
        print_step(simulation, step);
        if (has(simulation, "sampled") && (step - steps->at + 1) % SAMPLE_STEPS == 0)
            perf_add_sample(&simulation->writer,
                            &(struct perf_sample){1, now(simulation), .ip = step->insn.address});
        struct step traced = *step;
        if (has(simulation, "stray") && simulation->segment == DAMAGED_SEGMENT &&
            step->insn.is_indirect && !simulation->is_damaged) {
            traced.next = STRAY_TARGET;
            simulation->is_damaged = true;
        }
        encode(encoder, &traced, has_kernel);
        size_t written = encoder->bytes.count - simulation->segment_start;
        if (has_interrupts && (step - steps->at + 1) % INTERRUPT_STEPS == 0)
            interrupt(simulation, step->next);
        else if (written >= PSB_BYTES &&
                 !(has(simulation, "midway") && step->insn.kind != PMU_INSN_OTHER))
            start_segment(simulation, step->next);
        else if (simulation->segment == DAMAGED_SEGMENT && written >= PSB_BYTES / 2 &&
                 !simulation->is_damaged && step->is_taken && step->insn.is_conditional)
            damage(simulation, step->next);
    }
    // The call of exit never returns.
    print_step(simulation, &(struct step){.insn.address = steps->at[steps->count - 1].next});
    simulation->cpus[simulation->cpu].clock++;
    pt_put_disable(&simulation->cpus[simulation->cpu], 0);
}

// perf cannot read a packet that lies in two pieces, so only snapshots cut them.
static void add_pieces(struct simulation *simulation, uint32_t cpu)
{
    struct pmu_span bytes = pmu_buffer_span(&simulation->cpus[cpu].bytes);
    struct perf_origin origin = {PID, PID, is_per_cpu(simulation) ? cpu : UINT32_MAX,
                                 simulation->cpus[cpu].clock};
    if (has(simulation, "snapshots")) {
        for (size_t at = 0; at + OVERLAP_BYTES < bytes.size; at += PIECE_BYTES - OVERLAP_BYTES)
            perf_add_auxtrace(&simulation->writer, origin, cpu, 0,
                              pmu_span_head(pmu_span_after(bytes, at), PIECE_BYTES));
        return;
    }
    for (size_t i = 0; bytes.size && i < (has(simulation, "repeat") ? REPEATS : 1); i++)
        perf_add_auxtrace(&simulation->writer, origin, cpu, i * bytes.size, bytes);
}

static void simulate(const char *variant, const struct stepper *stepper, const step_vec *steps)
{
    PMU_AUTO_FREE char *data_path = pmu_format("%s.data", variant);
    PMU_AUTO_FREE char *steps_path = pmu_format("%s.steps", variant);
    struct simulation simulation = {variant, fopen(steps_path, "w"), .tid = PID};
    if (!simulation.steps)
        err(1, "%s", steps_path);
    simulation.cpus[0] = simulation.cpus[1] = (struct pt_writer){
        .has_cycles = has(&simulation, "cycles"), .defers_targets = has(&simulation, "deferred")};
    describe(&simulation, stepper);
    trace(&simulation, steps);
    for (uint32_t cpu = 0; cpu < PMU_COUNT_OF(simulation.cpus); cpu++) {
        add_pieces(&simulation, cpu);
        pmu_buffer_deinit(&simulation.cpus[cpu].bytes);
    }
    perf_add_round(&simulation.writer);
    perf_save(&simulation.writer, data_path);
    if (fclose(simulation.steps) != 0)
        err(1, "%s", steps_path);
}

int main(int argc, char **argv)
{
    if (argc < 3)
        errx(2, "usage: pt-sim PROGRAM VARIANT...");
    struct stepper stepper;
    stepper_start(&stepper, (char *[]){argv[1], NULL});
    step_vec steps = {0};
    for (struct step step; stepper_step(&stepper, &step);)
        pmu_vec_push(&steps, step);
    if (!steps.count)
        errx(1, "%s ran no instruction", argv[1]);
    for (int i = 2; i < argc; i++)
        simulate(argv[i], &stepper, &steps);
    pmu_vec_deinit(&steps);
    stepper_deinit(&stepper);
    return 0;
}
