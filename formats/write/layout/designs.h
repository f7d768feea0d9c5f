// What people see of each kind of table: its title, its columns and their headings.
#pragma once

#include "libtrace/model/table.h"

// How a column is set, whichever table it is in. Columns such as pct(cycles) go by their measure,
// which is what stands before the brackets.
struct pmu_look {
    const char *measure;
    const char *label; // NULL for the measure
    enum pmu_column_style style;
    const char *group;
    bool is_context;       // of the rows, and not what they are about, even if there is only one
    bool is_often_missing; // which is then shown as a blank
};

// The lists have single blanks between measures.
struct pmu_design {
    const char *kind;
    const char *title;
    // In their order. A * stands for the keys that no design names, and a + for such figures.
    const char *shown;
    const char *spare; // those that give way where room is short, from the first to go
    const char *usual; // as MEASURE=VALUE: those that are left out if all rows have that value
    unsigned share_decimals;
    bool has_spare_keys; // which otherwise stay, as they tell the rows apart
};

// NULL if tables of this kind are shown as they are.
const struct pmu_design *pmu_design_of(const struct pmu_table *table);

// A column's name, such as pct(cycles). An event's own column is its "cost".
struct pmu_column_name {
    struct pmu_span measure, subject;
};

struct pmu_column_name pmu_name_of_column(const struct pmu_table *table, size_t number);

// It is zeroed for a column that has a label or that no design knows, and in a table without a
// design.
struct pmu_look pmu_look_of(const struct pmu_table *table, size_t number);
