// Prints what the second reader finds in a stream, in the tools' own forms where they have one.
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/second_reader.h"

static const char usage[] = "usage: second-reader VIEW <STREAM\n"
                            "  rows      every row of every chunk, without zeros outside SMPL\n"
                            "  coding    how each column is stored\n"
                            "  schema    every column that the page defines; reads nothing\n"
                            "  samples   as pmu-cat -F comm,pid,tid,event,period,dso,sym,addr,ip,"
                            "callers,brstack\n"
                            "  counts    as pmu-cat --counts -F event,value,unit,status\n"
                            "  partial   for each sum of a partial result: its keys, event, "
                            "samples, period and children";

// The id of the last row before `before` that has this value in the column, or 0.
static uint64_t last_with(struct reader *reader, const char *type, const char *name, uint64_t value,
                          uint64_t before)
{
    uint64_t id = before ? before - 1 : second_find(reader, type)->rows;
    while (id && second_number(reader, type, id, name) != value)
        id--;
    return id;
}

// Of a row of LOCS or SYMS.
static uint64_t elf_address(struct reader *reader, const char *type, uint64_t row)
{
    uint64_t module = second_number(reader, type, row, "module");
    uint64_t offset = second_number(reader, type, row, "offset");
    for (uint64_t id = 0; (id = last_with(reader, "SEGS", "module", module, id));) {
        uint64_t distance = offset - second_number(reader, "SEGS", id, "offset");
        if (distance < second_number(reader, "SEGS", id, "size"))
            return second_number(reader, "SEGS", id, "address") + distance;
    }
    return offset;
}

static uint64_t run_time_address(struct reader *reader, uint64_t space, uint64_t location)
{
    uint64_t module = second_number(reader, "LOCS", location, "module");
    uint64_t offset = second_number(reader, "LOCS", location, "offset");
    for (;; space = 0) {
        for (uint64_t id = 0; (id = last_with(reader, "MAPS", "module", module, id));)
            if (second_number(reader, "MAPS", id, "space") == space)
                return offset - second_number(reader, "MAPS", id, "offset") +
                       second_number(reader, "MAPS", id, "start");
        if (space == 0)
            return offset;
    }
}

// Printing

static void print_string(struct value value)
{
    for (size_t i = 0; i < value.number; i++) {
        uint8_t byte = value.string[i];
        if (byte == '\\')
            putchar(byte);
        printf(byte >= ' ' && byte <= '~' ? "%c" : "\\x%02x", byte);
    }
}

static void print_text(struct reader *reader, const char *type, uint64_t id, const char *name)
{
    print_string(second_get(reader, "STRS", second_number(reader, type, id, name), "text"));
}

static void print_symbol(struct reader *reader, uint64_t location)
{
    uint64_t name = last_with(reader, "NAMS", "location", location, 0);
    uint64_t symbol = second_number(reader, "NAMS", name, "symbol");
    if (second_number(reader, "SYMS", symbol, "name"))
        print_text(reader, "SYMS", symbol, "name");
    else
        printf("0x%" PRIx64, symbol ? elf_address(reader, "SYMS", symbol)
                                    : elf_address(reader, "LOCS", location));
}

static bool sample_has(struct reader *reader, uint64_t sample, size_t column)
{
    uint64_t fields =
        second_number(reader, "EVNT", second_number(reader, "SMPL", sample, "event"), "fields");
    return second_find(reader, "SMPL")->columns[column].is_present &&
           (column <= PERIOD || fields >> column & 1);
}

// `branch` is the index of the row's first value in the branch columns.
static void print_row(struct reader *reader, const struct table *table, size_t row, size_t branch)
{
    printf("%.4s", table->type);
    for (size_t c = 0; c < table->column_count; c++) {
        const struct column *column = &table->columns[c];
        if (second_is_samples(table) ? !sample_has(reader, row + 1, c)
                                     : !column->values[row].number)
            continue;
        printf("\t%.*s=", column->name_size, column->name);
        if (column->mark == '$')
            print_string(column->values[row]);
        else if (strncmp(column->name + column->name_size, ":STRS", strlen(":STRS")) == 0)
            print_string(second_get(reader, "STRS", column->values[row].number, "text"));
        else if (!second_is_branch_column(table, c))
            printf("%" PRIu64, column->values[row].number);
        else
            for (size_t i = 0; i < table->columns[BRANCH_COUNT].values[row].number; i++)
                printf("%s%" PRIu64, i ? "," : "", column->values[branch + i].number);
    }
    putchar('\n');
}

static void print_branch(struct reader *reader, uint64_t space, uint64_t branch)
{
    uint64_t edge = second_number(reader, "SMPL", branch, "branch_edge");
    uint64_t flags = second_number(reader, "SMPL", branch, "branch_flags");
    printf("0x%" PRIx64 "/0x%" PRIx64 "/%c/%" PRIu64,
           run_time_address(reader, space, second_number(reader, "EDGS", edge, "from")),
           run_time_address(reader, space, second_number(reader, "EDGS", edge, "to")),
           "-MPM"[flags & 3], second_number(reader, "SMPL", branch, "branch_cycles"));
}

static void print_cell(bool is_recorded, uint64_t value)
{
    if (is_recorded)
        printf("%" PRIu64, value);
    putchar('\t');
}

static void print_place(struct reader *reader, uint64_t space, uint64_t location)
{
    if (!location) {
        fputs("[unknown]\t[unknown]\t\t\t", stdout);
        return;
    }
    print_text(reader, "MODS", second_number(reader, "LOCS", location, "module"), "name");
    putchar('\t');
    print_symbol(reader, location);
    printf("\t0x%" PRIx64 "\t0x%" PRIx64 "\t", elf_address(reader, "LOCS", location),
           run_time_address(reader, space, location));
}

static void print_sample(struct reader *reader, uint64_t sample, size_t branch)
{
    uint64_t thread = second_number(reader, "SMPL", sample, "thread");
    uint64_t location = second_number(reader, "SMPL", sample, "location");
    uint64_t space = second_number(reader, "THRD", thread, "space");
    print_text(reader, "THRD", thread, "comm");
    putchar('\t');
    uint64_t pid = second_number(reader, "THRD", thread, "pid");
    uint64_t tid = second_number(reader, "THRD", thread, "tid");
    print_cell(thread && pid != UINT32_MAX, pid);
    print_cell(thread && tid != UINT32_MAX, tid);
    uint64_t event = second_number(reader, "SMPL", sample, "event");
    print_text(reader, "EVNT", event, "name");
    putchar('\t');
    print_cell(second_number(reader, "EVNT", event, "fields") >> PERIOD & 1,
               second_number(reader, "SMPL", sample, "period"));
    print_place(reader, space, location);
    for (uint64_t frame = second_number(reader, "SMPL", sample, "chain"); frame;) {
        print_symbol(reader, second_number(reader, "FRMS", frame, "location"));
        frame = second_number(reader, "FRMS", frame, "caller");
        fputs(frame ? ";" : "", stdout);
    }
    putchar('\t');
    for (size_t i = 0; i < second_number(reader, "SMPL", sample, "branch_count"); i++) {
        fputs(i ? " " : "", stdout);
        print_branch(reader, space, branch + i + 1);
    }
    putchar('\n');
}

static void print_count(struct reader *reader, uint64_t count)
{
    static const char *const statuses[] = {"ok", "not counted", "not supported", "missing"};
    uint64_t event = second_number(reader, "CNTS", count, "event");
    uint64_t status = second_number(reader, "CNTS", count, "status");
    if (status >= sizeof statuses / sizeof *statuses)
        errx(1, "unknown status");
    print_text(reader, "EVNT", event, "name");
    putchar('\t');
    if (status == 0)
        printf("%" PRId64 "e%" PRId32, (int64_t)second_number(reader, "CNTS", count, "digits"),
               (int32_t)second_number(reader, "CNTS", count, "exponent"));
    putchar('\t');
    print_text(reader, "EVNT", event, "unit");
    bool is_printed = status == 0 && second_number(reader, "EVNT", event, "kind") == 2;
    printf("\t%s\n", is_printed ? "printed" : statuses[status]);
}

// Rows of a partial result refer to each other from 0, but to values from 1.
static void print_sum(struct reader *reader, uint64_t sum)
{
    size_t keys = second_find(reader, "AKEY")->rows;
    uint64_t row = second_number(reader, "ASUM", sum, "row");
    uint64_t event = second_number(reader, "ASUM", sum, "event");
    if (!keys || row >= second_find(reader, "AROW")->rows / keys ||
        event >= second_find(reader, "AEVT")->rows)
        errx(1, "undefined row or event");
    for (size_t key = 0; key < keys; key++) {
        uint64_t value = second_number(reader, "AROW", row * keys + key + 1, "value");
        if (value > second_find(reader, "AVAL")->rows)
            errx(1, "undefined value");
        print_string(second_get(reader, "AVAL", value, "name"));
        putchar('\t');
    }
    print_string(second_get(reader, "AEVT", event + 1, "name"));
    putchar('\t');
    print_cell(true, second_number(reader, "ASUM", sum, "samples"));
    print_cell(true, second_number(reader, "ASUM", sum, "period"));
    if (second_number(reader, "AGGR", 1, "has_children"))
        printf("%" PRIu64, second_number(reader, "ASUM", sum, "children"));
    putchar('\n');
}

static void print_chunk(struct reader *reader, const struct table *table, size_t rows)
{
    if (strcmp(reader->view, "partial") == 0 && table == second_find(reader, "AGGR"))
        for (uint64_t sum = 1; sum <= second_find(reader, "ASUM")->rows; sum++)
            print_sum(reader, sum);
    size_t first = second_is_samples(table) ? 0 : table->rows - rows;
    for (size_t row = first, branch = 0; row < first + rows; row++) {
        if (strcmp(reader->view, "rows") == 0)
            print_row(reader, table, row, branch);
        else if (strcmp(reader->view, "samples") == 0 && second_is_samples(table))
            print_sample(reader, row + 1, branch);
        else if (strcmp(reader->view, "counts") == 0 && table == second_find(reader, "CNTS"))
            print_count(reader, row + 1);
        if (second_is_samples(table))
            branch += table->columns[BRANCH_COUNT].values[row].number;
    }
}

static void print_coding(const struct table *table, const struct coding *coding)
{
    const struct column *column = &table->columns[coding->id];
    printf("%.4s.%.*s\t%s\t", table->type, column->name_size, column->name,
           coding->form & IS_COMPRESSED ? "zstd" : "plain");
    if (coding->form & IS_STRINGS)
        printf("strings\t%s\n", coding->form & WIDTH ? "differences" : "verbatim");
    else
        printf("width=%d\tpredictor=%d,context=%d\n", coding->form & WIDTH, coding->method & 15,
               coding->method >> 4);
}

static void print_schema(const struct reader *reader)
{
    for (const struct table *t = reader->tables; t < reader->tables + TYPE_COUNT; t++)
        for (const struct column *c = t->columns; c < t->columns + t->column_count; c++)
            printf("%.4s.%.*s\n", t->type, c->name_size, c->name);
}

int main(int argc, char **argv)
{
    if (argc != 2)
        errx(2, "%s", usage);
    struct reader reader = {argv[1], strcmp(argv[1], "coding") == 0 ? print_coding : NULL,
                            print_chunk};
    second_clear(&reader);
    if (strcmp(reader.view, "schema") == 0)
        print_schema(&reader);
    else
        second_read_stream(&reader);
    free(reader.blocks);
    return 0;
}
