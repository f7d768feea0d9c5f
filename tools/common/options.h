// Command lines, from tables that also give --help.
#pragma once

#include "libtrace/base/buffer.h"
#include "libtrace/base/list.h"

// Stores an option's value, which is NULL for a flag, in `target`. An error says only what is
// wrong with the value: the parser adds the option's name.
typedef struct pmu_error *pmu_setter(void *target, const char *value);

struct pmu_option {
    char letter;       // or 0
    const char *name;  // without its dashes; NULL ends a table
    const char *value; // its name in --help, in [] if it counts only when attached; NULL for a flag
    const char *help;  // NULL for another spelling of an option, which --help leaves out
    pmu_setter *set;
    void *target;
};

pmu_setter pmu_set_flag;        // bool
pmu_setter pmu_set_text;        // const char *
pmu_setter pmu_set_list;        // struct pmu_list: adds the items of a comma list
pmu_setter pmu_set_repeated;    // struct pmu_list: adds the value whole
pmu_setter pmu_set_number;      // uint64_t
pmu_setter pmu_set_positive;    // uint64_t, above 0
pmu_setter pmu_set_real;        // double, 0 or more
pmu_setter pmu_set_duration;    // uint64_t nanoseconds, above 0; a bare number is seconds
pmu_setter pmu_set_tag;         // struct pmu_list: adds KEY=VALUE, if KEY may name a tag
pmu_setter pmu_set_tag_pattern; // struct pmu_list: adds TAG=PATTERN

// A usage error unless a user's tag may have this name.
PMU_MUST_CHECK struct pmu_error *pmu_check_tag_name(struct pmu_span name);

// Reads "250ms" or "2s" as nanoseconds. A bare number counts in `bare_unit` nanoseconds.
PMU_MUST_CHECK struct pmu_error *pmu_parse_duration(const char *text, uint64_t bare_unit,
                                                    uint64_t *nanoseconds);

// A table of options under a heading of --help.
struct pmu_option_group {
    const char *heading; // NULL ends a list of groups
    const struct pmu_option *options;
    bool is_history; // its options affect the content of what is written
};

struct pmu_command_line {
    const struct pmu_option_group *groups; // an earlier option hides a later one of its name
    bool ends_at_operand;
    struct pmu_list *operands;
    struct pmu_buffer *history; // gets the options that affect the content, quoted for a shell
};

// Goes on after a mistake, so that the options that tell where errors go are still set, and
// returns the first.
PMU_MUST_CHECK struct pmu_error *pmu_parse_command_line(const struct pmu_command_line *line,
                                                        int argc, char **argv);

void pmu_put_option_help(struct pmu_buffer *text, const struct pmu_command_line *line);

// Appends a word, in quotes if a shell needs them.
void pmu_put_for_shell(struct pmu_buffer *text, const char *word);
