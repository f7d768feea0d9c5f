#include "tests/support/stepper.h"

#include <elf.h>
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/personality.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    CANNOT_STEP = 77,
    LONGEST_INSN = 15,
};

#ifdef __x86_64__
#define PROGRAM_COUNTER offsetof(struct user_regs_struct, rip)
#else
#define PROGRAM_COUNTER SIZE_MAX
#endif

// False if the program has ended.
static bool wait_for_trap(struct stepper *stepper)
{
    int status = 0;
    if (waitpid(stepper->pid, &status, 0) < 0)
        err(1, "waitpid");
    if (WIFEXITED(status)) {
        stepper->exit_status = WEXITSTATUS(status);
        return false;
    }
    if (!WIFSTOPPED(status) || WSTOPSIG(status) != SIGTRAP)
        errx(1, "the program got a signal");
    return true;
}

static FILE *open_proc(const struct stepper *stepper, const char *name)
{
    PMU_AUTO_FREE char *path = pmu_format("/proc/%d/%s", stepper->pid, name);
    FILE *file = fopen(path, "re");
    if (!file)
        err(CANNOT_STEP, "%s", path);
    return file;
}

static uint64_t entry_point(const struct stepper *stepper)
{
    FILE *vector = open_proc(stepper, "auxv");
    uint64_t pair[2] = {0};
    while (fread(pair, sizeof(pair), 1, vector) == 1 && pair[0] != AT_ENTRY)
        continue;
    fclose(vector);
    return pair[1];
}

// The dynamic loader runs at full speed, up to a breakpoint.
static void run_to_entry(struct stepper *stepper)
{
    static const uint8_t breakpoint = 0xcc;
    stepper->address = entry_point(stepper);
    off_t at = (off_t)stepper->address;
    uint8_t saved = 0;
    if (pread(stepper->memory, &saved, 1, at) != 1 ||
        pwrite(stepper->memory, &breakpoint, 1, at) != 1 ||
        ptrace(PTRACE_CONT, stepper->pid, NULL, NULL) != 0 || !wait_for_trap(stepper) ||
        pwrite(stepper->memory, &saved, 1, at) != 1 ||
        ptrace(PTRACE_POKEUSER, stepper->pid, PROGRAM_COUNTER, stepper->address) != 0)
        err(CANNOT_STEP, "cannot stop the program at its entry point");
}

static void read_mappings(struct stepper *stepper)
{
    FILE *maps = open_proc(stepper, "maps");
    PMU_AUTO_FREE char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, maps) > 0;) {
        struct pmu_span rest = pmu_span_of(line), start, end;
        pmu_span_cut(pmu_span_take_word(&rest), '-', &start, &end);
        bool is_code = pmu_span_contains(pmu_span_take_word(&rest), "x");
        struct stepper_mapping mapping = {0};
        if (!is_code || !pmu_parse_hex(start, &mapping.start) ||
            !pmu_parse_hex(end, &mapping.size) ||
            !pmu_parse_hex(pmu_span_take_word(&rest), &mapping.offset))
            continue;
        mapping.size -= mapping.start;
        pmu_span_take_word(&rest); // the device
        pmu_span_take_word(&rest); // the inode
        mapping.path = pmu_span_copy(pmu_span_trim(rest));
        pmu_vec_push(&stepper->mappings, mapping);
    }
    fclose(maps);
}

void stepper_start(struct stepper *stepper, char *const *command)
{
    if (PROGRAM_COUNTER == SIZE_MAX)
        errx(CANNOT_STEP, "single-stepping needs an x86-64 machine");
    if (access(command[0], X_OK) != 0)
        err(1, "%s", command[0]);
    *stepper = (struct stepper){.pid = fork(), .decoder = pmu_decoder_create()};
    if (stepper->pid < 0)
        err(1, "fork");
    if (stepper->pid == 0) {
        personality(ADDR_NO_RANDOMIZE);
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0)
            execv(command[0], command);
        _exit(CANNOT_STEP);
    }
    if (!wait_for_trap(stepper))
        errx(CANNOT_STEP, "ptrace is not allowed here");
    ptrace(PTRACE_SETOPTIONS, stepper->pid, NULL, PTRACE_O_EXITKILL);
    PMU_AUTO_FREE char *memory = pmu_format("/proc/%d/mem", stepper->pid);
    stepper->memory = open(memory, O_RDWR | O_CLOEXEC);
    run_to_entry(stepper);
    read_mappings(stepper);
}

void stepper_deinit(struct stepper *stepper)
{
    pmu_each (mapping, &stepper->mappings)
        free(mapping->path);
    pmu_vec_deinit(&stepper->mappings);
    pmu_set_deinit(&stepper->addresses);
    pmu_vec_deinit(&stepper->insns);
    pmu_decoder_destroy(stepper->decoder);
    close(stepper->memory);
}

static struct pmu_insn next_insn(struct stepper *stepper)
{
    uint32_t id = pmu_set_intern(&stepper->addresses, &stepper->address);
    if (id == stepper->insns.count) {
        char bytes[LONGEST_INSN];
        ssize_t size = pread(stepper->memory, bytes, sizeof(bytes), (off_t)stepper->address);
        if (size <= 0)
            err(1, "cannot read the code at 0x%" PRIx64, stepper->address);
        struct pmu_machine_code code = {pmu_span(bytes, (size_t)size), stepper->address,
                                        PMU_ISA_X86_64};
        pmu_vec_push(&stepper->insns, pmu_decode(stepper->decoder, &code, code.address, NULL));
    }
    return stepper->insns.at[id];
}

bool stepper_step(struct stepper *stepper, struct step *step)
{
    struct pmu_insn insn = next_insn(stepper);
    do {
        if (ptrace(PTRACE_SINGLESTEP, stepper->pid, NULL, NULL) != 0)
            err(CANNOT_STEP, "cannot single-step");
        if (!wait_for_trap(stepper))
            return false;
        stepper->address = (uint64_t)ptrace(PTRACE_PEEKUSER, stepper->pid, PROGRAM_COUNTER, NULL);
    } while (stepper->address == insn.address && !pmu_insn_is_branch(&insn));
    bool fell_through = insn.is_conditional && stepper->address == insn.address + insn.size;
    *step = (struct step){insn, stepper->address, pmu_insn_is_branch(&insn) && !fell_through};
    return true;
}
