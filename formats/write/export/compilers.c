#include "formats/write/export/compilers.h"

#include <inttypes.h>

#include "formats/write/escape.h"

// These formats have no quoting. A byte that would be read as syntax becomes \xNN, so the name
// then matches no function. Blanks within a name are syntax only to the linker.
static void put_name(struct pmu_buffer *out, struct pmu_span name, bool keeps_blanks)
{
    PMU_AUTO_BUFFER text = {0};
    for (size_t i = 0; i < name.size; i++) {
        char c = name.at[i];
        bool is_syntax = (!i && (pmu_is_digit(c) || c == '#' || c == '[' || c == '!')) ||
                         (c == ' ' && (!i || !keeps_blanks)) ||
                         (c == ':' && i + 1 < name.size && pmu_is_digit(name.at[i + 1]));
        if (is_syntax)
            pmu_putf(&text, "\\x%02x", (unsigned)c);
        else
            pmu_put_char(&text, c);
    }
    pmu_put_for_terminal(out, pmu_buffer_span(&text));
}

static void put_count(struct pmu_buffer *out, char separator, uint64_t count)
{
    pmu_put_char(out, separator);
    pmu_put_decimal(out, count);
}

void pmu_put_sample_profile(struct pmu_buffer *out, const struct pmu_sample_profile *profile)
{
    pmu_each (row, &profile->rows) {
        if (row->kind == PMU_SAMPLES_OF_CALLEE) {
            out->at[out->count - 1] = ' '; // it goes on the line before it
        } else if (row->depth) {
            pmu_put_repeated(out, ' ', row->depth);
            pmu_put_decimal(out, row->line_offset);
            if (row->discriminator)
                put_count(out, '.', row->discriminator);
            pmu_put(out, ": ");
        }
        if (row->kind != PMU_SAMPLES_OF_LINE) {
            put_name(out, row->name, true);
            pmu_put_char(out, ':');
        }
        pmu_put_decimal(out, row->count);
        if (row->kind == PMU_SAMPLES_OF_FUNCTION)
            put_count(out, ':', row->entries);
        pmu_put_char(out, '\n');
    }
}

static void put_bolt_address(struct pmu_buffer *out, uint64_t address)
{
    pmu_put(out, address == PMU_OUTSIDE_BUILD ? " X:" : " ");
    pmu_put_hex(out, address == PMU_OUTSIDE_BUILD ? 0 : address);
}

void pmu_put_bolt_profile(struct pmu_buffer *out, const pmu_path_counts *paths)
{
    static const char letters[] = {
        [PMU_PATH_BRANCH] = 'B', [PMU_PATH_RANGE] = 'F', [PMU_PATH_RESUMED_RANGE] = 'f'};
    pmu_each (path, paths) {
        pmu_put_char(out, letters[path->kind]);
        put_bolt_address(out, path->from);
        put_bolt_address(out, path->to);
        put_count(out, ' ', path->count);
        if (path->kind == PMU_PATH_BRANCH)
            put_count(out, ' ', path->mispredicts);
        pmu_put_char(out, '\n');
    }
}

void pmu_put_link_order(struct pmu_buffer *out, const pmu_function_counts *functions)
{
    pmu_each (row, functions) {
        put_name(out, row->function, false);
        if (row->callee.size) {
            pmu_put_char(out, ' ');
            put_name(out, row->callee, false);
            put_count(out, ' ', row->count);
        }
        pmu_put_char(out, '\n');
    }
}

// A comment is a directive only if it starts with one, so users' text never comes first.
void pmu_put_mca_region(struct pmu_buffer *out, const struct pmu_loop_body *body)
{
    pmu_put(out, "# LLVM-MCA-BEGIN ");
    pmu_put_for_terminal(out, pmu_span_of(body->place));
    pmu_put(out, "\n# in ");
    pmu_put_for_terminal(out, pmu_span_of(body->source));
    pmu_putf(out, "\n# measured: %" PRIu64 " iterations", body->iterations);
    if (body->cycles_p50)
        pmu_putf(out, ", median %" PRIu64 " cycles, mean %.2f%s", body->cycles_p50,
                 body->cycles_mean, body->has_call ? ", with callees" : "");
    else
        pmu_put(out, ", no cycles");
    if (body->path_share < 1)
        pmu_putf(out, "\n# the loop has several paths; at most %.1f%% of iterations take this one",
                 100 * body->path_share);
    pmu_putf(out, "\n%s# LLVM-MCA-END\n", body->code);
}
