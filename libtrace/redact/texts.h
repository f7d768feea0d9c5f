// Takes folders and kernel addresses out of texts. Texts that differ stay different.
#pragma once

#include "libtrace/base/buffer.h"
#include "libtrace/base/strings.h"
#include "libtrace/redact/addresses.h"

// What a text is says where in it a slash is part of a path.
enum pmu_text_kind {
    PMU_TEXT_NAME,      // of a function, event or thread: "net/http.Serve" is no path
    PMU_TEXT_QUALIFIER, // tells functions of one name apart, so its folder matters
    PMU_TEXT_TAG,       // a tag's key or value: whatever ends in an extension is a path
    PMU_TEXT_PATH,
    PMU_TEXT_MODULE, // a module's name
    PMU_TEXT_FILE_TAG,
};

// A zeroed one with `addresses` is ready.
struct pmu_text_redactor {
    struct pmu_fake_addresses *addresses;
    // Stand-ins count up from it, so that those of separate calls are not taken for one another.
    uint64_t first_stand_in;
    struct pmu_strings texts;  // given and returned
    struct pmu_strings hidden; // what has a stand-in
    struct pmu_map owner_of_short_form;
};

void pmu_text_redactor_deinit(struct pmu_text_redactor *redactor);

// A path loses its folder. Where that would make two texts one, the folder gets a stand-in such as
// "dir-3fa2c1/" instead. The result lasts as long as the redactor, and is its own redaction.
const char *pmu_redact_text(struct pmu_text_redactor *redactor, enum pmu_text_kind kind,
                            const char *text);

// The value of a tag, or of a table's column `key`. A command or host gets a stand-in.
const char *pmu_redact_tag(struct pmu_text_redactor *redactor, const char *key, const char *value);

// The place of a count. The folders of a cgroup get stand-ins, so that it still lies within its
// parents. Those that are `counted`, as pmu_last_part_of_place() gives them, keep their names.
const char *pmu_redact_place(struct pmu_text_redactor *redactor, const char *place,
                             const struct pmu_strings *counted);
struct pmu_span pmu_last_part_of_place(struct pmu_span place);

static inline bool pmu_is_listed(const char *word, const char *words)
{
    return pmu_span_is_one_of(pmu_span_of(word), words);
}
