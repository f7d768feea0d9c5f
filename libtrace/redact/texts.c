#include "libtrace/redact/texts.h"

#include <ctype.h>
#include <inttypes.h>

#include "libtrace/model/run.h"

#define FOLDER "dir"
#define SOURCE_EXTENSIONS                                                                        \
    "c cc cpp cxx h hh hpp hxx inc S rs go zig f f90 java kt scala js mjs cjs jsx ts tsx py rb " \
    "lua php pl jl ex exs erl cs wasm so jar"
// What may stand just before a path in a name, and what ends one.
#define OPENERS " (:@[<=,;{'\"*^"
#define CLOSERS ":)]>,;}'\""
#define LEAST_KERNEL_ADDRESS UINT64_C(0xff00000000000000)

enum {
    STAND_IN_DIGITS = 6,
    MAX_COMM_SIZE = 15,
};

void pmu_text_redactor_deinit(struct pmu_text_redactor *redactor)
{
    pmu_strings_deinit(&redactor->texts);
    pmu_strings_deinit(&redactor->hidden);
    pmu_map_deinit(&redactor->owner_of_short_form);
}

// ---- Stand-ins ----

static bool is_stand_in(struct pmu_span text, const char *word)
{
    uint64_t number;
    return pmu_span_take(&text, word) && pmu_span_take(&text, "-") &&
           text.size == STAND_IN_DIGITS && pmu_parse_hex(text, &number);
}

// It is a serial number and no hash, so it cannot confirm a guess.
static void put_stand_in(struct pmu_buffer *out, struct pmu_text_redactor *redactor,
                         const char *word, struct pmu_span secret)
{
    if (is_stand_in(secret, word)) {
        pmu_put_span(out, secret);
        return;
    }
    uint64_t number = redactor->first_stand_in + pmu_strings_intern(&redactor->hidden, secret);
    pmu_putf(out, "%s-%0*" PRIx64, word, STAND_IN_DIGITS, number % PMU_BIT(4 * STAND_IN_DIGITS));
}

// ---- Finding a folder ----

// The folder of a path, from `start` to the slash before the file's name.
struct folder {
    const char *start, *slash; // NULL if there is none
    bool is_telling;           // it is there to tell functions of one name apart
};

static const char *extension_of(const char *name, const char *end)
{
    const char *dot = memrchr(name, '.', (size_t)(end - name));
    return dot && dot + 1 < end && isalpha((unsigned char)dot[1]) ? dot + 1 : NULL;
}

// As in "app.js:12".
static bool starts_with_file_line(const char *text)
{
    const char *end = text + strcspn(text, "/:");
    return extension_of(text, end) && end[0] == ':' && pmu_is_digit(end[1]);
}

// A folder's name can hold anything, so only FILE:LINE, or the last slash, ends a path.
static const char *last_slash_of_path(const char *slash)
{
    for (const char *next; !starts_with_file_line(slash + 1) && (next = strchr(slash + 1, '/'));)
        slash = next;
    return slash;
}

static const char *after_last(const char *text, const char *end, const char *characters)
{
    while (end > text && !strchr(characters, end[-1]))
        end--;
    return end;
}

// Such as "/home/app" or "~/app", but not the unit "/sec", which has no folder anyway.
static bool is_rooted(const char *start, const char *slash)
{
    return start + strspn(start, ".~+") == slash && slash[1] != ' ' &&
           (start < slash || strchr(slash + 1, '/'));
}

static bool names_file(const char *name, const char *end, bool takes_any_extension)
{
    const char *extension = extension_of(name, end);
    if (!extension || takes_any_extension || starts_with_file_line(name))
        return extension;
    return pmu_span_is_one_of(pmu_span(extension, strcspn(extension, " " CLOSERS)),
                              SOURCE_EXTENSIONS);
}

// A path that does not start at the root is known by its end. Only after a bracket, as in
// "init (my dir/util.c)", can its first folder be seen to hold a blank, and not in "(lambda at".
static struct folder relative_folder(const char *text, const char *slash, enum pmu_text_kind kind)
{
    const char *start = after_last(text, slash, OPENERS), *end = slash + strcspn(slash, CLOSERS);
    const char *last = memrchr(slash, '/', (size_t)(end - slash));
    const char *inside = after_last(text, slash, &OPENERS[1]);
    struct pmu_span before = pmu_span(text, (size_t)(inside - text));
    bool is_bracketed = (pmu_span_ends(before, "@") || pmu_span_ends(before, " (")) &&
                        !pmu_span_ends(pmu_span(inside, (size_t)(start - inside)), " at ");
    if (is_stand_in(pmu_span(start, (size_t)(last - start)), FOLDER))
        return (struct folder){start, last, true};
    if (!names_file(last + 1, end, is_bracketed || kind == PMU_TEXT_TAG))
        return (struct folder){0};
    return (struct folder){is_bracketed ? inside : start, last, is_bracketed};
}

static struct folder first_folder(const char *text, enum pmu_text_kind kind)
{
    const char *slash = strchr(text, '/');
    if (slash && kind != PMU_TEXT_NAME && kind != PMU_TEXT_TAG) {
        // A qualifier may start with a hash, as in "#1a2b3c4d; dir/util.c".
        const char *start = kind == PMU_TEXT_QUALIFIER ? after_last(text, slash, ";") : text;
        start += start > text && *start == ' ';
        slash = strrchr(slash, '/');
        return (struct folder){start, slash,
                               kind == PMU_TEXT_QUALIFIER ||
                                   is_stand_in(pmu_span(start, (size_t)(slash - start)), FOLDER)};
    }
    for (; slash; slash = strchr(slash + 1, '/')) {
        const char *start = after_last(text, slash, OPENERS);
        struct folder folder = is_rooted(start, slash)
                                   ? (struct folder){start, last_slash_of_path(slash)}
                                   : relative_folder(text, slash, kind);
        if (folder.start)
            return folder;
    }
    return (struct folder){0};
}

// ---- Rewriting ----

// Leaves out every folder, unless it is telling or `marks_all` is set. Tells if there was any.
static bool put_without_folders(struct pmu_buffer *out, struct pmu_text_redactor *redactor,
                                enum pmu_text_kind kind, const char *text, bool marks_all)
{
    bool has_any = false;
    for (struct folder folder; (folder = first_folder(text, kind)).start; text = folder.slash + 1) {
        pmu_put_bytes(out, text, (size_t)(folder.start - text));
        if (marks_all || folder.is_telling) {
            put_stand_in(out, redactor, FOLDER,
                         pmu_span(folder.start, (size_t)(folder.slash - folder.start)));
            pmu_put_char(out, '/');
        }
        has_any = true;
    }
    pmu_put(out, text);
    return has_any;
}

// A number that stands alone, as in "mem:0xc0001000", is an address. Elsewhere it may be anything,
// such as an event's config, and only one that looks like a 64-bit kernel's address counts.
static void put_with_moved_addresses(struct pmu_buffer *out, struct pmu_fake_addresses *fakes,
                                     const char *text)
{
    for (const char *word = text; *word;) {
        size_t size = 0;
        while (isalnum((unsigned char)word[size]))
            size++;
        uint64_t number = 0;
        bool has_prefix = word[0] == '0' && word[1] == 'x';
        bool stands_alone = has_prefix && (word == text || strchr(" :", word[-1]));
        if (pmu_parse_hex(pmu_span(word, size), &number) &&
            (number >= LEAST_KERNEL_ADDRESS ||
             (stands_alone && pmu_is_beyond_user_space(number, false)))) {
            pmu_put(out, has_prefix ? "0x" : "");
            pmu_put_hex(out, pmu_fake_address(fakes, number));
        } else {
            size += !size;
            pmu_put_bytes(out, word, size);
        }
        word += size;
    }
}

// A short form belongs to the first text that has it.
static bool claim(struct pmu_text_redactor *redactor, enum pmu_text_kind kind,
                  const struct pmu_buffer *short_form, const char *text)
{
    uint32_t id = pmu_strings_intern(&redactor->texts, pmu_span_of(text));
    uint32_t short_id = pmu_strings_intern(&redactor->texts, pmu_buffer_span(short_form));
    uint64_t *owner = pmu_map_slot(&redactor->owner_of_short_form, pmu_pair(kind, short_id));
    *owner = *owner ? *owner : id;
    return *owner == id;
}

const char *pmu_redact_text(struct pmu_text_redactor *redactor, enum pmu_text_kind kind,
                            const char *text)
{
    if (!*text)
        return "";
    PMU_AUTO_BUFFER shorter = {0};
    PMU_AUTO_BUFFER result = {0};
    bool has_folder = put_without_folders(&shorter, redactor, kind, text, false);
    if (!shorter.count || !claim(redactor, kind, &shorter, text)) {
        shorter.count = 0;
        if (!has_folder) {
            put_stand_in(&shorter, redactor, FOLDER, pmu_span_of("./"));
            pmu_put_char(&shorter, '/');
        }
        put_without_folders(&shorter, redactor, kind, text, true);
    }
    put_with_moved_addresses(&result, redactor->addresses, pmu_buffer_text(&shorter));
    return pmu_strings_keep(&redactor->texts, pmu_buffer_span(&result));
}

const char *pmu_redact_tag(struct pmu_text_redactor *redactor, const char *key, const char *value)
{
    PMU_AUTO_FREE char *word = pmu_copy_string(key);
    for (char *c = word; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    if (strcmp(key, PMU_TAG_FILE) == 0)
        return pmu_redact_text(redactor, PMU_TEXT_FILE_TAG, value);
    if (!*value || !pmu_is_listed(word, PMU_TAG_COMMAND " command cmdline " PMU_TAG_HOST
                                                        " hostname " PMU_TAG_TITLE))
        return pmu_redact_text(redactor, PMU_TEXT_TAG, value);
    PMU_AUTO_BUFFER stand_in = {0};
    put_stand_in(&stand_in, redactor, word, pmu_span_of(value));
    return pmu_strings_keep(&redactor->texts, pmu_buffer_span(&stand_in));
}

// ---- Places of counts ----

// Such as "kworker/0:1-12".
static bool is_thread(const char *place)
{
    const char *dash = strrchr(place, '-');
    uint64_t tid;
    return dash && dash - place <= MAX_COMM_SIZE && place[0] != '/' &&
           pmu_parse_u64(pmu_span_of(dash + 1), &tid);
}

// A cgroup may follow a core, as in "S0-C1 user.slice/app".
struct pmu_span pmu_last_part_of_place(struct pmu_span place)
{
    return pmu_span_after(place,
                          (size_t)(after_last(place.at, place.at + place.size, " /") - place.at));
}

const char *pmu_redact_place(struct pmu_text_redactor *redactor, const char *place,
                             const struct pmu_strings *counted)
{
    const char *slash = strchr(place, '/');
    if (!slash || is_thread(place))
        return place;
    const char *cgroup = after_last(place, slash, " ");
    PMU_AUTO_BUFFER result = {0};
    pmu_put_bytes(&result, place, (size_t)(cgroup - place));
    struct pmu_span rest = pmu_span_of(cgroup), part;
    while (pmu_span_cut(rest, '/', &part, &rest)) {
        if (!part.size || pmu_strings_find(counted, part) != PMU_NOT_FOUND)
            pmu_put_span(&result, part);
        else
            put_stand_in(&result, redactor, FOLDER, part);
        pmu_put_char(&result, '/');
    }
    pmu_put_span(&result, part);
    return pmu_strings_keep(&redactor->texts, pmu_buffer_span(&result));
}
