#include "libtrace/model/run.h"

#include "libtrace/base/buffer.h"
#include "libtrace/model/names.h"

const struct pmu_usage_fact pmu_usage_facts[] = {
    {PMU_FACT_USER_TIME, "s"}, {PMU_FACT_SYSTEM_TIME, "s"}, {PMU_FACT_MAX_RSS, "KiB"}, {0}};

struct pmu_run *pmu_run_create(void)
{
    struct pmu_run *run = PMU_NEW(struct pmu_run);
    pmu_catalog_init(&run->catalog);
    run->index = pmu_names_index_create();
    return run;
}

void pmu_run_destroy(struct pmu_run *run)
{
    if (!run)
        return;
    pmu_names_index_destroy(run->index);
    pmu_vec_deinit(&run->undecodable_events);
    pmu_catalog_deinit(&run->catalog);
    free(run);
}

static pmu_id last_remark(const struct pmu_catalog *catalog, uint32_t kind, pmu_id key)
{
    pmu_id id = (pmu_id)catalog->remarks.count - 1;
    while (id && (catalog->remarks.at[id].kind != kind || catalog->remarks.at[id].key != key))
        id--;
    return id;
}

static const char *value_of(const struct pmu_run *run, enum pmu_remark_kind kind, const char *key)
{
    const struct pmu_catalog *catalog = &run->catalog;
    pmu_id id = last_remark(catalog, kind, pmu_strings_find(&catalog->strings, pmu_span_of(key)));
    return id ? pmu_text(catalog, catalog->remarks.at[id].value) : NULL;
}

static struct pmu_remark remark(struct pmu_run *run, enum pmu_remark_kind kind, const char *key,
                                const char *value)
{
    pmu_id key_id = pmu_intern_text(&run->catalog, key);
    return (struct pmu_remark){kind, key_id, pmu_intern_text(&run->catalog, value)};
}

static void set_value(struct pmu_run *run, enum pmu_remark_kind kind, const char *key,
                      const char *value)
{
    const char *old = value_of(run, kind, key);
    if (!old || strcmp(old, value) != 0)
        pmu_vec_push(&run->catalog.remarks, remark(run, kind, key, value));
}

void pmu_run_set_fact(struct pmu_run *run, const char *key, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    PMU_AUTO_FREE char *value = pmu_vformat(format, arguments);
    va_end(arguments);
    set_value(run, PMU_REMARK_FACT, key, value);
}

void pmu_run_set_tag(struct pmu_run *run, const char *key, const char *value)
{
    set_value(run, PMU_REMARK_TAG, key, value);
    const char *title_tags = pmu_run_fact(run, PMU_FACT_TITLE_TAGS);
    if (!pmu_is_title_tag(title_tags, key))
        return;
    PMU_AUTO_BUFFER others = {0};
    pmu_each_part (name, pmu_span_of(title_tags), ',')
        if (!pmu_span_is(name, key))
            pmu_putf(&others, "%s%.*s", others.count ? "," : "", PMU_SPAN_ARGS(name));
    set_value(run, PMU_REMARK_FACT, PMU_FACT_TITLE_TAGS, pmu_buffer_text(&others));
}

void pmu_run_set_title_tag(struct pmu_run *run, const char *key, const char *value)
{
    pmu_run_set_tag(run, key, value);
    const char *others = pmu_run_fact(run, PMU_FACT_TITLE_TAGS);
    pmu_run_set_fact(run, PMU_FACT_TITLE_TAGS, "%s%s%s", others ? others : "",
                     others && *others ? "," : "", key);
}

bool pmu_is_title_tag(const char *title_tags, const char *key)
{
    pmu_each_part (name, pmu_span_of(title_tags ? title_tags : ""), ',')
        if (pmu_span_is(name, key))
            return true;
    return false;
}

const char *pmu_run_fact(const struct pmu_run *run, const char *key)
{
    return value_of(run, PMU_REMARK_FACT, key);
}

const char *pmu_run_tag(const struct pmu_run *run, const char *key)
{
    return value_of(run, PMU_REMARK_TAG, key);
}

bool pmu_run_fact_u64(const struct pmu_run *run, const char *key, uint64_t *value)
{
    const char *text = pmu_run_fact(run, key);
    return text && pmu_parse_u64(pmu_span_of(text), value);
}

bool pmu_run_tag_u64(const struct pmu_run *run, const char *key, uint64_t *value)
{
    const char *text = pmu_run_tag(run, key);
    return text && pmu_parse_u64(pmu_span_of(text), value);
}

bool pmu_run_fact_real(const struct pmu_run *run, const char *key, double *value)
{
    const char *text = pmu_run_fact(run, key);
    return text && pmu_parse_real(pmu_span_of(text), value);
}

bool pmu_run_remark_holds(const struct pmu_run *run, pmu_id id)
{
    const struct pmu_remark *row = &run->catalog.remarks.at[id];
    bool is_replaceable = row->kind == PMU_REMARK_FACT || row->kind == PMU_REMARK_TAG;
    return id && (!is_replaceable || last_remark(&run->catalog, row->kind, row->key) == id);
}

void pmu_run_add_history(struct pmu_run *run, const char *tool, const char *arguments)
{
    pmu_vec_push(&run->catalog.remarks, remark(run, PMU_REMARK_HISTORY, tool, arguments));
}

void pmu_run_warn(struct pmu_run *run, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    PMU_AUTO_FREE char *text = pmu_vformat(format, arguments);
    va_end(arguments);
    struct pmu_remark warning = remark(run, PMU_REMARK_WARNING, "", text);
    pmu_set_intern(&run->catalog.remarks, &warning);
}

struct pmu_error *pmu_run_salvage(struct pmu_run *run, struct pmu_error *error)
{
    if (!error || error->kind != PMU_ERROR_DAMAGED)
        return error;
    if (!pmu_run_fact(run, PMU_FACT_SALVAGED)) {
        pmu_run_set_fact(run, PMU_FACT_SALVAGED, "%s", error->message);
        pmu_run_warn(run, "salvaged, and so incomplete: %s", error->message);
    }
    pmu_error_destroy(error);
    return NULL;
}

void pmu_run_add_loss(struct pmu_run *run, const char *reason, pmu_id event, uint64_t amount)
{
    if (amount)
        pmu_vec_push(&run->catalog.losses,
                     (struct pmu_loss){amount, pmu_intern_text(&run->catalog, reason), event});
}

uint64_t pmu_run_loss(const struct pmu_run *run, const char *reason)
{
    pmu_id id = pmu_strings_find(&run->catalog.strings, pmu_span_of(reason));
    uint64_t total = 0;
    pmu_each (loss, &run->catalog.losses)
        if (loss->reason == id)
            total += loss->amount;
    return total;
}

static char *left_out_key(const struct pmu_run *run, pmu_id event)
{
    return pmu_format("left_out(%s)", pmu_text(&run->catalog, run->catalog.events.at[event].name));
}

void pmu_run_leave_out_event(struct pmu_run *run, pmu_id event)
{
    PMU_AUTO_FREE char *key = left_out_key(run, event);
    pmu_run_set_fact(run, key, "1");
}

bool pmu_run_lacks_event(const struct pmu_run *run, pmu_id event)
{
    PMU_AUTO_FREE char *key = left_out_key(run, event);
    return pmu_run_fact(run, key);
}
