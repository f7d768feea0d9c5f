#include "libtrace/symbols/source_path.h"

// Some paths start with the unit's directory already, even if it is relative.
static bool lies_under(const char *path, const char *directory)
{
    struct pmu_span rest = pmu_span_of(path);
    return pmu_span_take(&rest, directory) && pmu_span_starts(rest, "/");
}

void pmu_put_source_path(struct pmu_buffer *text, const char *directory, const char *path)
{
    if (path[0] != '/' && directory && !lies_under(path, directory)) {
        pmu_put(text, directory);
        pmu_put_char(text, '/');
    }
    pmu_put(text, path);
}

char *pmu_plain_source_path(const char *directory, const char *path)
{
    PMU_AUTO_BUFFER whole = {0};
    pmu_put_source_path(&whole, directory, path);
    PMU_AUTO_VEC(struct pmu_span) kept = {0};
    for (struct pmu_span rest = pmu_buffer_span(&whole), part; rest.size;) {
        pmu_span_cut(rest, '/', &part, &rest);
        if (pmu_span_is(part, ".."))
            kept.count -= kept.count > 0;
        else if (part.size && !pmu_span_is(part, "."))
            pmu_vec_push(&kept, part);
    }
    PMU_AUTO_BUFFER plain = {0};
    pmu_each (part, &kept) {
        pmu_put_char(&plain, '/');
        pmu_put_span(&plain, *part);
    }
    return pmu_span_copy(pmu_buffer_span(&plain));
}

static bool ends_another(const char *suffix, const char *path, const struct pmu_list *others)
{
    pmu_each (other, others) {
        if (strcmp(*other, path) != 0 && pmu_span_ends(pmu_span_of(*other), suffix))
            return true;
    }
    return false;
}

const char *pmu_telling_suffix(const char *path, const struct pmu_list *others)
{
    for (size_t at = strlen(path); at--;) {
        if (path[at] == '/' && !ends_another(path + at, path, others))
            return path + at + 1;
    }
    return path;
}
