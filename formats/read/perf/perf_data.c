// Reads perf.data: a file, a directory or a pipe, or several of them one after another.
#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "formats/read/perf/container.h"
#include "formats/read/perf/walk.h"
#include "libtrace/stages/relay.h"

enum {
    // Mapped pages are released in steps: the recent ones at each, and all once in a while.
    STEP_SIZE = 2 * 1024 * 1024,
    RECENT_SIZE = 32 * STEP_SIZE,
    STEPS_OF_A_SWEEP = 64,
    PIECE_SIZE = 128 * 1024,
    PIECES = 32,
    MAX_STRAY_BYTES = 7, // too few for a record or a magic number
};

// Mapped records, which the decoder reads in place.
struct lent {
    struct pmu_input *input;
    struct pmu_span bytes;
    size_t walked;
};

struct reader {
    struct pmu_perf_recording recording;
    PMU_VEC(struct lent) lent;
    PMU_VEC(struct pmu_input *) opened;
    uint64_t steps, steps_since_sweep;
};

static void reader_deinit(struct reader *reader)
{
    pmu_perf_recording_deinit(&reader->recording);
    pmu_each (input, &reader->opened)
        pmu_input_destroy(*input);
    pmu_vec_deinit(&reader->opened);
    pmu_vec_deinit(&reader->lent);
}

// Records that still wait for their turn are read from the file again when it comes.
static void release_pages(void *context)
{
    struct reader *reader = context;
    bool is_sweep = ++reader->steps_since_sweep > reader->steps / STEPS_OF_A_SWEEP;
    reader->steps_since_sweep *= !is_sweep;
    pmu_each (lent, &reader->lent) {
        size_t old = is_sweep || lent->walked < RECENT_SIZE ? 0 : lent->walked - RECENT_SIZE;
        pmu_input_release(lent->input, pmu_span(lent->bytes.at + old, lent->walked - old));
    }
}

static void reader_init(struct reader *reader, const struct pmu_import *import, bool swapped)
{
    struct pmu_kernel_decoder_options options = {
        .is_swapped = swapped, .on_progress = release_pages, .context = reader};
    *reader = (struct reader){0};
    pmu_perf_recording_init(&reader->recording, import, &options);
}

// Some mapped bytes, and a buffer that was lent in their place.
struct piece {
    struct pmu_span mapped;
    char *copy;
};

// The first piece in which no record waits, or NULL. Moving records to where they are tells that.
static struct piece *find_free_piece(struct pmu_kernel_decoder *decoder, struct piece *pieces)
{
    for (struct piece *piece = pieces; piece < pieces + PIECES; piece++) {
        if (!piece->copy)
            piece->copy = pmu_resize(NULL, PIECE_SIZE, 1);
        if (!pmu_kernel_decoder_move(decoder, pmu_span(piece->copy, PIECE_SIZE), piece->copy))
            return piece;
    }
    return NULL;
}

// Reading a file into a few buffers is faster than touching its mapped pages. This goes on until
// records wait in all of them.
static struct pmu_error *walk_copies(struct pmu_kernel_decoder *decoder, struct pmu_perf_walk *walk,
                                     struct pmu_input *input, struct pmu_record_bytes *rest)
{
    struct piece pieces[PIECES] = {0};
    struct pmu_error *error = NULL;
    for (size_t taken = 1; !error && taken && rest->bytes.size > PIECE_SIZE;) {
        struct piece *piece = find_free_piece(decoder, pieces);
        if (!piece)
            break;
        struct pmu_record_bytes records = *rest;
        records.bytes = pmu_span(piece->copy, PIECE_SIZE);
        piece->mapped = pmu_span_head(rest->bytes, PIECE_SIZE);
        if (!pmu_input_copy_mapped(input, piece->mapped, piece->copy))
            break;
        error = pmu_perf_walk(walk, &records);
        taken = PIECE_SIZE - records.bytes.size;
        rest->bytes = pmu_span_after(rest->bytes, taken);
        rest->offset = records.offset;
    }
    for (struct piece *piece = pieces; piece < pieces + PIECES && piece->copy; piece++) {
        pmu_kernel_decoder_move(decoder, pmu_span(piece->copy, PIECE_SIZE), piece->mapped.at);
        free(piece->copy);
    }
    return error;
}

// Walks all of `records`, which are mapped from `input`.
static struct pmu_error *walk_mapped(struct reader *reader, struct pmu_perf_walk *walk,
                                     struct pmu_input *input, struct pmu_record_bytes records)
{
    pmu_vec_push(&reader->lent, (struct lent){input, records.bytes});
    struct lent *lent = &reader->lent.at[reader->lent.count - 1];
    records.is_lent = true;
    PMU_TRY(walk_copies(reader->recording.decoder, walk, input, &records));
    lent->walked = lent->bytes.size - records.bytes.size;
    records.bytes.size = 0;
    while (lent->walked < lent->bytes.size) {
        size_t step = PMU_MIN(STEP_SIZE, lent->bytes.size - lent->walked);
        lent->walked += step;
        records.bytes.size += step;
        PMU_TRY(pmu_perf_walk(walk, &records));
        reader->steps++;
        if (step == STEP_SIZE)
            release_pages(reader);
    }
    return pmu_perf_walk_end(walk, &records);
}

// ---- Directories ----

// The files of a directory overlap in time, so all their records wait until the last is read.
// Compressed ones wait in a temporary file.
static struct pmu_error *walk_part(struct reader *reader, struct pmu_input *input,
                                   struct pmu_record_bytes records, uint64_t learnt_until)
{
    struct pmu_perf_recording *recording = &reader->recording;
    PMU_AUTO(pmu_perf_walk_deinit)
    struct pmu_perf_walk walk = {.recording = recording, .learnt_until = learnt_until, .spool = -1};
    if (recording->is_directory && recording->is_compressed)
        PMU_TRY(pmu_open_scratch_file(&walk.spool));
    PMU_TRY(pmu_perf_salvage(recording, walk_mapped(reader, &walk, input, records)));
    if (walk.spool < 0 || lseek(walk.spool, 0, SEEK_SET) != 0)
        return NULL;
    struct pmu_input *spooled = pmu_input_from_fd(walk.spool);
    pmu_vec_push(&reader->opened, spooled);
    records.is_packed = true;
    PMU_TRY(pmu_input_map_rest(spooled, &records.bytes));
    return pmu_perf_salvage(recording, walk_mapped(reader, &walk, spooled, records));
}

static struct pmu_error *walk_numbered_file(struct reader *reader, const char *path)
{
    // The mapping outlives the descriptor, of which a large machine's recording would need many.
    PMU_AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return pmu_fail_errno("cannot open");
    struct pmu_input *input = pmu_input_from_fd(fd);
    pmu_vec_push(&reader->opened, input);
    struct pmu_record_bytes records = {0};
    PMU_TRY(pmu_input_map_rest(input, &records.bytes));
    return walk_part(reader, input, records, 0);
}

static struct pmu_error *count_numbered_files(const char *directory, uint64_t *count)
{
    DIR *listing = opendir(directory);
    if (!listing)
        return pmu_fail_errno("cannot list the directory");
    for (const struct dirent *entry; (entry = readdir(listing));) {
        struct pmu_span name = pmu_span_of(entry->d_name);
        uint64_t number = 0;
        if (pmu_span_take(&name, "data.") && pmu_parse_u64(name, &number) && number < UINT16_MAX)
            *count = PMU_MAX(*count, number + 1);
    }
    closedir(listing);
    return NULL;
}

static struct pmu_error *walk_directory(struct reader *reader)
{
    const char *directory = reader->recording.import->directory;
    uint64_t count = 0;
    if (directory)
        PMU_TRY(count_numbered_files(directory, &count));
    if (count == 0 && reader->recording.is_directory)
        return pmu_perf_salvage(&reader->recording,
                                pmu_damaged("the samples of this recording are in files data.0, "
                                            "data.1, ... beside it; name their directory"));
    for (uint64_t number = 0; number < count; number++) {
        PMU_AUTO_FREE char *path = pmu_format("%s/data.%" PRIu64, directory, number);
        struct pmu_error *error = access(path, F_OK) == 0 ? walk_numbered_file(reader, path)
                                                          : pmu_damaged("it is missing");
        PMU_TRY(
            pmu_perf_salvage(&reader->recording, pmu_error_within(error, "data.%" PRIu64, number)));
    }
    return NULL;
}

// ---- Files and pipes ----

static struct pmu_error *learn_features(struct pmu_perf_recording *recording,
                                        const struct pmu_perf_sections *sections)
{
    for (unsigned feature = 0; feature < PMU_FEATURE_LIMIT; feature++) {
        const struct pmu_perf_section *section = &sections->features[feature];
        if (section->bytes.at)
            PMU_TRY(pmu_perf_salvage(
                recording,
                pmu_perf_learn_feature(recording, feature, section->bytes, section->offset)));
    }
    return NULL;
}

static struct pmu_error *keep_header(struct pmu_perf_recording *recording,
                                     const struct pmu_perf_sections *sections)
{
    PMU_TRY(pmu_perf_keep_events(recording));
    for (unsigned feature = 0; feature < PMU_FEATURE_LIMIT; feature++)
        if (sections->features[feature].bytes.at)
            PMU_TRY(pmu_perf_keep_feature(recording, feature, sections->features[feature].bytes));
    return NULL;
}

// Some writers leave zeros or a few stray bytes after the last section. After those comes another
// recording, or nothing.
static struct pmu_error *find_next_recording(struct pmu_span *rest, uint64_t end)
{
    size_t size = rest->size;
    *rest = pmu_span_after(*rest, (size_t)end);
    while (rest->size && rest->at[0] == '\0')
        *rest = pmu_span_after(*rest, 1);
    for (size_t stray = 0; stray <= MAX_STRAY_BYTES; stray++) {
        struct pmu_span next = pmu_span_after(*rest, stray);
        if (next.size == 0 || pmu_perf_has_magic(next)) {
            *rest = next;
            return NULL;
        }
    }
    return pmu_damaged(
        "offset %zu: the %zu bytes after the end of the recording are not perf.data; "
        "give another input as a file of its own",
        size - rest->size, rest->size);
}

// Reads the recording at the start of `rest`, and takes it off. `damage` is why the bytes end
// where they do, if they should not.
static struct pmu_error *read_file(const struct pmu_import *import, bool swapped,
                                   struct pmu_span *rest, struct pmu_error *damage)
{
    PMU_AUTO(reader_deinit) struct reader reader;
    reader_init(&reader, import, swapped);
    struct pmu_perf_recording *recording = &reader.recording;
    PMU_TRY(pmu_perf_salvage(recording, damage));
    struct pmu_perf_sections sections = {0};
    PMU_TRY(
        pmu_perf_salvage(recording, pmu_perf_read_sections(*rest, &recording->events, &sections)));
    PMU_TRY(pmu_perf_salvage(recording, find_next_recording(rest, sections.end)));
    PMU_TRY(learn_features(recording, &sections));
    // The features of an unfinished directory are missing.
    recording->is_directory |= recording->is_damaged && import->directory;

    struct pmu_perf_walk prelude = {.recording = recording};
    PMU_TRY(pmu_perf_salvage(
        recording, pmu_perf_walk_prelude(&prelude, sections.data.bytes, sections.data.offset)));
    PMU_TRY(pmu_perf_begin(recording));
    PMU_TRY(keep_header(recording, &sections));
    struct pmu_record_bytes records = {sections.data.bytes, sections.data.offset};
    PMU_TRY(walk_part(&reader, import->input, records, prelude.learnt_until));
    PMU_TRY(walk_directory(&reader));
    return pmu_perf_end(recording);
}

// An input's failure is left for the walk to meet.
static struct pmu_error *learn_prelude(struct pmu_input *input, struct pmu_perf_walk *walk)
{
    walk->wanted = 1;
    for (struct pmu_span head; walk->wanted;) {
        head = pmu_input_glance(input, walk->wanted);
        if (head.size < walk->wanted)
            break;
        PMU_TRY(pmu_perf_walk_prelude(walk, head, pmu_input_offset(input)));
    }
    return NULL;
}

static struct pmu_error *walk_pipe(struct pmu_input *input, struct pmu_perf_walk *walk)
{
    walk->wanted = 1;
    while (!walk->is_at_next_recording) {
        struct pmu_record_bytes records = {.offset = pmu_input_offset(input)};
        PMU_TRY(pmu_input_peek(input, walk->wanted, &records.bytes));
        size_t shown = records.bytes.size;
        if (shown < walk->wanted)
            return pmu_perf_walk_end(walk, &records);
        PMU_TRY(pmu_perf_walk(walk, &records));
        pmu_input_skip(input, shown - records.bytes.size);
    }
    return pmu_perf_walk_end(walk, &(struct pmu_record_bytes){.offset = pmu_input_offset(input)});
}

static struct pmu_error *read_pipe(const struct pmu_import *import, struct pmu_input *input,
                                   bool swapped, bool *has_more)
{
    PMU_AUTO(reader_deinit) struct reader reader;
    reader_init(&reader, import, swapped);
    struct pmu_perf_recording *recording = &reader.recording;
    PMU_AUTO(pmu_perf_walk_deinit)
    struct pmu_perf_walk walk = {.recording = recording, .spool = -1};
    pmu_input_skip(input, PMU_PERF_PIPE_HEADER_SIZE);
    PMU_TRY(pmu_perf_salvage(recording, learn_prelude(input, &walk)));
    if (recording->events.all.count == 0)
        return pmu_fail("offset %" PRIu64
                        ": the recording describes no event; perf may have failed "
                        "to start",
                        walk.learnt_until ? walk.learnt_until : pmu_input_offset(input));
    PMU_TRY(pmu_perf_begin(recording));
    PMU_TRY(pmu_perf_salvage(recording, walk_pipe(input, &walk)));
    *has_more = walk.is_at_next_recording;
    return pmu_perf_end(recording);
}

// Reads one recording. If it is a file, all that follows is mapped too, and becomes the `input`.
static struct pmu_error *read_recording(const struct pmu_import *import, struct pmu_input **input,
                                        bool *has_more)
{
    struct pmu_span bytes;
    bool swapped = false, is_pipe = false;
    PMU_TRY(pmu_input_peek(*input, PMU_PERF_PIPE_HEADER_SIZE, &bytes));
    PMU_TRY(pmu_perf_read_magic(bytes, &swapped, &is_pipe));
    if (is_pipe)
        return read_pipe(import, *input, swapped, has_more);
    bytes = (struct pmu_span){0};
    struct pmu_error *damage = pmu_input_map_rest(*input, &bytes);
    PMU_TRY(read_file(import, swapped, &bytes, damage));
    *has_more = pmu_perf_has_magic(bytes);
    if (*input != import->input)
        pmu_input_destroy(*input);
    *input = pmu_input_from_memory(bytes);
    return NULL;
}

static struct pmu_error *read_recordings(const void *context, struct pmu_sink *sink)
{
    struct pmu_import import = *(const struct pmu_import *)context;
    import.sink = sink;
    struct pmu_input *input = import.input;
    struct pmu_error *error = NULL;
    bool has_more = true;
    for (unsigned number = 1; has_more && !error; number++) {
        error = read_recording(&import, &input, &has_more);
        if (number > 1)
            error = pmu_error_within(error, "recording %u", number);
    }
    if (input != import.input)
        pmu_input_destroy(input);
    return error;
}

// A writer has threads of its own, and a second catalog of chains or edges costs more than it
// gains.
static struct pmu_error *import_perf_data(const struct pmu_import *import)
{
    pmu_wants unsuited = PMU_WANT_COPY | PMU_FIELD(CHAIN) | PMU_FIELD(BRANCH_EDGE);
    if (!import->has_spare_thread || import->sink->wants & unsuited)
        return read_recordings(import, import->sink);
    return pmu_relay(read_recordings, import, import->sink);
}

static enum pmu_likeness recognize(struct pmu_span head)
{
    return pmu_perf_has_magic(head) ? PMU_CERTAIN : PMU_UNLIKE;
}

const struct pmu_importer pmu_perf_data_importer = {PMU_PERF_DATA_NAME, false, recognize,
                                                    import_perf_data};
