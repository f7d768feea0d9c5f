// The stage that gives locations their names, lines and code.
#pragma once

#include "libtrace/base/list.h"
#include "libtrace/model/module_choice.h"
#include "libtrace/model/sink.h"

enum pmu_embed {
    PMU_EMBED_AS_WANTED, // what the next sink wants and the run lacks
    PMU_EMBED_HOST,      // for pmu-rec: only what no later tool can know (kernel, JIT, container)
    PMU_EMBED_NAMES,
    PMU_EMBED_LINES,
    PMU_EMBED_CODE,
    PMU_EMBED_ALL,
};

// "names", "lines", "code" or "all", as --embed and PMU_FACT_SYMBOLIZED spell them.
bool pmu_parse_embed(const char *name, enum pmu_embed *embed);

// What the runs hold once they have been through the stage. A zeroed summary is empty.
struct pmu_symbol_summary {
    struct pmu_strings modules; // a line for each: what was found, and where
    uint64_t code_bytes, source_files;
};

struct pmu_jit_watch;
struct pmu_held_files;

struct pmu_symbolizer_options {
    enum pmu_embed embed;
    struct pmu_list executables; // FILE or FILE@BASE
    struct pmu_list debug_directories;
    const char *symfs, *kallsyms, *vmlinux; // or NULL
    bool keep_mangled;
    bool keeps_stacks; // else a level of names or more drops the dumps that it has unwound
    struct pmu_symbol_summary *summary; // to add to, or NULL
    // Set for a compiler's profile, which is of one of these modules and shows no names. Only their
    // code gets lines.
    struct pmu_module_choice profiled;

    // For pmu-rec, which gathers these two while it records; else NULL.
    struct pmu_jit_watch *jit_watch;
    const struct pmu_held_files *held_files;
    bool has_second_pass; // which will read the held files, and what JITs list late
};

// Adds to each run's catalog before passing its batches on. Fails if a file that the options name
// cannot be used. `options` and `notes` must outlive the stage.
PMU_MUST_CHECK struct pmu_error *pmu_symbolizer_create(const struct pmu_symbolizer_options *options,
                                                       struct pmu_notes *notes,
                                                       struct pmu_sink *next,
                                                       struct pmu_sink **stage);

// Has the stage read the running kernel's symbols now, and not at the first sample that needs them.
void pmu_symbolizer_read_live_kallsyms(struct pmu_sink *stage);
