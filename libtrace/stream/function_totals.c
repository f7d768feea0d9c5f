#include "libtrace/stream/function_totals.h"

#include "libtrace/model/names.h"

void pmu_function_totals_deinit(struct pmu_function_totals *totals)
{
    pmu_set_deinit(&totals->keys);
    pmu_vec_deinit(&totals->rows);
}

static void add(struct pmu_function_totals *totals, struct pmu_function_total more)
{
    uint32_t id = pmu_set_intern(&totals->keys, &more.key);
    if (id == totals->rows.count)
        pmu_vec_push(&totals->rows, (struct pmu_function_total){more.key});
    totals->rows.at[id].samples += more.samples;
    totals->rows.at[id].extra_period += more.extra_period;
}

void pmu_function_totals_add(struct pmu_function_totals *totals, const struct pmu_run *run,
                             const struct pmu_total_row *rows, size_t count)
{
    const struct pmu_naming *namings = pmu_namings_by_location(run);
    for (const struct pmu_total_row *row = rows; row < rows + count; row++) {
        struct pmu_location location = run->catalog.locations.at[row->location];
        pmu_id symbol = namings[row->location].symbol;
        if (symbol)
            location = (struct pmu_location){.module = location.module};
        struct pmu_function_total_key key = {row->event,    row->thread,   location.module, symbol,
                                             row->is_exact, location.role, location.offset};
        add(totals, (struct pmu_function_total){key, row->samples, row->extra_period});
    }
}

void pmu_function_totals_subtract(struct pmu_function_totals *totals,
                                  const struct pmu_function_total *rows, size_t count)
{
    for (const struct pmu_function_total *row = rows; row < rows + count; row++)
        add(totals, (struct pmu_function_total){row->key, -row->samples, -row->extra_period});
}

bool pmu_function_totals_are_zero(const struct pmu_function_totals *totals)
{
    pmu_each (row, &totals->rows)
        if (row->samples || row->extra_period)
            return false;
    return true;
}

struct pmu_total_row pmu_locate_function_total(struct pmu_catalog *catalog,
                                               const struct pmu_function_total *row)
{
    struct pmu_function_total_key key = row->key;
    const struct pmu_symbol *symbol = &catalog->symbols.at[key.symbol];
    pmu_id location = 0;
    if (key.module || key.offset || key.symbol) {
        location = (pmu_id)catalog->locations.count;
        pmu_vec_push(
            &catalog->locations,
            (struct pmu_location){key.symbol ? symbol->offset : key.offset, key.module, key.role});
        pmu_vec_push(&catalog->namings, (struct pmu_naming){location, key.symbol});
    }
    return (struct pmu_total_row){key.event,    key.thread,   location,
                                  key.is_exact, row->samples, row->extra_period};
}
