// What redaction does to texts and addresses.
#include "libtrace/redact/texts.h"
#include "tests/support/unit.h"

struct example {
    const char *text, *redacted;
};

// The examples go through one redactor, and their results through another, which changes nothing.
static void assert_redacts(enum pmu_text_kind kind, const struct example *examples)
{
    PMU_AUTO(pmu_fake_addresses_deinit) struct pmu_fake_addresses mover = {0};
    PMU_AUTO(pmu_text_redactor_deinit) struct pmu_text_redactor first = {&mover};
    PMU_AUTO(pmu_text_redactor_deinit) struct pmu_text_redactor second = {&mover, 99};
    for (; examples->text; examples++) {
        const char *expected = examples->redacted ? examples->redacted : examples->text;
        assert_string_equal(pmu_redact_text(&first, kind, examples->text), expected);
        assert_string_equal(pmu_redact_text(&second, kind, expected), expected);
    }
}

TEST(a_slash_in_a_name_is_not_always_a_path)
{
    assert_redacts(PMU_TEXT_NAME, (const struct example[]){
                                      {"operator/"},
                                      {"V::operator/=(V const&)"},
                                      {"f<decltype((a)/(b))>"},
                                      {"net/http.(*conn).serve"},
                                      {"Ljava/lang/String;::hashCode"},
                                      {"Main$$Lambda/0x00000000c0001000.run"},
                                      {"JS:~load node:internal/modules/loader:12:3"},
                                      {"kworker/0:1"},
                                      {"/sec"},
                                      {"cpu/event=0xb7,offcore_rsp=0xc0000001/u"},
                                      {"cpu_core/mem_load_retired.l1_hit/"},
                                      {0},
                                  });
}

TEST(paths_in_names_lose_their_folders)
{
    assert_redacts(PMU_TEXT_NAME,
                   (const struct example[]){
                       {"JS:*f /home/al/My (old) work/a.js:1:2", "JS:*f a.js:1:2"},
                       {"JS:*f /home/al/b/a.js:1:2", "JS:*f dir-000001/a.js:1:2"},
                       {"JS:~ file:///home/al/m.mjs:1:1", "JS:~ file:m.mjs:1:1"},
                       {"py::f:../al/x.py", "py::f:x.py"},
                       {"py::g:al/pkg/x.py", "py::g:x.py"},
                       {"f<(lambda at /al/a.cc:3:4), (lambda at al/b.cc:5:6)>",
                        "f<(lambda at a.cc:3:4), (lambda at b.cc:5:6)>"},
                       {"{unnamed@al/app.cc:3}::go", "{unnamed@dir-000002/app.cc:3}::go"},
                       {"init (my dir/util.c)", "init (dir-000003/util.c)"},
                       {"uprobe:/home/al/app:main", "uprobe:app:main"},
                       {"mem:0xffffffff81234568:w", "mem:0x8000000140000568:w"},
                       {0},
                   });
}

TEST(paths_stay_apart)
{
    assert_redacts(PMU_TEXT_PATH, (const struct example[]){
                                      {"/a/util.c", "util.c"},
                                      {"/b/util.c", "dir-000001/util.c"},
                                      {"util.c", "dir-000002/util.c"},
                                      {"/a/util.c", "util.c"},
                                      {"/al/dir-000001/main.c", "main.c"},
                                      {0},
                                  });
    assert_redacts(PMU_TEXT_QUALIFIER, (const struct example[]){
                                           {"util.c"},
                                           {"a/util.c", "dir-000001/util.c"},
                                           {"#1a2b3c4d; b/util.c", "#1a2b3c4d; dir-000002/util.c"},
                                           {0},
                                       });
}

TEST(near_addresses_keep_their_distance_and_far_ones_do_not)
{
    PMU_AUTO(pmu_fake_addresses_deinit) struct pmu_fake_addresses mover = {0};
    const uint64_t text = 0xffffffff9a000ff0, fixed = 0xffffffffff600000;
    uint64_t moved = pmu_fake_address(&mover, text);
    assert_int_equal(moved, 0x8000000140000ff0);
    assert_int_equal(pmu_fake_address(&mover, text + 0x20), moved + 0x20);
    assert_int_equal(pmu_fake_address(&mover, text - 0x5000), moved - 0x5000);
    assert_int_equal(pmu_fake_address(&mover, moved), moved);
    assert_int_equal(pmu_fake_address_in_module(&mover, text, fixed), 0x8000000240000000);
    assert_int_equal(pmu_fake_address(&mover, 0xc0123456), 0x4000000340000456);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_slash_in_a_name_is_not_always_a_path),
        cmocka_unit_test(paths_in_names_lose_their_folders),
        cmocka_unit_test(paths_stay_apart),
        cmocka_unit_test(near_addresses_keep_their_distance_and_far_ones_do_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
