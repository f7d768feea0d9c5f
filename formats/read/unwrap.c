#include "formats/read/unwrap.h"

#include <errno.h>
#include <iconv.h>
#include <inttypes.h>
#include <limits.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "libtrace/base/memory.h"

enum {
    LONGEST_MAGIC = 8,
    GZIP_ONLY = 16,
    LONGEST_UTF16_CHARACTER = 4,
    FARTHEST_NEWLINE = 1024 * 1024
};

struct unwrapper {
    struct pmu_producer producer;
    const struct wrapping *wrapping;
    struct pmu_input *outer;
    bool is_between_frames;
    ZSTD_DCtx *zstd;
    z_stream gzip;
    iconv_t utf16;
    bool ends_in_plain_newline;
};

// One step of conversion: `in` loses what was used, and `made` bytes appear in `out`.
struct step {
    struct pmu_span in;
    char *out;
    size_t room, made;
};

struct wrapping {
    const char *name, *magic;
    bool (*start)(struct unwrapper *self);
    // Returns NULL, or what is wrong with the bytes.
    const char *(*convert)(struct unwrapper *self, struct step *step);
    const char *remedy; // the program that reads it, if we do not
};

static bool start_zstd(struct unwrapper *self)
{
    self->zstd = ZSTD_createDCtx();
    return self->zstd;
}

static const char *convert_zstd(struct unwrapper *self, struct step *step)
{
    ZSTD_inBuffer in = {step->in.at, step->in.size, 0};
    ZSTD_outBuffer out = {step->out, step->room, 0};
    size_t result = ZSTD_decompressStream(self->zstd, &out, &in);
    if (ZSTD_isError(result))
        return ZSTD_getErrorName(result);
    if (in.pos || out.pos)
        self->is_between_frames = result == 0;
    step->in = pmu_span_after(step->in, in.pos);
    step->made = out.pos;
    return NULL;
}

static bool start_gzip(struct unwrapper *self)
{
    return inflateInit2(&self->gzip, GZIP_ONLY + MAX_WBITS) == Z_OK;
}

static const char *convert_gzip(struct unwrapper *self, struct step *step)
{
    z_stream *gzip = &self->gzip;
    if (self->is_between_frames && step->in.size == 0)
        return NULL;
    if (self->is_between_frames)
        inflateReset(gzip);
    gzip->next_in = (const Bytef *)step->in.at;
    gzip->avail_in = (uInt)PMU_MIN(step->in.size, UINT_MAX);
    gzip->next_out = (Bytef *)step->out;
    gzip->avail_out = (uInt)PMU_MIN(step->room, UINT_MAX);
    int result = inflate(gzip, Z_NO_FLUSH);
    self->is_between_frames = result == Z_STREAM_END;
    step->in = pmu_span_after(step->in, (size_t)((const char *)gzip->next_in - step->in.at));
    step->made = (size_t)((char *)gzip->next_out - step->out);
    if (result == Z_OK || result == Z_STREAM_END || result == Z_BUF_ERROR)
        return NULL;
    return gzip->msg ? gzip->msg : "cannot inflate";
}

static bool start_utf16(struct unwrapper *self)
{
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    self->utf16 = (intptr_t)converter == -1 ? NULL : converter;
    return self->utf16;
}

// Another input after UTF-16 would read as more characters. A binary one has NULs among them.
// Plain text ends in a newline byte without the zero that stands beside it in UTF-16.
static const char *convert_utf16(struct unwrapper *self, struct step *step)
{
    if (step->in.size == 0 && self->ends_in_plain_newline)
        return "plain text follows it; give that as a file of its own";
    char *in = (char *)step->in.at, *out = step->out;
    size_t left = step->in.size, room = step->room;
    bool is_invalid =
        left && iconv(self->utf16, &in, &left, &out, &room) == (size_t)-1 && errno == EILSEQ;
    if (left < step->in.size)
        self->ends_in_plain_newline = in[-1] == '\n' && in[-2] != '\0';
    step->in = pmu_span_after(step->in, step->in.size - left);
    step->made = step->room - room;
    self->is_between_frames = left == 0;
    return is_invalid || memchr(step->out, '\0', step->made) ? "not a character" : NULL;
}

static const char *convert_returns(struct unwrapper *self, struct step *step)
{
    step->made = PMU_MIN(step->in.size, step->room);
    for (size_t i = 0; i < step->made; i++)
        step->out[i] = (char)(step->in.at[i] == '\r' ? '\n' : step->in.at[i]);
    step->in = pmu_span_after(step->in, step->made);
    self->is_between_frames = true;
    return NULL;
}

// Text whose lines end in a lone CR, as old Macs and some spreadsheets write it.
static const struct wrapping returns = {"text", .convert = convert_returns};

static const struct wrapping wrappings[] = {
    {"zstd", "\x28\xb5\x2f\xfd", start_zstd, convert_zstd},
    {"zstd", "\x50\x2a\x4d\x18", start_zstd, convert_zstd}, // pzstd's first frame
    {"gzip", "\x1f\x8b\x08", start_gzip, convert_gzip},
    {"UTF-16", "\xff\xfe", start_utf16, convert_utf16},
    {"UTF-16", "\xfe\xff", start_utf16, convert_utf16},
    {"xz", "\3757zXZ", .remedy = "xzcat"},
    {"bzip2", "BZh91AY&", .remedy = "bzcat"},
    {"lz4", "\x04\x22\x4d\x18", .remedy = "lz4cat"},
    {"zip", "PK\x03\x04", .remedy = "unzip -p"},
};

static struct pmu_error *produce(struct pmu_producer *producer, char *bytes, size_t room,
                                 size_t *got)
{
    struct unwrapper *self = PMU_OWNER(producer, struct unwrapper, producer);
    for (;;) {
        struct pmu_span in;
        PMU_TRY(pmu_input_peek(self->outer, LONGEST_UTF16_CHARACTER, &in));
        struct step step = {in, bytes, room, 0};
        const char *fault = self->wrapping->convert(self, &step);
        pmu_input_skip(self->outer, in.size - step.in.size);
        *got = step.made;
        bool is_stuck = step.made == 0 && step.in.size == in.size;
        if (!fault && is_stuck && !self->is_between_frames)
            fault = "cut short";
        if (fault)
            return pmu_damaged("the %s data is damaged at its offset %" PRIu64 ": %s",
                               self->wrapping->name, pmu_input_offset(self->outer), fault);
        if (step.made || is_stuck)
            return NULL;
    }
}

static void destroy(struct pmu_producer *producer)
{
    struct unwrapper *self = PMU_OWNER(producer, struct unwrapper, producer);
    ZSTD_freeDCtx(self->zstd);
    inflateEnd(&self->gzip);
    if (self->utf16)
        iconv_close(self->utf16);
    free(self);
}

// Looks no further than the first NUL or newline, so that a live stream is not held up.
static bool has_only_returns(struct pmu_input *input)
{
    struct pmu_span head = {0};
    for (size_t seen = 0; seen < FARTHEST_NEWLINE; seen = head.size) {
        head = pmu_input_glance(input, seen + 1);
        if (head.size == seen)
            break;
        if (memchr(head.at + seen, '\n', head.size - seen) ||
            memchr(head.at + seen, '\0', head.size - seen))
            return false;
    }
    return pmu_span_contains(head, "\r");
}

static const struct wrapping *wrapping_of(struct pmu_span head)
{
    for (size_t i = 0; i < PMU_COUNT_OF(wrappings); i++)
        if (pmu_span_starts(head, wrappings[i].magic))
            return &wrappings[i];
    return NULL;
}

bool pmu_starts_wrapped(struct pmu_span head)
{
    return wrapping_of(head);
}

struct pmu_error *pmu_unwrap(struct pmu_input *input, struct pmu_input **inner)
{
    *inner = NULL;
    const struct wrapping *wrapping = wrapping_of(pmu_input_glance(input, LONGEST_MAGIC));
    if (!wrapping && has_only_returns(input))
        wrapping = &returns;
    if (!wrapping)
        return NULL;
    if (wrapping->remedy)
        return pmu_fail("compressed with %s; pipe it through %s", wrapping->name, wrapping->remedy);
    struct unwrapper *self = PMU_NEW(struct unwrapper);
    *self = (struct unwrapper){{produce, destroy}, wrapping, input};
    *inner = pmu_input_from_producer(&self->producer);
    if (wrapping->start && !wrapping->start(self))
        return pmu_fail("cannot start to read %s", wrapping->name);
    return NULL;
}
