#include "libtrace/aggregate/source_text.h"

#include "libtrace/model/names.h"

void pmu_source_index_deinit(struct pmu_source_index *index)
{
    pmu_map_deinit(&index->lines_of_file);
    pmu_vec_deinit(&index->lines);
}

struct pmu_span pmu_source_line_text(struct pmu_source_index *index, pmu_id scope)
{
    const struct pmu_scope *row = &index->run->catalog.scopes.at[scope];
    uint64_t *range = pmu_map_slot(&index->lines_of_file, row->file);
    if (!*range) {
        size_t start = index->lines.count;
        for (struct pmu_span line, rest = pmu_source_text(index->run, row->file); rest.size;) {
            pmu_span_cut(rest, '\n', &line, &rest);
            pmu_vec_push(&index->lines, line);
        }
        *range = pmu_pair((uint32_t)start, (uint32_t)index->lines.count);
    }
    uint64_t at = (*range >> 32) + row->line - 1;
    return row->line && at < (uint32_t)*range ? pmu_span_trim(index->lines.at[at])
                                              : pmu_span("", 0);
}

void pmu_line_texts_deinit(struct pmu_line_texts *texts)
{
    pmu_map_deinit(&texts->text_of_tuple);
    pmu_strings_deinit(&texts->texts);
}

static pmu_tuple line_of_row(struct pmu_tuples *tuples, pmu_tuple row)
{
    return pmu_tuple_part(tuples, row, PMU_CODE_DIMENSIONS | PMU_BIT(PMU_DIMENSION_TAG));
}

void pmu_line_texts_add(struct pmu_line_texts *texts, struct pmu_tuples *tuples, pmu_tuple row,
                        struct pmu_span text)
{
    if (!text.size)
        return;
    uint32_t id = pmu_strings_intern(&texts->texts, text);
    uint64_t *known = pmu_map_slot(&texts->text_of_tuple, line_of_row(tuples, row));
    *known = !*known || *known == id ? id : PMU_NOT_FOUND;
}

const char *pmu_line_text(struct pmu_line_texts *texts, struct pmu_tuples *tuples, pmu_tuple row)
{
    const uint64_t *id = pmu_map_find(&texts->text_of_tuple, line_of_row(tuples, row));
    return id && *id != PMU_NOT_FOUND ? texts->texts.at[*id].at : NULL;
}
