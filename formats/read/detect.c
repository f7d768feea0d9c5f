// Tells the kind of an input by its content, and hands it to that importer.
#include <sys/stat.h>

#include "formats/read/importer.h"
#include "formats/read/unwrap.h"
#include "formats/utf8.h"
#include "libtrace/base/list.h"
#include "libtrace/stream/chunk.h"
#include "libtrace/stream/reader.h"

enum {
    BINARY_HEAD_SIZE = 16,
    FIRST_TEXT_HEAD_SIZE = 64 * 1024,
    LAST_TEXT_HEAD_SIZE = 64 * 1024 * 1024, // a log may follow this much of a program's output
    MOST_WRAPPINGS = 4,
};

static enum pmu_likeness recognize_records(struct pmu_span head)
{
    return pmu_starts_like_records(head) ? PMU_CERTAIN : PMU_UNLIKE;
}

static struct pmu_error *import_records(const struct pmu_import *import)
{
    if (import->has_spare_thread)
        return pmu_read_records_ahead(import->input, import->options->salvage, import->sink);
    return pmu_read_records(import->input, import->options->salvage, import->sink);
}

const struct pmu_importer pmu_records_importer = {"pmu", false, recognize_records, import_records};

bool pmu_starts_with_samples(const char *path)
{
    struct stat status;
    if (!path || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    PMU_AUTO(pmu_input_destroy_at) struct pmu_input *input = NULL;
    pmu_error_destroy(pmu_input_open(path, &input)); // it is reported when the file is read
    struct pmu_span head = input ? pmu_input_glance(input, BINARY_HEAD_SIZE) : (struct pmu_span){0};
    return pmu_perf_data_importer.recognize(head) ||
           (pmu_starts_like_records(head) && pmu_first_run_has_samples(input));
}

// Of kinds that are equally alike, the first wins.
static const struct pmu_importer *const importers[] = {
    &pmu_records_importer,    &pmu_perf_data_importer, &pmu_likwid_importer,
    &pmu_toplev_importer,     &pmu_stat_json_importer, &pmu_stat_importer,
    &pmu_stat_csv_importer,   &pmu_hyperfine_importer, &pmu_gbench_importer,
    &pmu_gbench_csv_importer, &pmu_go_bench_importer,  &pmu_script_importer,
    &pmu_table_importer,      &pmu_folded_importer,
};

static const struct pmu_importer *importer_named(const char *kind)
{
    for (size_t i = 0; i < PMU_COUNT_OF(importers); i++)
        if (strcmp(importers[i]->name, kind) == 0)
            return importers[i];
    return NULL;
}

static const char *list_kinds(struct pmu_buffer *text)
{
    for (size_t i = 0; i < PMU_COUNT_OF(importers); i++)
        pmu_putf(text, "%s%s", i ? ", " : "", importers[i]->name);
    return pmu_buffer_text(text);
}

struct pmu_error *pmu_check_input_kind(const char *kind)
{
    PMU_AUTO_BUFFER kinds = {0};
    return importer_named(kind) ? NULL
                                : pmu_misuse("unknown kind of input '%s'; the kinds are %s", kind,
                                             list_kinds(&kinds));
}

struct guess {
    const struct pmu_importer *importer;
    enum pmu_likeness likeness;
};

static struct guess best_guess(struct pmu_span head, bool is_text)
{
    struct guess best = {0};
    for (size_t i = 0; i < PMU_COUNT_OF(importers) && best.likeness < PMU_CERTAIN; i++) {
        if (importers[i]->is_text != is_text || !importers[i]->recognize)
            continue;
        // Names such as "add" read as addresses, but perf script has no tab between its fields.
        if (importers[i] == &pmu_script_importer && pmu_starts_like_tsv(head))
            continue;
        enum pmu_likeness likeness = importers[i]->recognize(head);
        if (likeness > best.likeness)
            best = (struct guess){importers[i], likeness};
    }
    return best;
}

static struct guess guess_text(struct pmu_input *input)
{
    for (size_t wanted = FIRST_TEXT_HEAD_SIZE;; wanted *= 4) {
        struct pmu_span head = pmu_span_head(pmu_input_glance(input, wanted), wanted);
        bool is_all = head.size < wanted;
        if (!is_all) {
            const char *newline = memrchr(head.at, '\n', head.size);
            head.size = newline ? (size_t)(newline - head.at) + 1 : 0;
        }
        pmu_span_take(&head, PMU_BYTE_ORDER_MARK);
        struct guess guess = best_guess(head, true);
        bool is_binary = head.size && memchr(head.at, '\0', head.size);
        if (guess.likeness >= PMU_LIKELY || is_all || is_binary || wanted >= LAST_TEXT_HEAD_SIZE)
            return is_binary && guess.likeness < PMU_LIKELY ? (struct guess){0} : guess;
    }
}

static struct pmu_error *explain_unknown(struct pmu_input *input)
{
    struct pmu_span head = pmu_input_glance(input, FIRST_TEXT_HEAD_SIZE);
    if (head.size < FIRST_TEXT_HEAD_SIZE)
        PMU_TRY(pmu_input_peek(input, FIRST_TEXT_HEAD_SIZE, &head)); // it may have ended in damage
    if (pmu_span_starts(head, "\177ELF"))
        return pmu_fail(
            "a program, not a recording; record it with pmu-rec, or name it with --exe");
    PMU_AUTO_BUFFER kinds = {0};
    return pmu_fail("not a recording, log or table of a known kind; --from KIND names one of %s; "
                    "perf script's text with few fields needs --script-fields",
                    list_kinds(&kinds));
}

static struct pmu_error *import_plain(const struct pmu_import *import, const char *kind)
{
    struct pmu_span head;
    PMU_TRY(pmu_input_peek(import->input, 1, &head));
    if (head.size == 0)
        return pmu_fail("empty: there is nothing to read");
    if (kind)
        PMU_TRY(pmu_check_input_kind(kind));
    const struct pmu_importer *importer =
        kind ? importer_named(kind)
             : best_guess(pmu_input_glance(import->input, BINARY_HEAD_SIZE), false).importer;
    if (!importer) {
        struct guess guess = guess_text(import->input);
        bool is_stated = import->options->script_fields && guess.likeness < PMU_LIKELY;
        importer = is_stated ? &pmu_script_importer : guess.importer;
    }
    if (!importer)
        return explain_unknown(import->input);
    pmu_input_check_lines(import->input, pmu_refuse_joined_input);
    return importer->import(import);
}

static struct pmu_error *import_wrapped(struct pmu_import import, const char *kind, int depth)
{
    PMU_AUTO(pmu_input_destroy_at) struct pmu_input *inner = NULL;
    PMU_TRY(pmu_unwrap(import.input, &inner));
    if (!inner)
        return import_plain(&import, kind);
    if (depth == MOST_WRAPPINGS)
        return pmu_fail("compressed more than the limit of %d times over", MOST_WRAPPINGS);
    import.input = inner;
    return import_wrapped(import, kind, depth + 1);
}

struct pmu_error *pmu_import(const struct pmu_import *import, const char *kind)
{
    return import_wrapped(*import, kind, 0);
}
