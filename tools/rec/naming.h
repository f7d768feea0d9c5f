// Stores names, lines and code in a recording once the last run is over, as pmu-sym would. Until
// then it is written with addresses only, so that no DWARF is read while anything is measured, and
// a recorder that is killed leaves what can be salvaged.
#pragma once

#include "libtrace/symbols/keeper.h"
#include "tools/rec/settings.h"

// Set the first three, set both descriptors to -1, and zero the rest.
struct pmu_rec_naming {
    struct pmu_job *job;
    const struct pmu_rec_settings *settings;
    struct pmu_output *output;

    enum {
        PMU_NAMING_NONE,
        PMU_NAMING_PART,     // a named copy takes the place of the .part file
        PMU_NAMING_IN_PLACE, // it is written over the end of a file that was opened for us
        PMU_NAMING_SPOOLED,  // it is all that a pipe gets; the runs wait in `spool`
    } way;
    struct pmu_output spool;
    int fd;      // reads the unnamed recording
    off_t start; // of that in its file
    struct pmu_keeper keeper;
};

// Once the job's output is open: settles the way, and tells where the runs are to be written.
PMU_MUST_CHECK struct pmu_error *pmu_rec_naming_start(struct pmu_rec_naming *naming,
                                                      struct pmu_output **first_output);
void pmu_rec_naming_deinit(struct pmu_rec_naming *naming);

// Keeps the files of code that the kernel's records say were mapped.
void pmu_rec_naming_preview(struct pmu_rec_naming *naming, struct pmu_span records);

// If naming fails, or a signal stops it, the recording stays as it is, with a warning.
PMU_MUST_CHECK struct pmu_error *pmu_rec_naming_finish(struct pmu_rec_naming *naming,
                                                       struct pmu_jit_watch *jit_watch);
