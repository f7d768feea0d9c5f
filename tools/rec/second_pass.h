// Stores names, lines and code in a recording once the last run is over, as pmu-sym would. Until
// then it is written with addresses only, so that no DWARF is read while anything is measured, and
// a recorder that is killed leaves what can be salvaged.
#pragma once

#include "tools/rec/settings.h"

// Set the first three, set both descriptors to -1, and zero the rest.
struct pmu_second_pass {
    struct pmu_job *job;
    const struct pmu_rec_settings *settings;
    struct pmu_output *output;

    enum {
        PMU_SECOND_PASS_NONE,
        PMU_SECOND_PASS_PART,     // a named copy takes the place of the .part file
        PMU_SECOND_PASS_IN_PLACE, // it is written over the end of a file that was opened for us
        PMU_SECOND_PASS_SPOOLED,  // it is all that a pipe gets; the runs wait in `spool`
    } method;
    struct pmu_output spool;
    int fd;      // reads the unnamed recording
    off_t start; // of that in its file
};

// Once the job's output is open: chooses the method, and tells where the runs are to be written.
PMU_MUST_CHECK struct pmu_error *pmu_second_pass_start(struct pmu_second_pass *pass,
                                                       struct pmu_output **first_output);
void pmu_second_pass_deinit(struct pmu_second_pass *pass);

// If naming fails, or a signal stops it, the recording stays as it is, with a warning.
PMU_MUST_CHECK struct pmu_error *pmu_second_pass_finish(struct pmu_second_pass *pass,
                                                        const struct pmu_symbolizer_options *first);
