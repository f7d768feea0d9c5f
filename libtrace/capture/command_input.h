// The input of a command that is executed more than once. A file is rewound for each execution.
// A pipe cannot be, so it is watched for reads, without taking from it or waiting for it.
#pragma once

#include <sys/types.h>

#include "libtrace/base/list.h"

struct pmu_input_pipe {
    int fd;
    int read_events_fd; // inotify's, readable once data was read from the pipe; -1 if there is none
    int waiting;        // bytes, when last looked at
    bool was_read;
};

// A zeroed one does nothing.
struct pmu_command_input {
    bool is_rewindable;
    off_t start; // of standard input, if it is rewindable
    PMU_VEC(struct pmu_input_pipe) pipes;
    uint64_t executions;
};

// Takes on standard input.
void pmu_command_input_init(struct pmu_command_input *input);

// Takes on the descriptors that the words name, as a shell's <(...) does. Other descriptors, such
// as make's job server, are no input.
void pmu_command_input_add(struct pmu_command_input *input, const struct pmu_list *words);

// To be called before each execution.
PMU_MUST_CHECK struct pmu_error *pmu_command_input_renew(struct pmu_command_input *input);

// A descriptor from which the executions so far did not all get the same data, or -1.
int pmu_command_input_find_drained(struct pmu_command_input *input);
