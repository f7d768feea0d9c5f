// RFC 4180's fields, with the line ends of Unix. There is no place for notes.
#include "formats/write/escape.h"
#include "formats/write/table/format.h"

static void put_header(struct pmu_renderer *renderer, const struct pmu_table *table)
{
    pmu_put_delimited_header(renderer, table, ',', pmu_put_for_csv);
}

static void put_row(struct pmu_renderer *renderer, const struct pmu_table *table, size_t row)
{
    pmu_put_delimited_row(renderer, pmu_table_row(table, row), ',', pmu_put_for_csv);
}

const struct pmu_table_format pmu_csv_format = {"csv", NULL, put_header, put_row, NULL};
