#include "libtrace/reports/listing/info.h"

#include <inttypes.h>

#include "libtrace/aggregate/slices.h"
#include "libtrace/model/names.h"
#include "libtrace/reports/profile/flat.h"

struct event_totals {
    uint64_t samples, period, counts;
};

struct info {
    struct pmu_sink sink;
    struct pmu_table *table;
    PMU_VEC(struct event_totals) events; // by id
    uint64_t branches;
    struct pmu_map records_of_type;
};

static struct info *info_of(struct pmu_sink *sink)
{
    return PMU_OWNER(sink, struct info, sink);
}

static void add_row(struct info *info, const struct pmu_run *run, const char *section,
                    const char *key, const char *value)
{
    uint64_t number = 0;
    pmu_run_tag_u64(run, PMU_TAG_RUN, &number);
    struct pmu_cell *cells = pmu_table_add_row(info->table);
    cells[0] = pmu_cell_count(number);
    cells[1] = pmu_table_text(info->table, section);
    cells[2] = pmu_table_text(info->table, key);
    cells[3] = pmu_table_text(info->table, value);
}

static void add_number(struct info *info, const struct pmu_run *run, const char *section,
                       const char *key, uint64_t number)
{
    PMU_AUTO_FREE char *value = pmu_format("%" PRIu64, number);
    add_row(info, run, section, key, value);
}

static struct pmu_error *take_samples(struct pmu_sink *sink, struct pmu_run *run,
                                      const struct pmu_batch *batch)
{
    struct info *info = info_of(sink);
    pmu_vec_extend_to(&info->events, run->catalog.events.count);
    for (size_t i = 0; i < batch->count; i++) {
        info->events.at[batch->event[i]].samples++;
        info->events.at[batch->event[i]].period += batch->period[i];
    }
    for (size_t i = 0; pmu_batch_has(batch, PMU_FIELD_BRANCH_EDGE) && i < batch->branch_total;
         i++) {
        const struct pmu_edge *edge = &run->catalog.edges.at[batch->branch_edge[i]];
        info->branches += edge->from && edge->to;
    }
    return NULL;
}

static struct pmu_error *take_counts(struct pmu_sink *sink, struct pmu_run *run,
                                     const struct pmu_count *counts, size_t count)
{
    struct info *info = info_of(sink);
    pmu_vec_extend_to(&info->events, run->catalog.events.count);
    for (size_t i = 0; i < count; i++)
        info->events.at[counts[i].event].counts++;
    return NULL;
}

static struct pmu_error *take_records(struct pmu_sink *sink, struct pmu_run *run,
                                      const struct pmu_record *records, size_t count)
{
    (void)run;
    for (size_t i = 0; i < count; i++)
        if (records[i].type != PMU_RECORD_CONTINUED)
            ++*pmu_map_slot(&info_of(sink)->records_of_type, records[i].type);
    return NULL;
}

static struct pmu_error *take_table(struct pmu_sink *sink, struct pmu_run *run,
                                    const struct pmu_table *table)
{
    PMU_AUTO_BUFFER text = {0};
    pmu_putf(&text, "%zu rows of", table->row_count);
    pmu_each (column, &table->columns)
        pmu_putf(&text, " %s", column->name);
    add_row(info_of(sink), run, "table", table->kind ? table->kind : "table",
            pmu_buffer_text(&text));
    return NULL;
}

static struct pmu_error *take_aggregate(struct pmu_sink *sink, struct pmu_run *run,
                                        struct pmu_aggregate *aggregate)
{
    PMU_AUTO_TABLE table = {0};
    PMU_TRY(pmu_table_of_partial(aggregate, &table));
    return take_table(sink, run, &table);
}

static void add_remarks(struct info *info, const struct pmu_run *run, enum pmu_remark_kind kind,
                        const char *section)
{
    const struct pmu_catalog *catalog = &run->catalog;
    for (pmu_id id = 1; id < catalog->remarks.count; id++) {
        const struct pmu_remark *remark = &catalog->remarks.at[id];
        if (remark->kind == kind && pmu_run_remark_holds(run, id))
            add_row(info, run, section, pmu_text(catalog, remark->key),
                    pmu_text(catalog, remark->value));
    }
}

static void describe_sampling(struct pmu_buffer *text, const struct pmu_event *event,
                              struct event_totals totals)
{
    pmu_putf(text, "samples=%" PRIu64 " period=%" PRIu64, totals.samples, totals.period);
    if (event->frequency)
        pmu_putf(text, " sample_freq=%" PRIu64, event->frequency);
    else if (event->period)
        pmu_putf(text, " sample_period=%" PRIu64, event->period);
    if (event->branch_filter)
        pmu_putf(text, " branch_filter=0x%" PRIx64, event->branch_filter);
    const char *before = " fields=";
    pmu_each_field (field, event->fields & ~(PMU_FIELD(EVENT) | PMU_PER_BRANCH_FIELDS)) {
        pmu_putf(text, "%s%s", before, pmu_field_info[field].name);
        before = ",";
    }
}

static void add_event(struct info *info, const struct pmu_run *run, pmu_id id)
{
    const struct pmu_catalog *catalog = &run->catalog;
    const struct pmu_event *event = &catalog->events.at[id];
    PMU_AUTO_BUFFER text = {0};
    if (event->kind == PMU_EVENT_SAMPLED)
        describe_sampling(&text, event, info->events.at[id]);
    else
        pmu_putf(&text, "%s=%" PRIu64, event->kind == PMU_EVENT_COUNTED ? "counts" : "printed",
                 info->events.at[id].counts);
    if (event->pmu)
        pmu_putf(&text, " pmu=%s", pmu_text(catalog, event->pmu));
    if (event->group)
        pmu_putf(&text, " group=%u", event->group);
    if (event->unit)
        pmu_putf(&text, " unit=%s", pmu_text(catalog, event->unit));
    add_row(info, run, "event", pmu_text(catalog, event->name), pmu_buffer_text(&text));
}

static void add_modules(struct info *info, const struct pmu_run *run)
{
    static const char *const outcomes[] = {"no usable file", "refused", "named, unchecked",
                                           "named"};
    const struct pmu_catalog *catalog = &run->catalog;
    PMU_AUTO(pmu_map_deinit) struct pmu_map seen = {0};
    for (pmu_id id = 1; id < catalog->modules.count; id++) {
        const struct pmu_module *module = &catalog->modules.at[id];
        if (!module->path || (*pmu_map_slot(&seen, pmu_pair(module->path, module->build_id)))++)
            continue;
        const struct pmu_image *image = pmu_image_of(run, id);
        PMU_AUTO_FREE char *value =
            pmu_format("%s%s%s%s%s", pmu_text(catalog, module->path),
                       module->build_id ? ", build id " : "", pmu_text(catalog, module->build_id),
                       image->module ? ", " : "", image->module ? outcomes[image->status] : "");
        add_row(info, run, "module", pmu_module_name(run, id), value);
    }
}

static void add_contents(struct info *info, const struct pmu_run *run)
{
    const struct pmu_catalog *catalog = &run->catalog;
    for (size_t i = 0; i < info->records_of_type.keys.count; i++) {
        PMU_AUTO_FREE char *type = pmu_record_type_name((uint32_t)info->records_of_type.keys.at[i]);
        add_number(info, run, "records", type, info->records_of_type.values.at[i]);
    }
    uint64_t code_bytes = 0;
    pmu_each (code, &catalog->code)
        code_bytes += code->bytes.size;
    if (catalog->symbols.count > 1)
        add_number(info, run, "embedded", "symbols", catalog->symbols.count - 1);
    if (code_bytes)
        add_number(info, run, "embedded", "code_bytes", code_bytes);
    if (catalog->sources.count > 1)
        add_number(info, run, "embedded", "source_files", catalog->sources.count - 1);
    pmu_each (loss, &catalog->losses)
        if (loss->amount && !pmu_is_whole_run_note(pmu_text(catalog, loss->reason)))
            add_number(info, run, "loss", pmu_text(catalog, loss->reason), loss->amount);
}

static struct pmu_error *end(struct pmu_sink *sink, struct pmu_run *run)
{
    struct info *info = info_of(sink);
    pmu_vec_extend_to(&info->events, run->catalog.events.count);
    add_remarks(info, run, PMU_REMARK_TAG, "tag");
    add_remarks(info, run, PMU_REMARK_FACT, "header");
    for (pmu_id id = 1; id < run->catalog.events.count; id++) {
        add_event(info, run, id);
        pmu_notes_add(&info->table->notes, "period", info->events.at[id].period);
    }
    add_modules(info, run);
    add_contents(info, run);
    add_remarks(info, run, PMU_REMARK_HISTORY, "history");
    pmu_notes_add(&info->table->notes, "branches", info->branches);
    info->events.count = info->branches = 0;
    pmu_map_deinit(&info->records_of_type);
    return NULL;
}

static void destroy(struct pmu_sink *sink)
{
    struct info *info = info_of(sink);
    pmu_vec_deinit(&info->events);
    pmu_map_deinit(&info->records_of_type);
    free(info);
}

struct pmu_sink *pmu_info_create(struct pmu_table *table)
{
    static const struct pmu_sink_ops ops = {
        .samples = take_samples,
        .counts = take_counts,
        .records = take_records,
        .table = take_table,
        .aggregate = take_aggregate,
        .end = end,
        .destroy = destroy,
    };
    static const char *const columns[] = {"run", "section", "key", "value"};
    static const char *const totals[] = {"samples", "period", "branches", PMU_LOSS_LOST};
    table->kind = "info";
    for (size_t i = 0; i < PMU_COUNT_OF(columns); i++)
        pmu_table_add_column(table, (struct pmu_column){.name = columns[i]});
    table->columns.at[PMU_COUNT_OF(columns) - 1].style = PMU_STYLE_PROSE;
    for (size_t i = 0; i < PMU_COUNT_OF(totals); i++)
        pmu_notes_add(&table->notes, totals[i], 0);
    struct info *info = PMU_NEW(struct info);
    info->table = table;
    info->sink = (struct pmu_sink){&ops, .wants = PMU_FIELD(BRANCH_EDGE) | PMU_FIELD(BRANCH_COUNT) |
                                                  PMU_WANT_RECORDS};
    return &info->sink;
}
