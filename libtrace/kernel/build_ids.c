#include "libtrace/kernel/build_ids.h"

#include "libtrace/kernel/abi.h"

#define KERNEL_PATH "[kernel.kallsyms]"

enum {
    FIELD_SIZE = 24,
    LONGEST_ID = 20,
    MISC_HAS_SIZE = 1 << 15, // in the byte after the longest id
};

static void read_id_and_path(struct pmu_modules *modules, struct pmu_cursor *body, uint32_t misc,
                             bool is_in_table)
{
    struct pmu_build_id id = {.size = LONGEST_ID};
    pmu_read_into(body, id.bytes, FIELD_SIZE);
    if (misc & MISC_HAS_SIZE)
        id.size = PMU_MIN(id.bytes[LONGEST_ID], LONGEST_ID);
    struct pmu_span path = pmu_read_padded_text(body, body->left);
    uint32_t mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
    // A guest's files have the same paths as the host's.
    if (body->overrun || mode == PERF_RECORD_MISC_GUEST_USER)
        return;
    pmu_modules_set_build_id(modules, path, &id, is_in_table);
    // perf lists the kernel under the file in which it found its symbols.
    if (mode == PERF_RECORD_MISC_KERNEL && pmu_span_starts(pmu_base_name(path), "vmlinux"))
        pmu_modules_set_build_id(modules, pmu_span_of(KERNEL_PATH), &id, is_in_table);
}

void pmu_read_build_id_record(struct pmu_modules *modules, struct pmu_cursor *body, uint32_t misc)
{
    pmu_read_u32(body); // the pid
    read_id_and_path(modules, body, misc, false);
}

void pmu_read_build_id_table(struct pmu_modules *modules, struct pmu_cursor *table)
{
    // Until 2010 an entry had no pid, which shows in where the first path starts.
    size_t old_path_at = PMU_RECORD_HEADER_SIZE + FIELD_SIZE;
    bool has_pid = !pmu_span_starts(pmu_span_after(pmu_span(table->at, table->left), old_path_at),
                                    KERNEL_PATH);
    while (table->left) {
        pmu_read_u32(table); // the type
        uint16_t misc = pmu_read_u16(table);
        uint64_t size = (uint64_t)pmu_read_u16(table) - PMU_RECORD_HEADER_SIZE;
        struct pmu_cursor entry = pmu_cursor(pmu_read_bytes(table, size), table->swapped);
        pmu_read_bytes(&entry, has_pid ? sizeof(uint32_t) : 0);
        read_id_and_path(modules, &entry, misc, true);
        if (entry.overrun)
            pmu_cursor_fail(table);
    }
}
