// The combinations of --param's values. They are numbered in the order in which the user gave the
// values, with the first parameter changing slowest. Without parameters there is one.
#pragma once

#include "tools/common/options.h"

struct pmu_parameter {
    char *name;
    struct pmu_list values;
};

// A zeroed one has no parameters.
struct pmu_suite {
    PMU_VEC(struct pmu_parameter);
};

pmu_setter pmu_suite_add_parameter; // struct pmu_suite, from NAME=VALUE,VALUE...

size_t pmu_suite_size(const struct pmu_suite *suite);

const char *pmu_suite_value(const struct pmu_suite *suite, size_t combination,
                            const struct pmu_parameter *parameter);

// Such as "v=old size=1k". To be freed.
char *pmu_suite_label(const struct pmu_suite *suite, size_t combination);

// `text` with the value in place of each {NAME}. To be freed.
char *pmu_suite_expand(const struct pmu_suite *suite, size_t combination, const char *text);

// Fills an empty list with a command that has the shell run `script`, with no input. The values
// are the shell's arguments, and each {NAME} refers to one, so none is ever read as code.
void pmu_suite_shell_command(const struct pmu_suite *suite, size_t combination, const char *script,
                             struct pmu_list *command);
