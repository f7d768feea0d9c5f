// Formulas, event codes and CPU models.
#include <math.h>

#include "formats/metrics/load.h"
#include "libtrace/metrics/bind.h"
#include "tests/support/unit.h"

// The value of the metric x, where the event a is 6 and there is no other.
static double value_of(const char *text)
{
    PMU_AUTO_DEFINITIONS definitions = {0};
    assert_ok(pmu_load_metric_text(&definitions, "test", pmu_span_of(text)));
    PMU_AUTO_MATCHER matcher = pmu_event_matcher(&(struct pmu_bind_context){
        &definitions, .available = &(struct pmu_available_event){"a", "msec"},
        .available_count = 1});
    PMU_AUTO_FORMULA formula = {0};
    pmu_bind(&matcher, "x", 0, &formula);
    PMU_AUTO_FREE double *results = pmu_alloc(formula.steps.count, sizeof(*results));
    return pmu_formula_evaluate(&formula, (double[]){6}, results);
}

TEST(formulas_have_their_values)
{
    static const struct {
        const char *text;
        double value;
    } cases[] = {
        {"x = 1 + 2 * 3 - 8 / 4 / 2", 6},
        {"x = -a - -1", -5},
        {"x = 1e-3 * 0x10 + .5", 0.516},
        {"x = 1 < 2 & 2 >= 3 | !0", 1},
        {"x = 1 if a < 5 else 2 if a < 7 else 3", 2},
        {"x = a if 1 else absent", 6},
        {"x = 1 / 0 if a < 0 else 4", 4},
        {"x = min(9, a, 7) + max(1, 2) + abs(-1) + sqrt(4) + pow(2, 3) + 7 % 4", 22},
        {"x = absent ?? a + 1 ?? 0", 7},
        {"x = a + optional(absent) + sum(absent, a, 1)", 13},
        {"x = has_event(a) + 2 * has_event(absent) + seconds(a)", 1.006},
        {"x = 2\nx = x * a", 12},
        {"let h = a / 2\nx = H +\n  {A}", 9},
        {"shared #midr = 0x410fd492\nx = strcmp_cpuid_str(0x410fd490) - "
         "strcmp_cpuid_str(0x410fd493)",
         1},
    };
    for (size_t i = 0; i < PMU_COUNT_OF(cases); i++)
        assert_near(value_of(cases[i].text), cases[i].value, 1e-12);
}

TEST(what_has_no_value_stays_so)
{
    static const char *const cases[] = {
        "x = a / 0",    "x = max(0, 1 / (a - 6))", "x = d_ratio(1, 0)", "x = 1 if a / 0 > 1 else 2",
        "x = sqrt(-1)", "x = sum(absent, gone)",   "x = y\ny = x"};
    for (size_t i = 0; i < PMU_COUNT_OF(cases); i++)
        assert_true(isnan(value_of(cases[i])));
}

TEST(size_is_limited)
{
    PMU_AUTO_DEFINITIONS definitions = {0};
    PMU_AUTO_BUFFER text = {0};
    pmu_put(&text, "x = ");
    pmu_put_repeated(&text, '(', 100000);
    assert_error(pmu_load_metric_text(&definitions, "test", pmu_buffer_span(&text)),
                 PMU_ERROR_FAILED, "operations deep");
    text.count = 0;
    pmu_put(&text, "x = a\n");
    for (int i = 0; i < 64; i++)
        pmu_put(&text, "x = x + x\n");
    assert_true(isnan(value_of(pmu_buffer_text(&text))));
}

TEST(cpuids_give_models)
{
    static const char *const cases[][2] = {
        {"GenuineIntel,6,85,4", "skylakex"}, {"GenuineIntel-6-8C-1", "icelake"},
        {"GenuineIntel,6,15,11", "core2"},   {"AuthenticAMD,23,1,2", "zen1"},
        {"AuthenticAMD,23,49,0", "zen2"},    {"AuthenticAMD,25,33,0", "zen3"},
        {"AuthenticAMD-25-11", "zen4"},      {"0x00000000410fd490", "neoverse-n2"},
        {"0x410fd493", "neoverse-n2-r0p3"},  {"Sapphire Rapids", "sapphirerapids"},
    };
    PMU_AUTO_DEFINITIONS definitions = {0};
    assert_ok(pmu_load_builtin_metrics(&definitions));
    for (size_t i = 0; i < PMU_COUNT_OF(cases); i++)
        assert_string_equal(pmu_cpu_model_name(pmu_cpu_model_find(&definitions, cases[i][0])),
                            cases[i][1]);
    assert_null(pmu_cpu_model_find(&definitions, "GenuineIntel,6,255,0"));
}

TEST(names_give_codes)
{
    static const struct {
        const char *model, *name;
        uint64_t config;
    } cases[] = {
        {"skylake", "int_misc.recovery_cycles", 0x10d},
        {"haswell", "INT_MISC:RECOVERY_CYCLES:u", 0x100030d},
        {"icelake", "cpu/INT_MISC.RECOVERY_CYCLES,cmask=1,edge/", 0x104010d},
        {"icelake", "INT_MISC.RECOVERY_CYCLES:c1:e1", 0x104010d},
        {"alderlake", "cpu_core/TOPDOWN.SLOTS/k", 0x400},
        {"skylake", "INSTR_RETIRED_ANY:FIXC0", 0xc0},
        {"haswell", "UOPS_RETIRED.TOTAL_CYCLES", 0x108001c2},
        {"ivybridge", "UOPS_RETIRED.TOTAL_CYCLES", 0xa8001c2},
        {"sapphirerapids", "FRONTEND_RETIRED.LATENCY_GE_4", 0x1c6},
        {"GenuineIntel-6-AD", "FRONTEND_RETIRED.LATENCY_GE_4", 0x3c6},
        {"zen4", "cpu/event=0x1a0,umask=0x1e/", 0x100001ea0},
        {"neoverse-n3", "armv8_pmuv3_0/event=0x8162/", 0x8162},
    };
    PMU_AUTO_DEFINITIONS definitions = {0};
    assert_ok(pmu_load_builtin_metrics(&definitions));
    struct pmu_encoding encoding;
    for (size_t i = 0; i < PMU_COUNT_OF(cases); i++) {
        const struct pmu_cpu_model *cpu = pmu_cpu_model_find(&definitions, cases[i].model);
        assert_true(pmu_encode_event(&definitions, cpu, cases[i].name, &encoding));
        assert_int_equal(encoding.config, cases[i].config);
    }
    assert_false(pmu_encode_event(&definitions, NULL, "UOPS_ISSUED.ANY", &encoding));
}

static bool are_one_event(const struct pmu_definitions *definitions, const char *model,
                          const char *a, const char *b)
{
    const struct pmu_cpu_model *cpu = model ? pmu_cpu_model_find(definitions, model) : NULL;
    PMU_AUTO_IDENTITY first = {0};
    PMU_AUTO_IDENTITY second = {0};
    pmu_identify_event(definitions, cpu, cpu != NULL, pmu_span_of(a), &first);
    pmu_identify_event(definitions, cpu, cpu != NULL, pmu_span_of(b), &second);
    return strcmp(pmu_buffer_text(&first.key), pmu_buffer_text(&second.key)) == 0 &&
           first.modes == second.modes && first.class == second.class &&
           first.core.size == second.core.size;
}

TEST(only_terms_that_change_the_count_make_another_event)
{
    static const struct {
        const char *a, *b;
        bool are_one;
    } cases[] = {
        {"cycles/period=100003/u", "cycles:u", true},
        {"cycles//k", "cycles:k", true},
        {"cycles/freq=99,call-graph=dwarf,stack-size=64,max-stack=9/:upp", "cycles:u", true},
        {"cycles/branch_type=any,name='a,b/c'/", "cycles", true},
        {"cpu-clock/period=1000000/", "cpu-clock", true},
        {"faults/period=10/", "page-faults", true},
        {"cpu_cycles/period=9/", "cpu_cycles", true},
        {"cpu_clk_unhalted.thread/period=9/", "CPU_CLK_UNHALTED.THREAD", true},
        {"NEW_EVENT.ANY/period=9/", "new_event.any", true},
        {"r01c2/period=9/u", "r01c2:u", true},
        {"r01c2/cmask=2,period=9/", "r20001c2", true},
        {"UOPS_ISSUED.ANY/cmask=1,inv,period=9/", "UOPS_ISSUED.ANY:c1:i1", true},
        {"cpu/event=0xc2,umask=1,max-stack=9,branch_type=any/", "r01c2", true},
        {"cpu_atom/cycles,period=9/u", "cpu_atom/cycles/u", true},
        {"sched:sched_switch/period=9/", "sched:sched_switch", true},
        {"msr/tsc,period=9,name=t/", "msr/tsc/", true},
        {"ibs_op/period=4096/", "ibs_op//", true},
        {"cycles/period=9/u", "cycles", false},
        {"cycles/cmask=1/", "cycles", false},
        {"cycles/period=9,inv/", "cycles", false},
        {"cycles/config=1/", "cycles", false},
        {"cycles/no-inherit/", "cycles", false},
        {"cycles/novel=1/", "cycles", false},
        {"cycles/name=instructions/", "instructions", false},
        {"r01c2/edge/", "r01c2", false},
        {"mem-loads/ldlat=30/", "mem-loads/ldlat=60/", false},
        {"ibs_op/cnt_ctl=1,period=4096/", "ibs_op//", false},
        {"imc/event=4,umask=3/", "imc/event=4,umask=12/", false},
        {"imc/event=0x3c/", "r003c", false},
        {"ops/time", "ops", false},
        {"ops/time", "ops/period", false},
    };
    PMU_AUTO_DEFINITIONS definitions = {0};
    assert_ok(pmu_load_builtin_metrics(&definitions));
    for (size_t i = 0; i < PMU_COUNT_OF(cases); i++)
        if (are_one_event(&definitions, NULL, cases[i].a, cases[i].b) != cases[i].are_one ||
            are_one_event(&definitions, "skylake", cases[i].a, cases[i].b) != cases[i].are_one)
            fail_msg("%s and %s", cases[i].a, cases[i].b);
}

TEST(an_event_with_terms_goes_within_its_core)
{
    static const char *const cases[][2] = {{"cycles", "cpu_atom/cycles/"},
                                           {"cycles/period=9/u", "cpu_atom/cycles,period=9/u"},
                                           {"cpu_atom/cycles/u", "cpu_atom/cycles/u"}};
    for (size_t i = 0; i < PMU_COUNT_OF(cases); i++) {
        PMU_AUTO_BUFFER name = {0};
        pmu_put_event_on_core(&name, "cpu_atom", pmu_span_of(cases[i][0]));
        assert_string_equal(pmu_buffer_text(&name), cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(formulas_have_their_values),
        cmocka_unit_test(what_has_no_value_stays_so),
        cmocka_unit_test(size_is_limited),
        cmocka_unit_test(cpuids_give_models),
        cmocka_unit_test(only_terms_that_change_the_count_make_another_event),
        cmocka_unit_test(an_event_with_terms_goes_within_its_core),
        cmocka_unit_test(names_give_codes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
