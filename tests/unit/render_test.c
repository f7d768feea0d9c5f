#include "formats/read/importer.h"
#include "formats/write/escape.h"
#include "formats/write/table/arrange.h"
#include "formats/write/table/render.h"
#include "formats/write/table/shorten.h"
#include "tests/support/transcript.h"
#include "tests/support/unit.h"

static void add_row(struct pmu_table *table, const char *name, struct pmu_cell pct, uint64_t cycles)
{
    struct pmu_cell *cells = pmu_table_add_row(table);
    cells[0] = pmu_table_text(table, name);
    cells[1] = pct;
    cells[2] = pmu_cell_count(cycles);
}

static struct pmu_table profile(void)
{
    struct pmu_table table = {.kind = "agg"};
    pmu_table_add_column(&table, (struct pmu_column){.name = "sym"});
    pmu_table_add_column(
        &table, (struct pmu_column){"pct(cycles)", "%", PMU_COLUMN_DERIVED, PMU_COLUMN_SHARE, 0});
    pmu_table_add_column(&table, (struct pmu_column){"cycles", .role = PMU_COLUMN_ADDITIVE});
    add_row(&table, "a_b", pmu_cell_real(0.5), 12);
    add_row(&table, "f<x, y>", pmu_cell_real(99.49999), 1234567);
    add_row(&table, "#\t", (struct pmu_cell){0}, 0);
    pmu_notes_add(&table.notes, "samples", 1000);
    pmu_notes_set(&table.notes, "cpus", "8");
    pmu_notes_warn(&table.notes, "50%% lost");
    return table;
}

static void render(const struct pmu_table *table, const char *format,
                   struct pmu_render_options options, struct pmu_output *output)
{
    struct pmu_renderer *renderer = pmu_renderer_create(format, &options, output);
    assert_ok(pmu_render_rows(renderer, table));
    assert_ok(pmu_render_end(renderer, table));
    pmu_renderer_destroy(renderer);
}

static void assert_renders(const char *format, struct pmu_render_options options, const char *text)
{
    PMU_AUTO_TABLE table = profile();
    PMU_AUTO(pmu_output_deinit) struct pmu_output output = {.fd = -1};
    render(&table, format, options, &output);
    assert_string_equal(pmu_buffer_text(&output.pending), text);
}

TEST(formats_for_people)
{
    assert_renders("text", (struct pmu_render_options){0},
                   "sym            %     cycles\n"
                   "a_b       0.5000         12\n"
                   "f<x, y>  99.50    1,234,567\n"
                   "#\\t          n/a          0\n"
                   "\n"
                   "1,000 samples\nCpus: 8.\n");
    assert_renders("md", (struct pmu_render_options){0},
                   "| sym           |       % |    cycles |\n"
                   "|:--------------|--------:|----------:|\n"
                   "| a\\_b          |  0.5000 |        12 |\n"
                   "| f&lt;x, y&gt; | 99.50   | 1,234,567 |\n"
                   "| \\#\\\\t         |     n/a |         0 |\n"
                   "\n1,000 samples\n\nCpus: 8.\n\nWarning: 50% lost\n");
    assert_renders(
        "latex", (struct pmu_render_options){.caption = "A & B", .label = "tab:a_b}"},
        "\\begin{table}\n\\centering\n\\caption{A \\& B}\n\\label{tab:a_b-}\n\\smallskip\n"
        "{\\small\\setlength\\tabcolsep{5pt}\\def\\_{\\texttt{\\char95}}%\n"
        "\\begin{tabular}{@{}c@{}}\n"
        "\\begin{tabular}{@{}lrr@{}}\n\\toprule\n"
        "sym & \\% & cycles \\\\\n\\midrule\n"
        "a\\_b & 0.5000 & 12 \\\\\n"
        "f\\textless{}x, y\\textgreater{} & 99.50\\phantom{00} & 1,234,567 \\\\\n"
        "\\#\\textbackslash{}t & n/a & 0 \\\\\n"
        "\\bottomrule\n\\end{tabular} \\\\ \\addlinespace\n"
        "\\parbox{160pt}{\\raggedright\\footnotesize\n1,000 samples.\nCpus: 8.}\n"
        "\\end{tabular}}\n\\end{table}\n% Warning: 50% lost\n");
}

TEST(formats_for_programs)
{
    assert_renders(
        "tsv", (struct pmu_render_options){0},
        "sym\tpct(cycles)\tcycles\na_b\t0.5\t12\nf<x, y>\t99.49999\t1234567\n\\#\\t\t\t0\n"
        "# table: agg\n# key_columns: sym\n# additive_columns: cycles\n# samples: 1000\n"
        "# not_a_total: cpus\n# cpus: 8\n# warning: 50% lost\n# end\n");
    assert_renders(
        "csv", (struct pmu_render_options){0},
        "sym,pct(cycles),cycles\na_b,0.5,12\n\"f<x, y>\",99.49999,1234567\n\"#\t\",,0\n");
}

static void assert_escapes(void (*put)(struct pmu_buffer *, struct pmu_span), const char *text,
                           const char *expected)
{
    PMU_AUTO_BUFFER out = {0};
    put(&out, pmu_span_of(text));
    assert_string_equal(pmu_buffer_text(&out), expected);
}

TEST(text_stays_text)
{
    assert_escapes(pmu_put_for_terminal, "\033[2J\xff\xc2\x9b\u00e9", "\\x1b[2J\\xff\\u009b\u00e9");
    assert_escapes(pmu_put_for_json, "\"\\\n\xc0\x80", "\"\\\"\\\\\\u000a\\\\xc0\\\\x80\"");
    assert_escapes(pmu_put_for_xml, "<a b='&'>\1", "&lt;a b=&#39;&amp;&#39;&gt;\\x01");
    assert_escapes(pmu_put_for_dot, "\"\\N&lt;", "\\\"\\\\N&amp;lt;");
    assert_escapes(pmu_put_for_csv, "=f(\"x\")", "\"'=f(\"\"x\"\")\"");
    assert_escapes(pmu_put_for_csv, "-O2", "-O2");
    assert_escapes(pmu_put_for_latex, "[--\u00e9\u00b1\u4e2d", "{[}-{}-\\'{e}$\\pm${[}U+4E2D{]}");
    assert_escapes(pmu_put_for_latex_code, "a_b<{~} ",
                   "a\\_b{<}{\\char123}{\\char126}{\\char125}~");
    assert_int_equal(pmu_terminal_width(pmu_span_of("e\u0301\u4e2d")), 3);
}

TEST(long_names_lose_their_least_telling_parts_first)
{
    static const char name[] = "std::map<Key, std::vector<long int>>::operator<<(stream&, int)";
    static const struct {
        size_t width;
        const char *text;
    } cases[] = {
        {62, name},
        {61, "std::map<Key, vector<long int>>::operator<<(stream&, int)"},
        {55, "std::map<Key, vector<...>>::operator<<(stream&, int)"},
        {45, "std::map<Key, vector<...>>::operator<<(...)"},
        {30, "std::map<...>::operator<<(...)"},
        {29, "std::map::operator<<"},
        {15, "...::operator<<"},
    };
    for (size_t i = 0; i < PMU_COUNT_OF(cases); i++) {
        PMU_AUTO_BUFFER out = {0};
        size_t width = pmu_put_shortened(&out, pmu_span_of(name), cases[i].width);
        assert_string_equal(pmu_buffer_text(&out), cases[i].text);
        assert_int_equal(width, strlen(cases[i].text));
    }
}

// Shortens the names together. `expected` has them with bars between.
static void assert_shortens(const char *const *names, size_t width, const char *expected)
{
    PMU_AUTO_VEC(struct pmu_span) spans = {0};
    for (; *names; names++)
        pmu_vec_push(&spans, pmu_span_of(*names));
    PMU_AUTO(pmu_strings_deinit) struct pmu_strings store = {0};
    pmu_shorten_names(spans.at, spans.count, (struct pmu_room){width, pmu_measure_columns}, &store);
    PMU_AUTO_BUFFER joined = {0};
    pmu_each (span, &spans)
        pmu_putf(&joined, "%s%.*s", joined.count ? "|" : "", PMU_SPAN_ARGS(*span));
    assert_string_equal(pmu_buffer_text(&joined), expected);
}

TEST(shortened_names_keep_what_tells_them_apart)
{
    const char *rust[] = {
        "<alloc::vec::Vec<T> as alloc::vec::spec_from_iter::SpecFromIter<T,I>>::from_iter",
        "<alloc::string::String as core::iter::traits::collect::FromIterator<char>>::from_iter",
        NULL};
    assert_shortens(rust, 24, "<Vec<T>...>::from_iter|<String...>::from_iter");
    const char *templates[] = {"std::sort<std::pair<int, app::Node>*>(first, last)",
                               "std::sort<std::pair<int, app::Edge>*>(first, last)",
                               "std::sort<std::pair<int, app::Node>*>(first, last)", NULL};
    assert_shortens(
        templates, 28,
        "std::sort<...Node>*>(...)|std::sort<...Edge>*>(...)|std::sort<...Node>*>(...)");
    const char *qualified[] = {"clang::ProtoType::Profile (llvm::NodeID&, clang::Context const&)",
                               "app::Reader::read (first_of_all.cc)",
                               "app::Reader::read (other_of_all.cc)", NULL};
    assert_shortens(qualified, 26,
                    "clang::ProtoType::Profile|...::read (first...|...::read (other...");
    const char *plain[] = {"parse_the_first_header_of_a_request",
                           "parse_the_other_header_of_a_request", NULL};
    assert_shortens(plain, 20, "pars...first...quest|pars...other...quest");
}

TEST(any_names_that_differ_still_do)
{
    enum {
        COUNT = 81,
        WIDTH = 16
    };
    PMU_AUTO(pmu_strings_deinit) struct pmu_strings store = {0};
    PMU_AUTO(pmu_strings_deinit) struct pmu_strings shown = {0};
    struct pmu_span names[COUNT];
    for (unsigned i = 0; i < COUNT; i++) {
        PMU_AUTO_FREE char *name = pmu_format("space::visit<Aé%u, list<B%u>, C%u>(D%u)::run", i % 3,
                                              i / 3 % 3, i / 9 % 3, i / 27);
        names[i] = pmu_span_of(pmu_strings_keep(&store, pmu_span_of(name)));
    }
    pmu_shorten_names(names, COUNT, (struct pmu_room){WIDTH, pmu_measure_columns}, &store);
    for (unsigned i = 0; i < COUNT; i++) {
        assert_true(pmu_terminal_width(names[i]) <= WIDTH);
        assert_int_equal(pmu_strings_intern(&shown, names[i]), i + 1);
    }
}

static void assert_fitted(unsigned width, const char *expected)
{
    static const struct pmu_column columns[] = {
        {"sym", .style = PMU_STYLE_NAME},
        {"n", "sample count", PMU_COLUMN_ADDITIVE, .spare = 1},
        {"old", NULL, PMU_COLUMN_DERIVED, .style = PMU_STYLE_FIGURE, .group = "time"},
        {"new", NULL, PMU_COLUMN_DERIVED, .style = PMU_STYLE_PERCENT, .group = "time",
         .decimals = 1},
        {"change", NULL, PMU_COLUMN_DERIVED, .style = PMU_STYLE_FIGURE},
    };
    const char *const texts[][3] = {{"abcdefghijklmnopqrst", "12.5 ± 0.3", "1.01 [0.73, 1.48] ~"},
                                    {"f", "253 ± 58", "n/a"}};
    PMU_AUTO_TABLE table = {0};
    pmu_table_add_columns(&table, columns, PMU_COUNT_OF(columns));
    for (size_t i = 0; i < PMU_COUNT_OF(texts); i++) {
        struct pmu_cell *cells = pmu_table_add_row(&table);
        cells[0] = pmu_table_text(&table, texts[i][0]);
        cells[1] = pmu_cell_count(50);
        cells[2] = pmu_table_text(&table, texts[i][1]);
        cells[3] = pmu_cell_real(i ? 0.01 : 99.99);
        cells[4] = pmu_table_text(&table, texts[i][2]);
    }
    PMU_AUTO(pmu_output_deinit) struct pmu_output output = {.fd = -1};
    assert_ok(pmu_render_table("text", &(struct pmu_render_options){width}, &output, &table));
    assert_string_equal(pmu_buffer_text(&output.pending), expected);
}

TEST(headings_give_way_first_and_numbers_never)
{
    assert_fitted(70, "                      sample  ------ time -------\n"
                      "sym                    count      old         new         change\n"
                      "abcdefghijklmnopqrst      50   12.5 ± 0.3  >99.9%  1.01 [0.73, 1.48] ~\n"
                      "f                         50  253   ± 58    <0.1%   n/a\n");
    assert_fitted(59, "                   ------ time -------\n"
                      "sym                    old         new         change\n"
                      "abcdefg...nopqrst   12.5 ± 0.3  >99.9%  1.01 [0.73, 1.48] ~\n"
                      "f                  253   ± 58    <0.1%   n/a\n");
    assert_fitted(45, "                 ------ time -------\n"
                      "sym                  old         new\n"
                      "abcdef...opqrst   12.5 ± 0.3  >99.9%\n"
                      "f                253   ± 58    <0.1%\n"
                      "\n"
                      "sym                     change\n"
                      "abcdef...opqrst  1.01 [0.73, 1.48] ~\n"
                      "f                 n/a\n");
}

TEST(only_text_is_fitted_and_coloured)
{
    PMU_AUTO_TABLE table = profile();
    add_row(&table, "void sort<std::vector<int>::iterator>(range)", pmu_cell_real(9.99996), 1);
    PMU_AUTO(pmu_output_deinit) struct pmu_output output = {.fd = -1};
    render(&table, "text", (struct pmu_render_options){.width = 44, .colour = true}, &output);
    render(&table, "md", (struct pmu_render_options){.width = 44}, &output);
    const char *text = pmu_buffer_text(&output.pending);
    assert_non_null(strstr(text, "\nvoid sort<...>(...)  \033[31m10.000 \033[0m          1\n"));
    assert_non_null(strstr(text, "::iterator"));
}

TEST(rows_may_come_in_parts)
{
    PMU_AUTO_TABLE table = profile();
    PMU_AUTO(pmu_output_deinit) struct pmu_output output = {.fd = -1};
    struct pmu_renderer *renderer =
        pmu_renderer_create("text", &(struct pmu_render_options){0}, &output);
    assert_ok(pmu_render_rows(renderer, &table));
    output.pending.count = 0;
    pmu_table_pick_rows(&table, (size_t[]){0}, 1);
    assert_ok(pmu_render_rows(renderer, &table));
    assert_string_equal(pmu_buffer_text(&output.pending), "a_b       0.5000         12\n");
    pmu_renderer_destroy(renderer);
}

static struct pmu_error *arrange(struct pmu_table *table, const char *fields, const char *sort_by,
                                 uint64_t top, double limit)
{
    struct pmu_arrangement arrangement = {.top = top, .percent_limit = limit};
    pmu_list_add_split(&arrangement.fields, pmu_span_of(fields));
    pmu_list_add_split(&arrangement.sort_by, pmu_span_of(sort_by));
    struct pmu_error *error = pmu_table_arrange(table, &arrangement);
    pmu_list_deinit(&arrangement.fields);
    pmu_list_deinit(&arrangement.sort_by);
    return error;
}

static void assert_arranges(const char *fields, const char *sort_by, uint64_t top, double limit,
                            const char *csv)
{
    PMU_AUTO_TABLE table = profile();
    PMU_AUTO(pmu_output_deinit) struct pmu_output output = {.fd = -1};
    assert_ok(arrange(&table, fields, sort_by, top, limit));
    render(&table, "csv", (struct pmu_render_options){0}, &output);
    assert_string_equal(pmu_buffer_text(&output.pending), csv);
    const struct pmu_note *cut = pmu_notes_find(&table.notes, "rows_cut");
    assert_int_equal(cut ? cut->total : 0, 3 - table.row_count);
}

TEST(tables_are_ordered_and_cut)
{
    assert_arranges("cycles", "cycles", 0, 0, "cycles\n1234567\n12\n0\n");
    assert_arranges("cycles", "sym", 0, 0, "cycles\n0\n12\n1234567\n");
    assert_arranges("cycles", "pct:asc", 0, 0, "cycles\n12\n1234567\n0\n");
    assert_arranges("cycles,pct,cycles", "%", 1, 0, "cycles,pct(cycles)\n1234567,99.49999\n");
    assert_arranges("cycles", "", 0, 0.5, "cycles\n12\n1234567\n");
    PMU_AUTO_TABLE table = profile();
    assert_error(arrange(&table, "cycle", "", 0, 0), PMU_ERROR_USAGE, "did you mean 'cycles'");
}

TEST(tsv_and_json_are_read_back_as_they_were)
{
    static const char *const formats[] = {"tsv", "json"};
    PMU_AUTO_TABLE table = profile();
    table.columns.at[1].label = NULL;
    table.columns.at[1].decimals = 2;
    add_row(&table, "123", pmu_cell_real(1.0 / 3), INT64_MAX);
    add_row(&table, "0x1f", pmu_cell_real(1e-300), 1);
    add_row(&table, " a\\n\n\"", pmu_cell_real(-2.5), 1);
    pmu_table_add_column(&table, (struct pmu_column){"cpu/a=1,b=2/", .role = PMU_COLUMN_ADDITIVE});
    pmu_notes_deinit(&table.notes);
    table.notes = (struct pmu_notes){0};
    pmu_notes_add(&table.notes, "total(a: b)", 7);
    pmu_notes_set(&table.notes, "cpus", "8");
    pmu_notes_warn(&table.notes, "a\tb");
    PMU_AUTO_RUN *run = pmu_run_create();
    AUTO_TRANSCRIPT expected = transcript_create();
    assert_ok(pmu_send_table(&expected.sink, run, &table));
    for (size_t i = 0; i < PMU_COUNT_OF(formats); i++) {
        PMU_AUTO(pmu_output_deinit) struct pmu_output output = {.fd = -1};
        render(&table, formats[i], (struct pmu_render_options){0}, &output);
        PMU_AUTO(pmu_input_destroy_at)
        struct pmu_input *input = pmu_input_from_memory(pmu_buffer_span(&output.pending));
        AUTO_TRANSCRIPT read = transcript_create();
        assert_ok(pmu_import(
            &(struct pmu_import){input, NULL, &(struct pmu_import_options){0}, &read.sink}, NULL));
        assert_string_equal(pmu_buffer_text(&read.parts[TABLES_PART]),
                            pmu_buffer_text(&expected.parts[TABLES_PART]));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(formats_for_people),
        cmocka_unit_test(formats_for_programs),
        cmocka_unit_test(text_stays_text),
        cmocka_unit_test(long_names_lose_their_least_telling_parts_first),
        cmocka_unit_test(shortened_names_keep_what_tells_them_apart),
        cmocka_unit_test(any_names_that_differ_still_do),
        cmocka_unit_test(headings_give_way_first_and_numbers_never),
        cmocka_unit_test(only_text_is_fitted_and_coloured),
        cmocka_unit_test(rows_may_come_in_parts),
        cmocka_unit_test(tables_are_ordered_and_cut),
        cmocka_unit_test(tsv_and_json_are_read_back_as_they_were),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
