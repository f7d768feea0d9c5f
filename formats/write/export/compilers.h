// The text files that LLVM's compiler, linker, BOLT and llvm-mca read.
#pragma once

#include "libtrace/reports/compilers/code_layout.h"
#include "libtrace/reports/compilers/loop_bodies.h"
#include "libtrace/reports/compilers/sample_profile.h"

// For clang -fprofile-sample-use.
void pmu_put_sample_profile(struct pmu_buffer *out, const struct pmu_sample_profile *profile);

// For llvm-bolt --pa.
void pmu_put_bolt_profile(struct pmu_buffer *out, const pmu_path_counts *paths);

// For lld's --symbol-ordering-file or, with callees, its --call-graph-ordering-file.
void pmu_put_link_order(struct pmu_buffer *out, const pmu_function_counts *functions);

// A region for llvm-mca.
void pmu_put_mca_region(struct pmu_buffer *out, const struct pmu_loop_body *body);
