#include "libtrace/capture/count_batch.h"

#include "libtrace/base/cursor.h"
#include "libtrace/model/core_times.h"
#include "libtrace/model/event_name.h"

#define SIGNIFICANT_LIMIT 1e15L // of the digits of a value that has a unit
// The descriptors of one task are enabled one by one, so their times differ a little.
#define FULL_COVERAGE 0.999

// A sum of readings, each scaled by the share of its time that it had a counter.
struct total {
    long double value;
    uint64_t unscaled;
    uint64_t enabled, running;
    size_t reading_count;
    bool has_gap; // a counter could not be read, so the sum would be too low
};

static void add_reading(struct total *total, const struct pmu_counter_reading *reading)
{
    long double value = (long double)reading->value;
    if (reading->running && reading->running < reading->enabled)
        value = value * (long double)reading->enabled / (long double)reading->running;
    total->value += value;
    total->unscaled += reading->value;
    total->enabled += reading->enabled;
    total->running += reading->running;
    total->reading_count++;
}

static struct pmu_decimal decimal_of(long double value, double scale)
{
    if (scale == 0)
        return (struct pmu_decimal){llroundl(fminl(value, 0x1p63L - 0x1p10L)), 0};
    struct pmu_decimal number = {0};
    value *= scale;
    for (; fabsl(value) >= SIGNIFICANT_LIMIT; number.exponent++)
        value /= 10;
    for (; value != 0 && fabsl(value) * 10 < SIGNIFICANT_LIMIT; number.exponent--)
        value *= 10;
    for (number.digits = llroundl(value); number.exponent < 0 && number.digits % 10 == 0;
         number.exponent++)
        number.digits /= 10;
    return number;
}

// The count that a total makes, without its event, time or place.
static struct pmu_count count_of(const struct total *total, const struct pmu_selector *selector)
{
    struct pmu_count count = {.cpu = PMU_ABSENT, .status = PMU_COUNT_NOT_COUNTED};
    if (selector->refusal)
        count.status = PMU_COUNT_NOT_SUPPORTED;
    if (total->reading_count == 0 || total->has_gap)
        return count;
    count.parts = PMU_COUNT_HAS_ENABLED | PMU_COUNT_HAS_RUNNING | PMU_COUNT_HAS_RUNNING_PCT;
    count.enabled = total->enabled;
    count.running = total->running;
    // A task that slept throughout had no time in which to count, and so truly counted 0.
    count.running_pct =
        total->enabled ? 100.0 * (double)total->running / (double)total->enabled : 100.0;
    if (total->running || !total->enabled) {
        count.status = PMU_COUNT_OK;
        count.value = decimal_of(total->value, selector->scale);
    }
    return count;
}

void pmu_count_batch_deinit(struct pmu_count_batch *batch)
{
    pmu_vec_deinit(&batch->events);
    pmu_vec_deinit(&batch->counts);
}

// The instances of a shared PMU add up to one event, that of the first.
static size_t first_instance(const struct pmu_selectors *selection, size_t index)
{
    const char *name = selection->at[index].name;
    while (index > 0 &&
           (selection->at[index].is_continuation || strcmp(selection->at[index].name, name) != 0))
        index--;
    return index;
}

static pmu_id event_of(struct pmu_count_batch *batch, const struct pmu_selector *selector)
{
    size_t index = first_instance(batch->selection, (size_t)(selector - batch->selection->at));
    pmu_vec_extend_to(&batch->events, index + 1);
    if (batch->events.at[index])
        return batch->events.at[index];
    struct pmu_catalog *catalog = &batch->run->catalog;
    const struct pmu_device *device = selector->device;
    struct pmu_event event = {
        .name = pmu_intern_text(catalog, selector->name),
        .pmu = pmu_intern_text(catalog, device && !device->is_shared ? device->name : ""),
        .unit = pmu_intern_text(catalog, selector->unit ? selector->unit : ""),
        .group = selector->group,
        .kind = PMU_EVENT_COUNTED,
    };
    if (!PMU_HOST_IS_BIG_ENDIAN && !selector->timer && !selector->is_unknown)
        event.attr = pmu_intern(catalog, pmu_span(&selector->attr, sizeof(selector->attr)));
    batch->events.at[index] = (pmu_id)catalog->events.count;
    pmu_vec_push(&catalog->events, event);
    return batch->events.at[index];
}

void pmu_count_batch_add(struct pmu_count_batch *batch, const struct pmu_selector *selector,
                         struct pmu_count count)
{
    if (count.running && !count.value.digits &&
        pmu_is_unlisted_arm_event(selector->device, &selector->attr)) {
        count = (struct pmu_count){.cpu = count.cpu, .status = PMU_COUNT_NOT_SUPPORTED};
        pmu_run_warn(batch->run,
                     "%s not supported: this CPU does not list it, and it counted "
                     "nothing; see --list",
                     selector->name);
    }
    count.event = event_of(batch, selector);
    if (selector->device && selector->device->is_shared)
        count.place = pmu_intern_text(&batch->run->catalog, selector->device->name);
    pmu_vec_push(&batch->counts, count);
}

// A task that is measured on each CPU apart is enabled on all of them whenever it runs on any.
// Its readings are therefore joined into one before they are scaled.
static void join_cpu(struct pmu_counter_reading *task, const struct pmu_counter_reading *cpu)
{
    task->value += cpu->value;
    task->running += cpu->running;
    task->enabled = PMU_MAX(task->enabled, cpu->enabled);
}

static void add_task(struct total *total, struct pmu_counter_reading task,
                     const struct pmu_selector *selector)
{
    bool never_waits = !selector->group && !pmu_needs_counter(selector);
    if (never_waits || (double)task.running >= FULL_COVERAGE * (double)task.enabled)
        task.enabled = task.running;
    add_reading(total, &task);
}

void pmu_count_batch_read(struct pmu_count_batch *batch, struct pmu_counters *counters,
                          const struct pmu_selector *selector, bool is_per_cpu, bool were_enabled)
{
    struct total total = {0};
    struct pmu_counter_reading task = {0};
    int tid = -1; // whose readings are being joined
    bool is_of_tasks = false;
    size_t before = batch->counts.count;
    pmu_each (counter, counters) {
        if (counter->selector != selector || !were_enabled)
            continue;
        struct pmu_counter_reading added = {0};
        if (!pmu_counter_advance(counter, &added)) {
            total.has_gap = true;
            pmu_run_warn(batch->run,
                         "%s is pinned, and found no counter free, so it was not counted; pin "
                         "fewer events, or turn off kernel.nmi_watchdog",
                         selector->name);
        }
        is_of_tasks = counter->place.tid >= 0;
        if (is_of_tasks && counter->place.cpu >= 0) {
            if (tid >= 0 && tid != counter->place.tid) {
                add_task(&total, task, selector);
                task = (struct pmu_counter_reading){0};
            }
            tid = counter->place.tid;
            join_cpu(&task, &added);
            continue;
        }
        add_reading(&total, &added);
        if (is_per_cpu) {
            struct pmu_count count = count_of(&total, selector);
            count.cpu = (uint32_t)counter->place.cpu;
            pmu_count_batch_add(batch, selector, count);
            total = (struct total){0};
        }
    }
    if (tid >= 0)
        add_task(&total, task, selector);
    // Tasks differ in their time on a core type, so its counts are scaled as one.
    if (is_of_tasks && total.running && selector->device &&
        pmu_span_is_one_of(pmu_span_of(selector->device->name), PMU_CORE_TYPES))
        total.value = (long double)total.unscaled * total.enabled / total.running;
    if (batch->counts.count == before)
        pmu_count_batch_add(batch, selector, count_of(&total, selector));
}

struct pmu_error *pmu_count_batch_send(struct pmu_count_batch *batch, struct pmu_sink *sink)
{
    size_t count = batch->counts.count;
    batch->counts.count = 0;
    pmu_scale_to_core_types(batch->run, batch->counts.at, count);
    return pmu_send_counts(sink, batch->run, batch->counts.at, count);
}
