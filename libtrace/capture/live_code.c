#include "libtrace/capture/live_code.h"

#include <sys/sysmacros.h>

#include "libtrace/base/cursor.h"
#include "libtrace/kernel/abi.h"
#include "libtrace/model/names.h"

enum {
    IDENTITY_SIZE = 24, // a build id, or else a device, an inode and its generation
    BUILD_ID_OFFSET = 4,
};

// False if the mapping is not of an ELF file, so that the process's map may name it.
static bool take_mapping(struct pmu_live_code *code, const struct pmu_live_mapping *mapping)
{
    if (strcmp(mapping->path, "[vdso]") == 0)
        pmu_hold_vdso(&code->files, mapping);
    if (!mapping->inode && !mapping->build_id[0])
        return pmu_span_is_one_of(pmu_span_of(mapping->path), "[vdso] [vsyscall]");
    if (!pmu_is_jitdump(pmu_span_of(mapping->path)))
        return pmu_hold_file(&code->files, mapping);
    const struct pmu_root *root = NULL;
    int fd = pmu_open_jitdump(&code->files, mapping, &root);
    if (fd >= 0)
        pmu_jit_watch_follow_dump(code->jits, mapping->pid, root, mapping->path, fd);
    return fd >= 0;
}

// A JIT changes its mappings all the time, so its map is looked for once in a round.
static void take_record(struct pmu_live_code *code, struct pmu_cursor *body, uint16_t misc,
                        struct pmu_map *jits_seen)
{
    struct pmu_live_mapping mapping = {.pid = (pid_t)pmu_read_u32(body)};
    pmu_read_u32(body); // the tid
    mapping.start = pmu_read_u64(body);
    mapping.size = pmu_read_u64(body);
    pmu_read_u64(body); // the offset
    struct pmu_span identity = pmu_read_bytes(body, IDENTITY_SIZE);
    pmu_read_u64(body); // the protection and flags
    struct pmu_cursor fields = pmu_cursor(identity, false);
    size_t id_size = misc & PERF_RECORD_MISC_MMAP_BUILD_ID ? pmu_read_u8(&fields) : 0;
    if (!(misc & PERF_RECORD_MISC_MMAP_BUILD_ID)) {
        uint32_t major = pmu_read_u32(&fields);
        mapping.device = makedev(major, pmu_read_u32(&fields));
        mapping.inode = pmu_read_u64(&fields);
    }
    PMU_AUTO_FREE char *build_id =
        pmu_build_id_text(pmu_span_head(pmu_span_after(identity, BUILD_ID_OFFSET), id_size));
    PMU_AUTO_FREE char *path = pmu_span_copy(pmu_read_padded_text(body, body->left));
    mapping.build_id = build_id;
    mapping.path = path;
    const struct pmu_root *root = NULL;
    if (!take_mapping(code, &mapping) && !(*pmu_map_slot(jits_seen, (uint64_t)mapping.pid))++ &&
        pmu_root_of(&code->files.roots, mapping.pid, &root))
        pmu_jit_watch_follow_map(code->jits, mapping.pid, root);
}

void pmu_live_code_preview(struct pmu_live_code *code, struct pmu_span records)
{
    PMU_AUTO(pmu_map_deinit) struct pmu_map jits_seen = {0};
    for (struct pmu_cursor cursor = pmu_cursor(records, false); cursor.left;) {
        struct perf_event_header header;
        pmu_read_into(&cursor, &header, sizeof(header));
        struct pmu_cursor body =
            pmu_cursor(pmu_read_bytes(&cursor, header.size - sizeof(header)), false);
        if (header.type == PERF_RECORD_MMAP2 && !(header.misc & PERF_RECORD_MISC_MMAP_DATA))
            take_record(code, &body, header.misc, &jits_seen);
    }
}
