// Prints what the records on standard input know of their code, with tabs between the fields:
//
//   at|data  ADDRESS NAME QUALIFIER [FUNCTION PATH:LINE]...    each location, innermost scope first
//   code     ADDRESS SIZE KIND NAME
//   clash    ADDRESS                                           stored code has another scope there
//   symbol   NAME
//   source   PATH SIZE
#include <inttypes.h>
#include <stdio.h>

#include "libtrace/model/names.h"
#include "libtrace/stream/reader.h"

static void print_location(const struct pmu_run *run, pmu_id id)
{
    const struct pmu_catalog *catalog = &run->catalog;
    const struct pmu_location *place = &catalog->locations.at[id];
    struct pmu_naming naming = pmu_naming_of(run, id);
    const struct pmu_symbol *symbol = &catalog->symbols.at[naming.symbol];
    printf("%s\t0x%" PRIx64 "\t%s\t%s", place->role == PMU_AT_DATA ? "data" : "at",
           pmu_shown_address(run, place->module, place->offset), pmu_text(catalog, symbol->name),
           pmu_text(catalog, symbol->qualifier));
    for (pmu_id scope = naming.scope; scope; scope = catalog->scopes.at[scope].outer) {
        const struct pmu_scope *row = &catalog->scopes.at[scope];
        printf("\t%s\t%s:%" PRIu32, pmu_text(catalog, row->function), pmu_text(catalog, row->file),
               row->line);
    }
    putchar('\n');
    pmu_id of_code = pmu_scope_at(run, place->module, place->offset);
    if (place->role == PMU_AT_INSTRUCTION && of_code && of_code != naming.scope)
        printf("clash\t0x%" PRIx64 "\n", pmu_shown_address(run, place->module, place->offset));
}

static struct pmu_error *print_run(struct pmu_sink *sink, struct pmu_run *run)
{
    static const char *const kinds[] = {"native", "thumb", "data"};
    const struct pmu_catalog *catalog = &run->catalog;
    (void)sink;
    for (pmu_id id = 1; id < catalog->locations.count; id++)
        print_location(run, id);
    pmu_each (code, &catalog->code) {
        pmu_id symbol = pmu_function_at(run, code->module, code->offset);
        if (code->module)
            printf("code\t0x%" PRIx64 "\t%zu\t%s\t%s\n",
                   pmu_shown_address(run, code->module, code->offset), code->bytes.size,
                   kinds[code->kind], pmu_text(catalog, catalog->symbols.at[symbol].name));
    }
    pmu_each (symbol, &catalog->symbols)
        if (symbol->name)
            printf("symbol\t%s\n", pmu_text(catalog, symbol->name));
    pmu_each (source, &catalog->sources)
        if (source->file)
            printf("source\t%s\t%zu\n", pmu_text(catalog, source->file), source->text.size);
    return NULL;
}

int main(void)
{
    static const struct pmu_sink_ops ops = {.end = print_run};
    struct pmu_sink sink = {&ops, .wants = PMU_WANT_COPY};
    PMU_AUTO(pmu_input_destroy_at) struct pmu_input *input = pmu_input_from_fd(0);
    struct pmu_error *error = pmu_read_records(input, false, &sink);
    if (!error)
        return 0;
    (void)fprintf(stderr, "%s\n", error->message);
    pmu_error_destroy(error);
    return 1;
}
