// C++, Rust and OCaml names as their authors wrote them.
#pragma once

#include "libtrace/base/buffer.h"

// Puts a name as perf report shows it, without parameters. One that is not mangled is put as it is.
void pmu_put_demangled(struct pmu_buffer *text, const char *name);

// Puts what pmu_put_demangled() leaves off the end, if anything, without the brackets:
// "int", "void", "double; const".
void pmu_put_parameters(struct pmu_buffer *text, const char *name);

// A hash that is equal for names that demangle alike, at a small part of the cost of demangling.
uint64_t pmu_name_stem(const char *name);
