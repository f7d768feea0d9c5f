#include "tests/support/perf_writer.h"

#include <assert.h>
#include <stdio.h>
#include <sys/mman.h>
#include <zstd.h>

// The numbers are stated here again, not taken from the reader, so that a wrong one shows.
enum {
    RECORD_ATTR = 64,
    RECORD_BUILD_ID = 67,
    RECORD_FINISHED_ROUND = 68,
    RECORD_AUXTRACE = 71,
    RECORD_FEATURE = 80,
    RECORD_COMPRESSED2 = 83,
    FEATURE_BUILD_ID = 2,
    FEATURE_HOSTNAME = 3,
    FEATURE_OS_RELEASE = 4,
    FEATURE_ARCH = 6,
    FEATURE_CPUS = 7,
    FEATURE_CPUID = 9,
    FEATURE_EVENTS = 12,
    FEATURE_BRANCH_STACK = 15,
    FEATURE_PMUS = 16,
    FEATURE_GROUPS = 17,
    FEATURE_COMPRESSED = 27,
    FILE_HEADER_SIZE = 104,
    BUILD_ID_SIZE = 20,
    BRANCH_COUNTERS = 1 << 19,
    COMPRESSED_PIECE_SIZE = 1001, // so that records straddle pieces
};

void perf_put(const struct perf_writer *writer, struct pmu_buffer *to, uint64_t value, size_t size)
{
    char *bytes = pmu_buffer_grow(to, size);
    for (size_t i = 0; i < size; i++)
        bytes[writer->is_big_endian ? size - 1 - i : i] = (char)(value >> (8 * i));
}

static void put(struct perf_writer *writer, uint64_t value, size_t size)
{
    perf_put(writer, &writer->data, value, size);
}

static void patch(const struct perf_writer *writer, struct pmu_buffer *buffer, size_t at,
                  uint64_t value, size_t size)
{
    size_t end = buffer->count;
    buffer->count = at;
    perf_put(writer, buffer, value, size);
    buffer->count = end;
}

static size_t padding(size_t size)
{
    return -size % 8;
}

void perf_put_text(struct pmu_buffer *to, const char *text)
{
    pmu_put(to, text);
    pmu_put_repeated(to, 0, 1 + padding(strlen(text) + 1));
}

void perf_put_string(const struct perf_writer *writer, struct pmu_buffer *to, const char *text)
{
    perf_put(writer, to, strlen(text) + 1 + padding(strlen(text) + 1), 4);
    perf_put_text(to, text);
}

static size_t begin_in(const struct perf_writer *writer, struct pmu_buffer *to, uint32_t type,
                       uint16_t misc)
{
    perf_put(writer, to, type, 4);
    perf_put(writer, to, misc, 2);
    perf_put(writer, to, 0, 2);
    return to->count - 8;
}

static void end_in(const struct perf_writer *writer, struct pmu_buffer *to, size_t begun)
{
    assert(to->count - begun <= UINT16_MAX);
    patch(writer, to, begun + 6, to->count - begun, 2);
}

size_t perf_begin_record(struct perf_writer *writer, uint32_t type, uint16_t misc)
{
    return begin_in(writer, &writer->data, type, misc);
}

static void put_if(struct perf_writer *writer, uint64_t condition, uint64_t word)
{
    if (condition)
        put(writer, word, 8);
}

static void put_pair_if(struct perf_writer *writer, uint64_t condition, uint32_t first,
                        uint32_t second)
{
    if (condition) {
        put(writer, first, 4);
        put(writer, second, 4);
    }
}

void perf_end_record(struct perf_writer *writer, size_t begun, struct perf_origin origin)
{
    if ((uint8_t)writer->data.at[begun + (writer->is_big_endian ? 3 : 0)] < RECORD_ATTR) {
        const struct perf_event_attr *attr = &writer->events[0].attr;
        uint64_t has = attr->sample_id_all ? attr->sample_type : 0;
        uint64_t id = origin.time ? PERF_WRITER_ID(0) : 0;
        put_pair_if(writer, has & PERF_SAMPLE_TID, origin.pid, origin.tid);
        put_if(writer, has & PERF_SAMPLE_TIME, origin.time);
        put_if(writer, has & PERF_SAMPLE_ID, id);
        put_if(writer, has & PERF_SAMPLE_STREAM_ID, id);
        put_pair_if(writer, has & PERF_SAMPLE_CPU, origin.cpu, 0);
        put_if(writer, has & PERF_SAMPLE_IDENTIFIER, id);
    }
    end_in(writer, &writer->data, begun);
}

size_t perf_add_event(struct perf_writer *writer, const char *name, struct perf_event_attr attr)
{
    assert(writer->event_count < PERF_WRITER_MAX_EVENTS);
    attr.size = (uint32_t)(writer->attr_size ? writer->attr_size : PERF_WRITER_ATTR_SIZE);
    attr.sample_id_all = 1;
    writer->events[writer->event_count] = (struct perf_writer_event){attr, name};
    return writer->event_count++;
}

static void put_words(struct perf_writer *writer, struct perf_words words)
{
    for (size_t i = 0; i < words.count; i++)
        put(writer, words.at[i], 8);
}

// A big-endian compiler lays bit fields out from the top of the word.
static uint64_t flags_from_the_top(uint64_t flags)
{
    static const unsigned widths[] = {1, 1, 1, 1, 16, 4, 2, 4, 3};
    uint64_t word = 0;
    for (unsigned i = 0, low = 0; i < PMU_COUNT_OF(widths); low += widths[i++])
        word |= (flags >> low & ((1U << widths[i]) - 1)) << (64 - low - widths[i]);
    return word;
}

static void put_branches(struct perf_writer *writer, const struct perf_sample *sample)
{
    uint64_t filter = writer->events[sample->event].attr.branch_sample_type;
    put(writer, sample->branch_count, 8);
    put_if(writer, filter & PERF_SAMPLE_BRANCH_HW_INDEX, sample->branch_index);
    for (size_t i = 0; i < sample->branch_count; i++) {
        const struct perf_branch *branch = &sample->branches[i];
        uint64_t flags = branch->flags | (uint64_t)branch->cycles << 4;
        put(writer, branch->from, 8);
        put(writer, branch->to, 8);
        put(writer, writer->is_big_endian ? flags_from_the_top(flags) : flags, 8);
    }
    for (size_t i = 0; writer->has_group && i < writer->event_count; i++)
        filter |= writer->events[i].attr.branch_sample_type;
    for (size_t i = 0; i < sample->branch_count; i++)
        put_if(writer, filter & BRANCH_COUNTERS, sample->branches[i].counters);
}

static void put_registers(struct perf_writer *writer, struct perf_words registers)
{
    put(writer, registers.count ? PERF_SAMPLE_REGS_ABI_64 : PERF_SAMPLE_REGS_ABI_NONE, 8);
    put_words(writer, registers);
}

static void put_sample_middle(struct perf_writer *writer, const struct perf_sample *sample,
                              uint64_t has)
{
    if (has & PERF_SAMPLE_READ)
        put_words(writer, sample->read);
    if (has & PERF_SAMPLE_CALLCHAIN) {
        put(writer, sample->chain.count, 8);
        put_words(writer, sample->chain);
    }
    if (has & PERF_SAMPLE_RAW) {
        put(writer, sample->raw.size + padding(sample->raw.size + 4), 4);
        pmu_put_span(&writer->data, sample->raw);
        pmu_put_repeated(&writer->data, 0, padding(sample->raw.size + 4));
    }
    if (has & PERF_SAMPLE_BRANCH_STACK)
        put_branches(writer, sample);
    if (has & PERF_SAMPLE_REGS_USER)
        put_registers(writer, sample->user_registers);
    if (has & PERF_SAMPLE_STACK_USER) {
        put(writer, sample->stack.size, 8);
        pmu_put_span(&writer->data, sample->stack);
        put_if(writer, sample->stack.size, sample->stack.size);
    }
}

void perf_add_sample(struct perf_writer *writer, const struct perf_sample *sample)
{
    uint64_t has = writer->events[sample->event].attr.sample_type;
    uint64_t id = sample->id ? sample->id : PERF_WRITER_ID(sample->event);
    uint16_t mode = sample->ip >> 63 ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
    size_t begun =
        perf_begin_record(writer, PERF_RECORD_SAMPLE, sample->misc ? sample->misc : mode);
    put_if(writer, has & PERF_SAMPLE_IDENTIFIER, id);
    put_if(writer, has & PERF_SAMPLE_IP, sample->ip);
    put_pair_if(writer, has & PERF_SAMPLE_TID, sample->origin.pid, sample->origin.tid);
    put_if(writer, has & PERF_SAMPLE_TIME, sample->origin.time);
    put_if(writer, has & PERF_SAMPLE_ADDR, sample->address);
    put_if(writer, has & PERF_SAMPLE_ID, id);
    put_if(writer, has & PERF_SAMPLE_STREAM_ID, id);
    put_pair_if(writer, has & PERF_SAMPLE_CPU, sample->origin.cpu, 0);
    put_if(writer, has & PERF_SAMPLE_PERIOD, sample->period);
    put_sample_middle(writer, sample, has);
    put_if(writer, has & PERF_SAMPLE_WEIGHT_TYPE, sample->weight);
    put_if(writer, has & PERF_SAMPLE_DATA_SRC, sample->data_source);
    put_if(writer, has & PERF_SAMPLE_TRANSACTION, sample->transaction);
    if (has & PERF_SAMPLE_REGS_INTR)
        put_registers(writer, sample->intr_registers);
    put_if(writer, has & PERF_SAMPLE_PHYS_ADDR, sample->physical_address);
    put_if(writer, has & PERF_SAMPLE_CGROUP, sample->cgroup);
    put_if(writer, has & PERF_SAMPLE_DATA_PAGE_SIZE, sample->data_page_size);
    put_if(writer, has & PERF_SAMPLE_CODE_PAGE_SIZE, sample->code_page_size);
    if (has & PERF_SAMPLE_AUX) {
        put(writer, sample->aux.size, 8);
        pmu_put_span(&writer->data, sample->aux);
    }
    end_in(writer, &writer->data, begun);
}

static void put_build_id(struct pmu_buffer *to, const char *hex)
{
    for (size_t i = 0; i < BUILD_ID_SIZE; i++) {
        uint64_t byte = 0;
        if (2 * i < strlen(hex))
            pmu_parse_hex(pmu_span(hex + 2 * i, 2), &byte);
        pmu_put_char(to, (char)byte);
    }
}

void perf_add_mapping(struct perf_writer *writer, const struct perf_mapping *mapping)
{
    unsigned misc =
        mapping->origin.pid == UINT32_MAX ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
    misc |= mapping->is_data ? PERF_RECORD_MISC_MMAP_DATA : 0;
    misc |= mapping->build_id ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0;
    size_t begun = perf_begin_record(writer, mapping->is_old ? PERF_RECORD_MMAP : PERF_RECORD_MMAP2,
                                     (uint16_t)misc);
    put_pair_if(writer, true, mapping->origin.pid, mapping->origin.tid);
    put_words(writer, PERF_WORDS(mapping->start, mapping->size, mapping->offset));
    if (mapping->build_id) {
        pmu_put_little_endian(&writer->data, strlen(mapping->build_id) / 2, 4);
        put_build_id(&writer->data, mapping->build_id);
    } else if (!mapping->is_old) {
        put_words(writer, PERF_WORDS(0, mapping->inode, mapping->generation));
    }
    put_pair_if(writer, !mapping->is_old, PROT_READ | (mapping->is_data ? PROT_WRITE : PROT_EXEC),
                MAP_PRIVATE);
    perf_put_text(&writer->data, mapping->path);
    perf_end_record(writer, begun, mapping->origin);
}

void perf_add_comm(struct perf_writer *writer, struct perf_origin origin, const char *comm,
                   bool is_exec)
{
    size_t begun =
        perf_begin_record(writer, PERF_RECORD_COMM, is_exec ? PERF_RECORD_MISC_COMM_EXEC : 0);
    put_pair_if(writer, true, origin.pid, origin.tid);
    perf_put_text(&writer->data, comm);
    perf_end_record(writer, begun, origin);
}

void perf_add_fork(struct perf_writer *writer, struct perf_origin child, uint32_t parent_pid,
                   uint32_t parent_tid)
{
    size_t begun = perf_begin_record(writer, PERF_RECORD_FORK, 0);
    put_pair_if(writer, true, child.pid, parent_pid);
    put_pair_if(writer, true, child.tid, parent_tid);
    put(writer, child.time, 8);
    perf_end_record(writer, begun, child);
}

void perf_add_words(struct perf_writer *writer, uint32_t type, struct perf_origin origin,
                    struct perf_words words)
{
    size_t begun = perf_begin_record(writer, type, 0);
    put_words(writer, words);
    perf_end_record(writer, begun, origin);
}

void perf_add_round(struct perf_writer *writer)
{
    perf_add_words(writer, RECORD_FINISHED_ROUND, (struct perf_origin){0}, (struct perf_words){0});
}

void perf_add_auxtrace(struct perf_writer *writer, struct perf_origin origin, uint32_t index,
                       uint64_t offset, struct pmu_span trace)
{
    size_t begun = perf_begin_record(writer, RECORD_AUXTRACE, 0);
    put_words(writer, PERF_WORDS(trace.size + padding(trace.size), offset, origin.time));
    put_pair_if(writer, true, index, origin.tid);
    put_pair_if(writer, true, origin.cpu, 0);
    perf_end_record(writer, begun, origin);
    pmu_put_span(&writer->data, trace);
    pmu_put_repeated(&writer->data, 0, padding(trace.size));
}

void perf_add_build_id(struct perf_writer *writer, const char *path, const char *hex)
{
    struct pmu_buffer *to = &writer->build_ids;
    unsigned mode = strncmp(path, "[kernel", 7) ? PERF_RECORD_MISC_USER : PERF_RECORD_MISC_KERNEL;
    size_t begun = begin_in(writer, to, RECORD_BUILD_ID, (uint16_t)(mode | 1 << 15));
    perf_put(writer, to, UINT32_MAX, 4);
    put_build_id(to, hex);
    pmu_put_little_endian(to, strlen(hex) / 2, 4);
    perf_put_text(to, path);
    end_in(writer, to, begun);
}

static void put_attr(const struct perf_writer *writer, struct pmu_buffer *to,
                     const struct perf_event_attr *attr)
{
    // The size of each member in turn, as far as Linux 4.19; 0 stands for the word of flags.
    static const uint8_t sizes[] = {4, 4, 8, 8, 8, 8, 0, 4, 4, 8, 8, 8, 8, 4, 4, 8, 4, 2, 2};
    size_t start = to->count;
    const char *member = (const char *)attr;
    for (size_t i = 0; i < sizeof(sizes); i++) {
        uint64_t value = 0;
        size_t size = sizes[i] ? sizes[i] : 8;
        memcpy(&value, member, size);
        member += size;
        if (sizes[i] == 0 && writer->is_big_endian) {
            uint64_t flags = value;
            for (unsigned bit = 0; bit < 64; bit++)
                value = value << 1 | (flags >> bit & 1);
            value = (value & ~((uint64_t)3 << 47)) | (uint64_t)attr->precise_ip << 47;
        }
        perf_put(writer, to, value, size);
    }
    pmu_put_repeated(to, 0, attr->size);
    to->count = start + attr->size;
}

static void put_ids(const struct perf_writer *writer, struct pmu_buffer *to, size_t event)
{
    for (size_t i = 0; i < PERF_WRITER_IDS_PER_EVENT; i++)
        perf_put(writer, to, PERF_WRITER_ID(event) + i, 8);
}

static void put_feature(struct perf_writer *writer, size_t feature, struct perf_words numbers)
{
    for (size_t i = 0; i < numbers.count; i++)
        perf_put(writer, &writer->features[feature], numbers.at[i], 4);
}

static void default_feature(struct perf_writer *writer, size_t feature, const char *text)
{
    if (!writer->features[feature].count)
        perf_put_string(writer, &writer->features[feature], text);
}

static void add_usual_features(struct perf_writer *writer)
{
    default_feature(writer, FEATURE_HOSTNAME, "simulated");
    default_feature(writer, FEATURE_OS_RELEASE, "6.1.0-simulated");
    default_feature(writer, FEATURE_ARCH, writer->arch ? writer->arch : "x86_64");
    default_feature(writer, FEATURE_CPUID, writer->cpuid ? writer->cpuid : "GenuineIntel,6,85,4");
    if (!writer->features[FEATURE_CPUS].count)
        put_feature(writer, FEATURE_CPUS, PERF_WORDS(4, 4));
    put_feature(writer, FEATURE_EVENTS,
                PERF_WORDS(writer->event_count, writer->events[0].attr.size));
    for (size_t i = 0; i < writer->event_count; i++) {
        put_attr(writer, &writer->features[FEATURE_EVENTS], &writer->events[i].attr);
        put_feature(writer, FEATURE_EVENTS, PERF_WORDS(PERF_WRITER_IDS_PER_EVENT));
        perf_put_string(writer, &writer->features[FEATURE_EVENTS], writer->events[i].name);
        put_ids(writer, &writer->features[FEATURE_EVENTS], i);
    }
    if (writer->events[0].attr.sample_type & PERF_SAMPLE_BRANCH_STACK)
        pmu_vec_reserve(&writer->features[FEATURE_BRANCH_STACK], 0);
    if (writer->pmu_name) {
        const struct perf_event_attr *attr = &writer->events[0].attr;
        uint64_t type = attr->type == PERF_TYPE_HARDWARE ? attr->config >> 32 : attr->type;
        put_feature(writer, FEATURE_PMUS, PERF_WORDS(1, type));
        perf_put_string(writer, &writer->features[FEATURE_PMUS], writer->pmu_name);
    }
    if (writer->has_group) {
        put_feature(writer, FEATURE_GROUPS, PERF_WORDS(1));
        perf_put_string(writer, &writer->features[FEATURE_GROUPS], "{anon_group}");
        put_feature(writer, FEATURE_GROUPS, PERF_WORDS(0, writer->event_count));
    }
    if (writer->compression)
        put_feature(writer, FEATURE_COMPRESSED, PERF_WORDS(0, 1, 1, 1, 1 << 20));
}

// As perf does it: one frame that is flushed and never ended.
static void compress_data(struct perf_writer *writer)
{
    PMU_AUTO_BUFFER plain = writer->data;
    writer->data = (struct pmu_buffer){0};
    ZSTD_CStream *stream = ZSTD_createCStream();
    for (size_t at = 0; at < plain.count; at += COMPRESSED_PIECE_SIZE) {
        char piece[2 * COMPRESSED_PIECE_SIZE];
        ZSTD_inBuffer in = {plain.at + at, PMU_MIN(plain.count - at, COMPRESSED_PIECE_SIZE), 0};
        ZSTD_outBuffer out = {piece, sizeof(piece), 0};
        ZSTD_compressStream2(stream, &out, &in, ZSTD_e_flush);
        bool is_padded = writer->compression == RECORD_COMPRESSED2;
        size_t begun = perf_begin_record(writer, writer->compression, 0);
        put_if(writer, is_padded, out.pos);
        pmu_put_bytes(&writer->data, piece, out.pos);
        pmu_put_repeated(&writer->data, 0, is_padded ? padding(out.pos) : 0);
        end_in(writer, &writer->data, begun);
    }
    ZSTD_freeCStream(stream);
}

static void put_pipe(const struct perf_writer *writer, struct pmu_buffer *file)
{
    perf_put(writer, file, 16, 8);
    for (size_t i = 0; i < writer->event_count; i++) {
        size_t begun = begin_in(writer, file, RECORD_ATTR, 0);
        put_attr(writer, file, &writer->events[i].attr);
        put_ids(writer, file, i);
        end_in(writer, file, begun);
    }
    for (size_t i = 0; i < PMU_COUNT_OF(writer->features); i++) {
        if (!writer->features[i].at)
            continue;
        size_t begun = begin_in(writer, file, RECORD_FEATURE, 0);
        perf_put(writer, file, i, 8);
        pmu_put_span(file, pmu_buffer_span(&writer->features[i]));
        end_in(writer, file, begun);
    }
    pmu_put_span(file, pmu_buffer_span(&writer->build_ids));
    pmu_put_span(file, pmu_buffer_span(&writer->data));
}

static void put_file(struct perf_writer *writer, struct pmu_buffer *file)
{
    pmu_put_span(&writer->features[FEATURE_BUILD_ID], pmu_buffer_span(&writer->build_ids));
    uint64_t present[4] = {0}, feature_count = 0;
    for (size_t i = 0; i < PMU_COUNT_OF(writer->features); i++) {
        present[i / 64] |= (uint64_t)(writer->features[i].at != NULL) << (i % 64);
        feature_count += writer->features[i].at != NULL;
    }
    size_t slot = writer->events[0].attr.size + 16, ids = PERF_WRITER_IDS_PER_EVENT * 8;
    size_t attrs_at = FILE_HEADER_SIZE + writer->event_count * ids;
    size_t data_at = attrs_at + writer->event_count * slot;
    uint64_t header[] = {FILE_HEADER_SIZE,   slot,      attrs_at, data_at - attrs_at, data_at,
                         writer->data.count, 0,         0,        present[0],         present[1],
                         present[2],         present[3]};
    for (size_t i = 0; i < PMU_COUNT_OF(header); i++)
        perf_put(writer, file, header[i], 8);
    for (size_t i = 0; i < writer->event_count; i++)
        put_ids(writer, file, i);
    for (size_t i = 0; i < writer->event_count; i++) {
        put_attr(writer, file, &writer->events[i].attr);
        perf_put(writer, file, FILE_HEADER_SIZE + i * ids, 8);
        perf_put(writer, file, ids, 8);
    }
    pmu_put_span(file, pmu_buffer_span(&writer->data));
    size_t body_at = data_at + writer->data.count + feature_count * 16;
    for (size_t i = 0; i < PMU_COUNT_OF(writer->features); i++) {
        if (!writer->features[i].at)
            continue;
        perf_put(writer, file, body_at, 8);
        perf_put(writer, file, writer->features[i].count, 8);
        body_at += writer->features[i].count;
    }
    for (size_t i = 0; i < PMU_COUNT_OF(writer->features); i++)
        pmu_put_span(file, pmu_buffer_span(&writer->features[i]));
}

void perf_finish(struct perf_writer *writer, struct pmu_buffer *file)
{
    add_usual_features(writer);
    if (writer->compression)
        compress_data(writer);
    pmu_put(file, writer->is_big_endian ? "2ELIFREP" : "PERFILE2");
    if (writer->is_pipe)
        put_pipe(writer, file);
    else
        put_file(writer, file);
    pmu_buffer_deinit(&writer->data);
    pmu_buffer_deinit(&writer->build_ids);
    for (size_t i = 0; i < PMU_COUNT_OF(writer->features); i++)
        pmu_buffer_deinit(&writer->features[i]);
}

void perf_save(struct perf_writer *writer, const char *path)
{
    PMU_AUTO_BUFFER bytes = {0};
    perf_finish(writer, &bytes);
    FILE *file = strcmp(path, "-") == 0 ? stdout : fopen(path, "wb");
    if (!file || fwrite(bytes.at, 1, bytes.count, file) != bytes.count || fclose(file) != 0) {
        perror(path);
        exit(1);
    }
}
