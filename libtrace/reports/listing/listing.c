#include "libtrace/reports/listing/listing.h"

#include "libtrace/aggregate/cells.h"
#include "libtrace/aggregate/display_names.h"
#include "libtrace/aggregate/slices.h"
#include "libtrace/model/event_name.h"
#include "libtrace/reports/listing/columns.h"
#include "libtrace/reports/profile/flat.h"
#include "libtrace/tracepoints/fields.h"

enum {
    PIECE_ROWS = 4096
};

struct chosen_column {
    const struct pmu_listed_column *built_in; // or NULL for a tag or a field
    const char *name;
    const char *tag;                // what it shows, unless it is built in
    bool is_awaited;                // -F named it, and no run has had it yet
    struct pmu_field_values values; // in the batch at hand, if it shows tracepoints
};

struct listing {
    struct pmu_sink sink;
    struct pmu_lister_options options;
    struct pmu_notes *notes;
    const struct pmu_listed_column *kind; // the first data to arrive settles it
    bool has_table;
    bool had_counts; // settles the kind if a filter has left no data
    PMU_VEC(struct chosen_column) columns;
    struct pmu_arena tags;
    struct pmu_run_table first_run; // that has counts
    bool has_emitted;
    struct pmu_table piece;
    struct pmu_buffer scratch;
    struct pmu_streamed_names names;
    uint64_t rows, rows_cut, samples_unlisted, counts_unlisted;
    size_t first_row_of_run; // in the piece
    bool hides_a_run;        // some run had nothing of the kind that is listed
    bool run_is_listed, run_is_unlisted;
};

static struct listing *listing_of(struct pmu_sink *sink)
{
    return PMU_OWNER(sink, struct listing, sink);
}

static const struct pmu_listed_column *column_named(const struct pmu_listed_column *columns,
                                                    const char *name)
{
    while (columns->name && strcmp(columns->name, name) != 0)
        columns++;
    return columns->name ? columns : NULL;
}

static void start_piece(struct listing *listing)
{
    pmu_table_deinit(&listing->piece);
    listing->first_row_of_run = 0;
    listing->piece.kind = listing->kind == pmu_sample_columns ? "samples" : "counts";
    pmu_each (column, &listing->columns)
        pmu_table_add_column(&listing->piece,
                             (struct pmu_column){
                                 .name = column->name,
                                 .role = column->built_in && column->built_in->is_amount
                                             ? PMU_COLUMN_DERIVED
                                             : PMU_COLUMN_KEY,
                                 .decimals = column->built_in ? column->built_in->decimals : 0,
                             });
}

static struct pmu_error *unknown_column(const struct pmu_listed_column *columns, const char *name)
{
    PMU_AUTO_BUFFER known = {0};
    for (; columns->name; columns++)
        pmu_putf(&known, "%s, ", columns->name);
    return pmu_misuse(
        "no column or tag is named '%s'; the columns are %sany tag, and any field of a tracepoint",
        name, pmu_buffer_text(&known));
}

// `run` is NULL if there was no data at all.
static void choose_columns(struct listing *listing, const struct pmu_listed_column *kind,
                           const struct pmu_run *run, pmu_fields recorded)
{
    listing->kind = kind;
    pmu_each (name, listing->options.fields) {
        const struct pmu_listed_column *column = column_named(kind, *name);
        const char *tag = pmu_arena_copy(&listing->tags, pmu_key_of_column(*name)).at;
        bool is_awaited = !column && run && strcmp(tag, PMU_TAG_EXIT) != 0;
        pmu_vec_push(&listing->columns, (struct chosen_column){column, *name, tag, is_awaited});
    }
    for (const struct pmu_listed_column *column = kind;
         column->name && listing->options.fields->count == 0; column++)
        if (column->when == PMU_LISTED_ALWAYS ||
            (column->when == PMU_LISTED_IF_HYBRID && run && pmu_has_core_types(&run->catalog)) ||
            (column->when == PMU_LISTED_IF_RECORDED && (recorded & PMU_BIT(column->field))))
            pmu_vec_push(&listing->columns, (struct chosen_column){column, column->name});
    if (!listing->options.fields->count && kind == pmu_sample_columns && run &&
        PMU_WITH_TRACEEVENT && pmu_run_has_field(run, PMU_TRACEPOINT_TEXT))
        pmu_vec_push(&listing->columns, (struct chosen_column){column_named(kind, "text"), "text"});
    start_piece(listing);
    // The column stays hidden unless a run fails, and so no row goes out before the last has ended.
    if (listing->options.shows_failures && kind == pmu_count_columns &&
        !listing->options.fields->count) {
        pmu_vec_push(&listing->columns, (struct chosen_column){NULL, PMU_TAG_EXIT, PMU_TAG_EXIT});
        pmu_table_add_column(&listing->piece,
                             (struct pmu_column){PMU_TAG_EXIT, .flags = PMU_COLUMN_HIDDEN});
        listing->options.is_whole = true;
    }
}

static bool is_recorded(const struct pmu_listed_row *row, enum pmu_field field)
{
    if (field == PMU_FIELD_EVENT || field == PMU_FIELD_THREAD || field == PMU_FIELD_LOCATION)
        return true;
    return pmu_batch_has(row->batch, field) &&
           (field == PMU_FIELD_CHAIN || // which may have been unwound since
            pmu_event_has(&row->run->catalog, row->batch->event[row->row], field));
}

// Numbers sort as numbers.
static struct pmu_cell cell_of_field(struct listing *listing, const char *text)
{
    return pmu_copy_cell(&listing->piece,
                         pmu_key_cell(&(struct pmu_key){.type = PMU_KEY_NUMBER}, text));
}

static struct pmu_error *decode_fields(struct listing *listing, struct pmu_run *run,
                                       const struct pmu_batch *batch)
{
    pmu_each (column, &listing->columns) {
        column->values.starts.count = 0;
        if (column->built_in && column->built_in->field == PMU_FIELD_TEXT)
            PMU_TRY(pmu_decode_field(run, batch, PMU_TRACEPOINT_TEXT, &column->values));
        else if (!column->built_in && pmu_means_field(run, column->tag))
            PMU_TRY(pmu_decode_field(run, batch, column->tag, &column->values));
    }
    return NULL;
}

static struct pmu_error *add_row(struct listing *listing, struct pmu_listed_row *row)
{
    if (listing->options.most_rows && listing->rows == listing->options.most_rows) {
        listing->rows_cut++;
        return NULL;
    }
    listing->rows++;
    row->table = &listing->piece;
    row->scratch = &listing->scratch;
    row->names = &listing->names;
    struct pmu_cell *cell = pmu_table_add_row(&listing->piece);
    pmu_each (column, &listing->columns) {
        const char *decoded = pmu_field_value(&column->values, row->row);
        if (*decoded)
            *cell = cell_of_field(listing, decoded);
        else if (!column->built_in)
            *cell = pmu_table_text(&listing->piece, pmu_run_tag(row->run, column->tag));
        else if (is_recorded(row, column->built_in->field))
            *cell = column->built_in->cell(row, column->built_in->field);
        cell++;
    }
    if (listing->options.is_whole || listing->piece.row_count < PIECE_ROWS)
        return NULL;
    PMU_TRY(listing->options.emit(listing->options.context, &listing->piece, false));
    listing->has_emitted = true;
    start_piece(listing);
    return NULL;
}

// Gives a tag a column if the run differs from the first in it. All the rows so far agree with
// that.
static void list_tag(struct listing *listing, const struct pmu_run *run, const char *tag)
{
    const struct pmu_run_group *first = listing->first_run.groups.at;
    const char *usual = pmu_run_property(&first->tags, tag);
    if (strcmp(usual ?: "", pmu_run_tag(run, tag) ?: "") == 0 ||
        pmu_span_is_one_of(pmu_span_of(tag),
                           PMU_TAG_RUN " " PMU_TAG_FILE " " PMU_TAG_EXIT " " PMU_SLICE_TAG) ||
        pmu_is_title_tag(pmu_run_fact(run, PMU_FACT_TITLE_TAGS), tag) ||
        pmu_is_title_tag(pmu_run_property(&first->facts, PMU_FACT_TITLE_TAGS), tag))
        return;
    pmu_each (column, &listing->columns)
        if (!column->built_in && strcmp(column->tag, tag) == 0)
            return;
    if (listing->has_emitted) {
        pmu_notes_warn(listing->notes,
                       "runs differ in '%s', which has no column, so a reader would take them for "
                       "repeats; add it with -F",
                       tag);
        return;
    }
    PMU_AUTO_FREE char *name = pmu_format(column_named(listing->kind, tag) ? "tag(%s)" : "%s", tag);
    pmu_vec_push(&listing->columns,
                 (struct chosen_column){NULL, pmu_arena_copy(&listing->tags, pmu_span_of(name)).at,
                                        pmu_arena_copy(&listing->tags, pmu_span_of(tag)).at});
    size_t column = pmu_table_add_column(&listing->piece, (struct pmu_column){name});
    for (size_t row = 0; row < listing->piece.row_count; row++)
        pmu_table_row(&listing->piece, row)[column] = pmu_table_text(&listing->piece, usual);
}

// Without them, the counts of unlike runs would come back as repeats.
static void list_differing_tags(struct listing *listing, const struct pmu_run *run)
{
    if (!listing->first_run.groups.count)
        pmu_run_table_add_run(&listing->first_run, run);
    pmu_each (tag, &listing->first_run.groups.at[0].tags)
        list_tag(listing, run, tag->key);
    pmu_each (remark, &run->catalog.remarks)
        if (remark->kind == PMU_REMARK_TAG && remark->key)
            list_tag(listing, run, pmu_text(&run->catalog, remark->key));
}

static struct pmu_error *mixed_with_table(void)
{
    return pmu_fail("a table cannot be listed together with anything else; write records with "
                    "-f pmu, or merge tables with pmu-agg");
}

static struct pmu_error *take_samples(struct pmu_sink *sink, struct pmu_run *run,
                                      const struct pmu_batch *batch)
{
    struct listing *listing = listing_of(sink);
    if (listing->has_table)
        return mixed_with_table();
    if (!listing->kind && !listing->options.prefers_counts) {
        pmu_fields recorded = 0;
        pmu_each (event, &run->catalog.events)
            recorded |= event->fields;
        choose_columns(listing, pmu_sample_columns, run, recorded);
    }
    if (listing->kind != pmu_sample_columns) {
        listing->samples_unlisted += batch->count;
        listing->run_is_unlisted = true;
        return NULL;
    }
    listing->run_is_listed = true;
    PMU_TRY(decode_fields(listing, run, batch));
    struct pmu_listed_row row = {.run = run, .batch = batch};
    pmu_run_fact_u64(run, PMU_FACT_START_TIME, &row.start_time);
    pmu_run_tag_u64(run, PMU_TAG_RUN, &row.run_number);
    for (; row.row < batch->count; row.row++) {
        PMU_TRY(add_row(listing, &row));
        if (pmu_batch_has(batch, PMU_FIELD_BRANCH_COUNT))
            row.first_branch += batch->branch_count[row.row];
    }
    return NULL;
}

static struct pmu_error *take_counts(struct pmu_sink *sink, struct pmu_run *run,
                                     const struct pmu_count *counts, size_t count)
{
    struct listing *listing = listing_of(sink);
    if (listing->has_table)
        return mixed_with_table();
    if (!listing->kind)
        choose_columns(listing, pmu_count_columns, run, 0);
    if (listing->kind != pmu_count_columns) {
        listing->counts_unlisted += count;
        listing->run_is_unlisted = true;
        return NULL;
    }
    if (!listing->run_is_listed && !listing->options.fields->count)
        list_differing_tags(listing, run);
    listing->run_is_listed = true;
    struct pmu_listed_row row = {.run = run};
    pmu_run_tag_u64(run, PMU_TAG_RUN, &row.run_number);
    for (row.count = counts; row.count < counts + count; row.count++)
        PMU_TRY(add_row(listing, &row));
    return NULL;
}

static struct pmu_error *take_table(struct pmu_sink *sink, struct pmu_run *run,
                                    const struct pmu_table *table)
{
    (void)run;
    struct listing *listing = listing_of(sink);
    if (listing->kind || listing->has_table)
        return mixed_with_table();
    listing->has_table = true;
    pmu_table_copy(&listing->piece, table);
    return NULL;
}

static struct pmu_error *take_aggregate(struct pmu_sink *sink, struct pmu_run *run,
                                        struct pmu_aggregate *aggregate)
{
    PMU_AUTO_TABLE table = {0};
    PMU_TRY(pmu_table_of_partial(aggregate, &table));
    return take_table(sink, run, &table);
}

// A run's exit status may come after its rows.
static void fill_in_exit(struct listing *listing, const char *status)
{
    struct pmu_table *piece = &listing->piece;
    size_t column;
    if (!status || !pmu_table_find_column(piece, PMU_TAG_EXIT, &column))
        return;
    for (size_t row = listing->first_row_of_run; row < piece->row_count; row++)
        pmu_table_row(piece, row)[column] = pmu_table_text(piece, status);
    if (pmu_exit_is_failure(status))
        piece->columns.at[column].flags = 0;
}

static struct pmu_error *end(struct pmu_sink *sink, struct pmu_run *run)
{
    struct listing *listing = listing_of(sink);
    if (listing->run_is_listed)
        fill_in_exit(listing, pmu_run_tag(run, PMU_TAG_EXIT));
    pmu_each (column, &listing->columns)
        column->is_awaited = column->is_awaited && !pmu_run_tag(run, column->tag) &&
                             !pmu_run_has_field(run, column->tag);
    listing->first_row_of_run = listing->piece.row_count;
    listing->had_counts |= pmu_run_loss(run, PMU_LOSS_COUNTS_FILTERED) && pmu_run_only_counts(run);
    listing->hides_a_run |= listing->run_is_unlisted && !listing->run_is_listed;
    listing->run_is_listed = listing->run_is_unlisted = false;
    return NULL;
}

static struct pmu_error *finish(struct pmu_sink *sink)
{
    struct listing *listing = listing_of(sink);
    if (!listing->kind && !listing->has_table)
        choose_columns(listing,
                       listing->options.prefers_counts || listing->had_counts ? pmu_count_columns
                                                                              : pmu_sample_columns,
                       NULL, 0);
    pmu_each (column, &listing->columns)
        if (column->is_awaited && listing->kind)
            return unknown_column(listing->kind, column->name);
    if (listing->kind == pmu_sample_columns)
        pmu_drop_whole_run_notes(listing->notes);
    if (listing->rows_cut)
        pmu_notes_add(listing->notes, "rows_cut", listing->rows_cut);
    if (listing->samples_unlisted)
        pmu_notes_add(listing->notes, "samples_not_listed", listing->samples_unlisted);
    if (listing->counts_unlisted)
        pmu_notes_add(listing->notes, "counts_not_listed", listing->counts_unlisted);
    if (listing->hides_a_run && !listing->options.prefers_counts)
        pmu_notes_warn(listing->notes,
                       "some runs have samples and others only counts, and one table "
                       "lists one kind; pick with --counts or --where");
    return listing->options.emit(listing->options.context, &listing->piece, true);
}

static void destroy(struct pmu_sink *sink)
{
    struct listing *listing = listing_of(sink);
    pmu_each (column, &listing->columns)
        pmu_field_values_deinit(&column->values);
    pmu_vec_deinit(&listing->columns);
    pmu_arena_deinit(&listing->tags);
    pmu_run_table_deinit(&listing->first_run);
    pmu_table_deinit(&listing->piece);
    pmu_buffer_deinit(&listing->scratch);
    pmu_streamed_names_deinit(&listing->names);
    free(listing);
}

struct pmu_sink *pmu_lister_create(const struct pmu_lister_options *options,
                                   struct pmu_notes *notes)
{
    static const struct pmu_sink_ops ops = {
        .samples = take_samples,
        .counts = take_counts,
        .table = take_table,
        .aggregate = take_aggregate,
        .end = end,
        .finish = finish,
        .destroy = destroy,
    };
    struct listing *listing = PMU_NEW(struct listing);
    // Rows stay in order of time, whether or not they show it.
    *listing = (struct listing){{&ops, .wants = PMU_FIELD(TIME)}, *options, notes};
    for (const struct pmu_listed_column *column = pmu_sample_columns; column->name; column++) {
        bool is_shown = options->fields->count ? pmu_list_has(options->fields, column->name)
                                               : column->when != PMU_LISTED_ON_REQUEST;
        if (is_shown && !options->prefers_counts)
            listing->sink.wants |= PMU_BIT(column->field) | column->wants;
    }
    bool may_show_fields = !options->fields->count;
    pmu_each (name, options->fields)
        may_show_fields |= !column_named(pmu_sample_columns, *name);
    if (may_show_fields && !options->prefers_counts)
        listing->sink.wants |= PMU_FIELD(RAW);
    return &listing->sink;
}
