// C++, Rust and OCaml names as their authors wrote them.
#pragma once

#include "libtrace/base/buffer.h"

// Puts a name as perf report shows it, without parameters. One that is not mangled is put as it is.
void pmu_put_demangled(struct pmu_buffer *text, const char *name);

// Puts what pmu_put_demangled() leaves off the end, if anything, without the brackets:
// "int", "void", "double; const".
void pmu_put_parameters(struct pmu_buffer *text, const char *name);

// Puts the parameters of a constructor or destructor, and which of its variants it is:
// "void; deleting". Puts nothing for other names.
void pmu_put_variant(struct pmu_buffer *text, const char *name);

// The hash that ends one of Rust's legacy names and tells instances apart; else empty.
struct pmu_span pmu_rust_hash(const char *name);

// A name without the ".llvm.NUMBER" that LLVM adds to it, which is another in each build.
struct pmu_span pmu_lasting_name(const char *name);

// Whether it is the C++ name of something static or in an anonymous namespace.
bool pmu_is_mangled_as_local(const char *name);

// Whether two names are equal, or are those of variants of one constructor or destructor.
bool pmu_are_variants(const char *a, const char *b);

// A hash that is equal for names that demangle alike, at a small part of the cost of demangling.
uint64_t pmu_name_stem(const char *name);
