#include "libtrace/reports/branches/moved_code.h"

#include "libtrace/model/names.h"

struct function {
    uint64_t size; // in the first variant that has it
    uint32_t variant;
    bool is_seen, has_moved;
};

struct functions {
    struct pmu_strings names;
    PMU_VEC(struct function) of_name;
};

static struct function *function_of(struct pmu_row_builder *builder, struct functions *functions,
                                    pmu_id symbol)
{
    pmu_put_function_at(&builder->text, builder->merged,
                        (struct pmu_code_location){.symbol = symbol});
    pmu_id name = pmu_strings_intern(&functions->names, pmu_buffer_span(&builder->text));
    builder->text.count = 0;
    pmu_vec_extend_to(&functions->of_name, (size_t)name + 1);
    return &functions->of_name.at[name];
}

// Whether both ends have a function's name and a source line.
static bool has_lines(const struct pmu_row_builder *builder, const struct pmu_report_entry *entry)
{
    const struct pmu_catalog *catalog = &builder->run->catalog;
    return catalog->symbols.at[entry->symbols[0]].name &&
           catalog->scopes.at[entry->scopes[0]].line &&
           catalog->symbols.at[entry->symbols[1]].name && catalog->scopes.at[entry->scopes[1]].line;
}

static void set_place(struct pmu_row_builder *builder, struct pmu_report_entry *entry)
{
    struct pmu_tuples *tuples = &builder->lines.tuples;
    entry->tuple = pmu_tuple_with(tuples, entry->tuple, builder->keys.count,
                                  pmu_value_of_text(tuples, pmu_buffer_span(&builder->text)));
    builder->text.count = 0;
}

static const char *place_of(const struct pmu_row_builder *builder,
                            const struct pmu_report_entry *entry)
{
    return pmu_tuple_text(&builder->lines.tuples, entry->tuple, builder->keys.count);
}

static void place_by_lines(struct pmu_row_builder *builder, struct pmu_report_entry *entry)
{
    entry->own_place = pmu_table_keep(builder->table, pmu_span_of(place_of(builder, entry)));
    for (size_t end = 0; end < 2; end++) {
        pmu_put_function_at(&builder->text, builder->merged,
                            (struct pmu_code_location){.symbol = entry->symbols[end]});
        pmu_put_char(&builder->text, ' ');
        pmu_put_source_line(&builder->text, builder->run, entry->scopes[end]);
        pmu_put_char(&builder->text, ' ');
    }
    set_place(builder, entry);
}

static int compare_entries(const void *left, const void *right)
{
    const struct pmu_report_entry *a = *(struct pmu_report_entry *const *)left;
    const struct pmu_report_entry *b = *(struct pmu_report_entry *const *)right;
    return a->executions != b->executions ? PMU_COMPARE(b->executions, a->executions)
                                          : strverscmp(a->own_place, b->own_place);
}

void pmu_place_moved_code(struct pmu_row_builder *builder)
{
    struct functions functions = {0};
    pmu_each (entry, &builder->entries) {
        for (size_t end = 0; end < 2 && has_lines(builder, entry); end++) {
            struct function *function = function_of(builder, &functions, entry->symbols[end]);
            uint64_t size = builder->run->catalog.symbols.at[entry->symbols[end]].size;
            if (!function->is_seen)
                *function = (struct function){size, entry->variant, true};
            function->has_moved |= size != function->size && entry->variant != function->variant;
        }
    }
    PMU_AUTO_VEC(struct pmu_report_entry *) moved = {0};
    pmu_each (entry, &builder->entries) {
        if (has_lines(builder, entry) &&
            (function_of(builder, &functions, entry->symbols[0])->has_moved ||
             function_of(builder, &functions, entry->symbols[1])->has_moved)) {
            place_by_lines(builder, entry);
            pmu_vec_push(&moved, entry);
        }
    }
    pmu_vec_sort(&moved, compare_entries);
    PMU_AUTO(pmu_map_deinit) struct pmu_map repeats = {0};
    pmu_each (entry, &moved) {
        pmu_put(&builder->text, place_of(builder, *entry));
        pmu_put_decimal(&builder->text, (*pmu_map_slot(&repeats, (*entry)->tuple))++);
        set_place(builder, *entry);
    }
    if (moved.count)
        pmu_notes_set(builder->notes, "lined_up",
                      "by source line, in functions whose code differs between the variants");
    pmu_strings_deinit(&functions.names);
    pmu_vec_deinit(&functions.of_name);
}
