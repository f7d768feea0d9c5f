// Opening and reading events on a made-up kernel: its fallbacks, its errors, and shared counters.
#include "tests/support/unit.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libtrace/capture/attrs.h"
#include "libtrace/capture/count_batch.h"
#include "libtrace/capture/trial.h"

enum {
    TOPDOWN_RETIRING = 0x8000,
    SMALL_CORE_TYPE = 10,
};

struct kernel {
    int paranoid;
    unsigned max_precision, counters;
    bool has_no_pmu, has_branches, is_old, forbids_all;
    bool pushes_off_on_cpu_1; // a pinned event there has nothing to read
    bool is_hybrid;           // the readouts are then by core type
    unsigned group_size;
    struct pmu_counter_reading readouts[2]; // by CPU
};

// perf_event_open takes no context.
static struct kernel kernel;

static int refusal_of(const struct perf_event_attr *attr, struct pmu_task_and_cpu place,
                      int group_fd)
{
    bool is_hardware = attr->type != PERF_TYPE_SOFTWARE;
    if (kernel.is_old &&
        (attr->read_format & PMU_FORMAT_LOST || attr->sample_type & PERF_SAMPLE_WEIGHT_STRUCT ||
         (attr->inherit && attr->sample_type & PERF_SAMPLE_READ)))
        return EINVAL;
    bool sees_kernel = !attr->exclude_kernel || (attr->sample_type & PERF_SAMPLE_CALLCHAIN &&
                                                 !attr->exclude_callchain_kernel);
    if (kernel.forbids_all || kernel.paranoid > 2 || (kernel.paranoid > 1 && sees_kernel) ||
        (kernel.paranoid > 0 && place.tid < 0))
        return EACCES;
    if (is_hardware && kernel.has_no_pmu)
        return ENOENT;
    if (attr->config == TOPDOWN_RETIRING && group_fd < 0)
        return EINVAL;
    if (attr->precise_ip > kernel.max_precision ||
        attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK ||
        (attr->branch_sample_type && !kernel.has_branches))
        return EOPNOTSUPP;
    return group_fd >= 0 && kernel.counters && kernel.group_size >= kernel.counters ? EINVAL : 0;
}

// A counter is a file that holds one reading, under the id 0.
static int open_event(const struct perf_event_attr *attr, struct pmu_task_and_cpu place,
                      int group_fd)
{
    int refusal = refusal_of(attr, place, group_fd);
    if (refusal)
        return -refusal;
    if (group_fd >= 0 || attr->disabled)
        kernel.group_size = group_fd < 0 ? 1 : kernel.group_size + 1;
    const struct pmu_counter_reading *readout =
        &kernel.readouts[kernel.is_hybrid ? attr->config >> 32 == SMALL_CORE_TYPE : place.cpu == 1];
    uint64_t words[] = {readout->value, readout->enabled, readout->running, 0, 0};
    int fd = memfd_create("counter", MFD_CLOEXEC);
    if (!(attr->pinned && kernel.pushes_off_on_cpu_1 && place.cpu == 1))
        assert_int_equal(pwrite(fd, words, sizeof(words), 0), sizeof(words));
    return fd;
}

struct rig {
    struct pmu_machine machine;
    struct pmu_notes notes;
    struct pmu_capture capture;
    struct pmu_counters counters;
    struct pmu_count_batch batch;
};

static void rig_deinit(struct rig *rig)
{
    pmu_run_destroy(rig->batch.run);
    pmu_count_batch_deinit(&rig->batch);
    pmu_counters_deinit(&rig->counters);
    pmu_selectors_deinit(&rig->capture.selection);
    pmu_list_deinit(&rig->capture.notices);
    pmu_vec_deinit(&rig->capture.target.cpus);
    pmu_notes_deinit(&rig->notes);
    pmu_machine_deinit(&rig->machine);
}

#define RIG(...) PMU_AUTO(rig_deinit) struct rig rig = {.capture = {__VA_ARGS__}}

static void make_hybrid(struct pmu_machine *machine)
{
    machine->devices.at[0].name = "cpu_core";
    pmu_vec_push(&machine->devices, (struct pmu_device){"cpu_atom", machine->devices.at[0].path,
                                                        SMALL_CORE_TYPE, true});
    machine->core_count = 2;
}

// On a machine of two CPUs.
static struct pmu_error *open_events(struct rig *rig, struct kernel on, const char *events)
{
    kernel = on;
    struct pmu_capture *capture = &rig->capture;
    pmu_machine_init(&rig->machine, "/nonexistent");
    rig->machine.paranoid = on.paranoid;
    rig->machine.open_event = open_event;
    if (!on.has_no_pmu)
        rig->machine.devices.at[0].path = "testdata/events/core";
    if (on.is_hybrid)
        make_hybrid(&rig->machine);
    rig->machine.online.count = 0;
    pmu_parse_ranges(pmu_span_of("0-1"), 2, &rig->machine.online);
    capture->machine = &rig->machine;
    capture->notes = &rig->notes;
    rig->batch = (struct pmu_count_batch){&capture->selection, pmu_run_create()};
    assert_ok(pmu_select(&capture->selection, &rig->machine, events));
    assert_ok(pmu_complete_attrs(capture));
    pmu_u32_vec tids = {&(uint32_t){1234}, pmu_measures_command(&capture->target)};
    PMU_TRY(pmu_try_events(capture));
    return pmu_counters_open(&rig->counters, capture, &tids, &capture->selection, 0);
}

static void measure_all_cpus(struct rig *rig)
{
    pmu_parse_ranges(pmu_span_of("0-1"), 2, &rig->capture.target.cpus);
}

static const struct pmu_count *read_first(struct rig *rig, bool is_per_cpu)
{
    pmu_count_batch_read(&rig->batch, &rig->counters, rig->capture.selection.at, is_per_cpu, true);
    return rig->batch.counts.at;
}

static void assert_refused(struct kernel on, struct pmu_sampling_options sampling,
                           const char *events, const char *advice)
{
    RIG(.is_sampling = true, .sampling = sampling);
    assert_error(open_events(&rig, on, events), PMU_ERROR_FAILED, advice);
}

TEST(each_refusal_names_its_cause)
{
    struct pmu_sampling_options plain = {0}, branches = {.branch_filter = PERF_SAMPLE_BRANCH_ANY},
                                callers = {.call_graph = PMU_CALL_GRAPH_LBR};
    assert_refused((struct kernel){.has_no_pmu = true}, plain, "cycles", "virtual machine");
    assert_refused((struct kernel){.max_precision = 1}, plain, "r20d1:pp",
                   "r20d1:pp: it cannot be that precise");
    assert_refused((struct kernel){0}, branches, "cycles", "no branch stack");
    assert_refused((struct kernel){.is_old = true}, branches, "cycles", "no branch stack");
    assert_refused((struct kernel){.has_branches = true}, callers, "cycles", "call-stack mode");
    assert_refused((struct kernel){.counters = 2}, plain, "{r1,r2,r3}",
                   "the group of r1 has too many events");
    assert_refused((struct kernel){.paranoid = 2}, plain, "cycles:k",
                   "is 2, and measuring the kernel needs 1");
    assert_refused((struct kernel){.paranoid = 4}, plain, "cycles",
                   "is 4, and measuring anything needs 2");
    assert_refused((struct kernel){.forbids_all = true}, plain, "cycles", "in a container");
}

TEST(whole_cpus_need_more_than_user_space_does)
{
    RIG();
    measure_all_cpus(&rig);
    assert_error(open_events(&rig, (struct kernel){.paranoid = 2}, "cycles"), PMU_ERROR_FAILED,
                 "sysctl kernel.perf_event_paranoid=0");
}

TEST(without_permission_an_event_keeps_to_user_space_and_says_so)
{
    RIG(.is_sampling = true, .sampling.call_graph = PMU_CALL_GRAPH_FP);
    assert_ok(open_events(&rig, (struct kernel){.paranoid = 2, .max_precision = 2},
                          "{cycles:P,cpu/config=1/}"));
    assert_string_equal(rig.capture.selection.at[0].name, "cycles:Pu");
    assert_string_equal(rig.capture.selection.at[1].name, "cpu/config=1/u");
    assert_int_equal(rig.capture.selection.at[0].attr.precise_ip, 2);
    assert_int_equal(rig.capture.notices.count, 1);
    assert_int_equal(rig.counters.count, 4);
}

TEST(without_permission_an_event_of_the_kernel_is_missing_and_not_zero)
{
    RIG();
    assert_ok(open_events(&rig, (struct kernel){.paranoid = 2}, "{cs,faults}"));
    assert_int_equal(read_first(&rig, false)->status, PMU_COUNT_NOT_SUPPORTED);
    assert_non_null(strstr(rig.capture.selection.at[0].refusal, "perf_event_paranoid=1"));
    assert_string_equal(rig.counters.at[0].selector->name, "faults:u");
    assert_refused((struct kernel){.paranoid = 2}, (struct pmu_sampling_options){0}, "migrations",
                   "measuring the kernel needs 1");
}

TEST(an_old_kernel_gets_the_attr_that_it_knows)
{
    RIG(.is_sampling = true, .sampling.sample_type = PERF_SAMPLE_WEIGHT_STRUCT);
    assert_ok(open_events(&rig, (struct kernel){.is_old = true}, "{cycles,branches}:S"));
    pmu_each (selector, &rig.capture.selection) {
        assert_true(selector->attr.sample_type & PERF_SAMPLE_WEIGHT);
        assert_false(selector->attr.inherit);
    }
    assert_true(rig.capture.selection.at[0].is_uninherited);
    assert_false(rig.capture.target.ignores_children); // other events still follow them
}

TEST(an_old_kernel_keeps_an_ordinary_user_to_user_space)
{
    RIG(.is_sampling = true);
    assert_ok(open_events(&rig, (struct kernel){.is_old = true, .paranoid = 2, .max_precision = 1},
                          "cycles:P"));
    assert_string_equal(rig.capture.selection.at[0].name, "cycles:Pu");
    assert_int_equal(rig.capture.selection.at[0].attr.precise_ip, 1);
}

TEST(a_weak_group_that_does_not_fit_is_broken_up)
{
    RIG();
    assert_ok(open_events(&rig, (struct kernel){.counters = 2}, "{r1,r2,r3}:W"));
    assert_int_equal(rig.counters.count, 3);
    const struct pmu_selector *last = &rig.capture.selection.at[2];
    assert_int_equal(pmu_group_size(&rig.capture.selection, 0), 2);
    assert_true(last->group == 0 && last->attr.disabled && last->attr.enable_on_exec);
    assert_non_null(strstr(rig.capture.notices.at[0], "were split"));
}

TEST(a_group_that_is_broken_up_keeps_top_down_events_behind_their_leader)
{
    RIG();
    assert_ok(open_events(&rig, (struct kernel){.counters = 3}, "{r1,r8000,r2,r3}:W"));
    static const uint64_t configs[] = {0x400, TOPDOWN_RETIRING, 1, 2, 3};
    assert_int_equal(rig.counters.count, PMU_COUNT_OF(configs));
    for (size_t i = 0; i < PMU_COUNT_OF(configs); i++) {
        assert_int_equal(rig.counters.at[i].selector->attr.config, configs[i]);
        assert_int_equal(rig.counters.at[i].leader_fd, rig.counters.at[i < 3 ? 0 : 3].fd);
    }
}

TEST(a_pinned_group_that_is_pushed_off_one_cpu_gives_no_partial_sum)
{
    struct kernel on = {.pushes_off_on_cpu_1 = true, .readouts = {{9, 800, 800}, {1, 10, 10}}};
    for (size_t member = 0; member < 2; member++) {
        RIG();
        measure_all_cpus(&rig);
        assert_ok(open_events(&rig, on, "{cycles,branches}:D"));
        pmu_count_batch_read(&rig.batch, &rig.counters, &rig.capture.selection.at[member], false,
                             true);
        assert_int_equal(rig.batch.counts.at[0].status, PMU_COUNT_NOT_COUNTED);
    }
}

TEST(a_pinned_event_that_never_started_is_not_zero)
{
    RIG();
    assert_ok(open_events(&rig, (struct kernel){0}, "cycles:D"));
    assert_int_equal(read_first(&rig, false)->status, PMU_COUNT_NOT_COUNTED);
}

TEST(a_total_that_dips_adds_nothing)
{
    RIG();
    assert_ok(open_events(&rig, (struct kernel){.readouts = {{90, 800, 800}}}, "cycles"));
    rig.counters.at[0].last = (struct pmu_counter_reading){100, 700, 700};
    assert_int_equal(read_first(&rig, false)->value.digits, 0);
}

TEST(an_unsupported_count_is_missing_and_not_zero)
{
    RIG();
    assert_ok(open_events(&rig, (struct kernel){.has_no_pmu = true}, "cycles"));
    assert_int_equal(read_first(&rig, false)->status, PMU_COUNT_NOT_SUPPORTED);
}

TEST(a_counter_that_never_ran_is_not_counted)
{
    RIG();
    assert_ok(open_events(&rig, (struct kernel){.readouts = {{0, 900, 0}}}, "cycles"));
    assert_int_equal(read_first(&rig, false)->status, PMU_COUNT_NOT_COUNTED);
}

TEST(a_counter_that_ran_a_third_of_the_time_is_scaled_once)
{
    RIG();
    assert_ok(
        open_events(&rig, (struct kernel){.readouts = {{3000000000001, 900, 300}}}, "cycles"));
    const struct pmu_count *count = read_first(&rig, false);
    assert_int_equal(count->value.digits, 9000000000003);
    assert_near(count->running_pct, 100.0 / 3, 1e-9);
}

TEST(a_core_type_is_scaled_only_for_multiplexing)
{
    static const struct pmu_sink_ops no_ops = {0};
    for (uint64_t turns = 1; turns <= 2; turns++) {
        RIG();
        struct kernel hybrid = {.is_hybrid = true,
                                .readouts = {{10000000 / turns, 1000, 100 / turns},
                                             {93000000 / turns, 1000, 900 / turns}}};
        assert_ok(open_events(&rig, hybrid, "cycles"));
        pmu_each (selector, &rig.capture.selection)
            pmu_count_batch_read(&rig.batch, &rig.counters, selector, false, true);
        assert_ok(pmu_count_batch_send(&rig.batch, &(struct pmu_sink){&no_ops}));
        const struct pmu_count *counts = rig.batch.counts.at;
        assert_int_equal(counts[0].value.digits, 10000000);
        assert_int_equal(counts[1].value.digits, 93000000);
        assert_near(counts[0].running_pct, 100.0 / (double)turns, 1e-9);
        assert_near(counts[0].elsewhere_pct, 90, 1e-9);
    }
}

TEST(a_count_without_times_does_not_shorten_its_core_type)
{
    static const struct pmu_sink_ops no_ops = {0};
    RIG();
    struct kernel hybrid = {.is_hybrid = true,
                            .readouts = {{500, 1000000, 50000}, {9000, 1000000, 900000}}};
    assert_ok(open_events(&rig, hybrid, "cycles"));
    pmu_each (selector, &rig.capture.selection)
        pmu_count_batch_read(&rig.batch, &rig.counters, selector, false, true);
    pmu_count_batch_read(&rig.batch, &rig.counters, rig.capture.selection.at, false, false);
    pmu_run_set_fact(rig.batch.run, PMU_FACT_SYSTEM_WIDE, "0");
    assert_ok(pmu_count_batch_send(&rig.batch, &(struct pmu_sink){&no_ops}));
    assert_int_equal(rig.batch.counts.at[0].value.digits, 1000);
    assert_near(rig.batch.counts.at[0].elsewhere_pct, 90, 1e-9);
}

TEST(cpus_are_scaled_before_they_are_added)
{
    for (int is_per_cpu = 0; is_per_cpu <= 1; is_per_cpu++) {
        RIG();
        measure_all_cpus(&rig);
        assert_ok(open_events(&rig, (struct kernel){.readouts = {{1000, 800, 200}, {10, 800, 800}}},
                              "cycles"));
        const struct pmu_count *counts = read_first(&rig, is_per_cpu);
        assert_int_equal(rig.batch.counts.count, is_per_cpu ? 2 : 1);
        assert_int_equal(counts[0].value.digits, is_per_cpu ? 4000 : 4010);
    }
}

TEST(a_task_that_moves_between_cpus_is_not_taken_for_multiplexed)
{
    RIG(.is_sampling = true);
    assert_ok(open_events(&rig, (struct kernel){.readouts = {{70, 1000, 700}, {30, 1000, 300}}},
                          "cycles"));
    const struct pmu_count *count = read_first(&rig, false);
    assert_int_equal(count->value.digits, 100);
    assert_near(count->running_pct, 100, 0);
}

TEST(a_clock_is_counted_in_exact_milliseconds)
{
    RIG();
    assert_ok(open_events(&rig, (struct kernel){.readouts = {{1240007, 5, 5}}}, "task-clock"));
    const struct pmu_count *count = read_first(&rig, false);
    assert_int_equal(count->value.digits, 1240007);
    assert_int_equal(count->value.exponent, -6);
}

TEST(every_stack_in_a_group_has_the_counters_that_one_member_logs)
{
    RIG(.is_sampling = true, .sampling.branch_filter = PERF_SAMPLE_BRANCH_ANY);
    assert_ok(open_events(&rig, (struct kernel){.has_branches = true},
                          "{branches,branch-misses/branch_type=counter/},cycles"));
    const struct pmu_selectors *selection = &rig.capture.selection;
    assert_true(pmu_describe_sampled(selection, &selection->at[0]).group_has_branch_counters);
    assert_false(pmu_describe_sampled(selection, &selection->at[2]).group_has_branch_counters);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_refusal_names_its_cause),
        cmocka_unit_test(whole_cpus_need_more_than_user_space_does),
        cmocka_unit_test(without_permission_an_event_keeps_to_user_space_and_says_so),
        cmocka_unit_test(without_permission_an_event_of_the_kernel_is_missing_and_not_zero),
        cmocka_unit_test(an_old_kernel_gets_the_attr_that_it_knows),
        cmocka_unit_test(an_old_kernel_keeps_an_ordinary_user_to_user_space),
        cmocka_unit_test(a_weak_group_that_does_not_fit_is_broken_up),
        cmocka_unit_test(a_group_that_is_broken_up_keeps_top_down_events_behind_their_leader),
        cmocka_unit_test(a_pinned_group_that_is_pushed_off_one_cpu_gives_no_partial_sum),
        cmocka_unit_test(a_pinned_event_that_never_started_is_not_zero),
        cmocka_unit_test(a_total_that_dips_adds_nothing),
        cmocka_unit_test(every_stack_in_a_group_has_the_counters_that_one_member_logs),
        cmocka_unit_test(an_unsupported_count_is_missing_and_not_zero),
        cmocka_unit_test(a_counter_that_never_ran_is_not_counted),
        cmocka_unit_test(a_counter_that_ran_a_third_of_the_time_is_scaled_once),
        cmocka_unit_test(a_core_type_is_scaled_only_for_multiplexing),
        cmocka_unit_test(a_count_without_times_does_not_shorten_its_core_type),
        cmocka_unit_test(cpus_are_scaled_before_they_are_added),
        cmocka_unit_test(a_task_that_moves_between_cpus_is_not_taken_for_multiplexed),
        cmocka_unit_test(a_clock_is_counted_in_exact_milliseconds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
