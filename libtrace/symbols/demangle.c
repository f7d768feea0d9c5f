#include "libtrace/symbols/demangle.h"

#include <libiberty/demangle.h>
#include <xxhash.h>

enum {
    RUST_HASH_SIZE = 17 // "h" and 16 digits
};

static bool is_ocaml(const char *name)
{
    return strncmp(name, "caml", 4) == 0 && name[4] >= 'A' && name[4] <= 'Z';
}

static void put_ocaml(struct pmu_buffer *text, struct pmu_span name)
{
    pmu_span_take(&name, "caml");
    while (name.size) {
        uint64_t code = 0;
        if (pmu_span_take(&name, "__")) {
            pmu_put_char(text, '.');
        } else if (name.size >= 3 && name.at[0] == '$' &&
                   pmu_parse_hex(pmu_span(name.at + 1, 2), &code) && code) {
            pmu_put_char(text, (char)code);
            name = pmu_span_after(name, 3);
        } else {
            pmu_put_char(text, name.at[0]);
            name = pmu_span_after(name, 1);
        }
    }
}

void pmu_put_demangled(struct pmu_buffer *text, const char *name)
{
    PMU_AUTO_FREE char *plain = name[0] == '_' ? cplus_demangle(name, DMGL_AUTO) : NULL;
    if (is_ocaml(name))
        put_ocaml(text, pmu_span_of(name));
    else
        pmu_put(text, plain ? plain : name);
}

void pmu_put_parameters(struct pmu_buffer *text, const char *name)
{
    PMU_AUTO_FREE char *plain = cplus_demangle(name, DMGL_AUTO);
    PMU_AUTO_FREE char *whole = cplus_demangle(name, DMGL_AUTO | DMGL_PARAMS | DMGL_ANSI);
    const char *found = plain && whole ? strstr(whole, plain) : NULL;
    if (!found)
        return;
    struct pmu_span rest = pmu_span_of(found + strlen(plain));
    const char *close = strrchr(rest.at, ')');
    if (close && pmu_span_take(&rest, "(")) {
        struct pmu_span list = pmu_span(rest.at, (size_t)(close - rest.at));
        pmu_put_span(text, list.size ? list : pmu_span_of("void"));
        pmu_put(text, close[1] ? ";" : "");
        rest = pmu_span_of(close + 1);
    }
    pmu_put_span(text, rest);
}

static bool is_stem_prefix(char c)
{
    return c == 'N' || c == 'Z' || c == 'L' || c == 'K' || c == 'V' || c == 'R' || c == 'O';
}

// Hashes the identifiers that a mangled name starts with. Linkage, cv-qualifiers, the variant of
// a constructor, parameters and Rust's hash all stay out, since none of them is shown.
uint64_t pmu_name_stem(const char *name)
{
    if (strncmp(name, "_R", 2) == 0)
        return 0;
    if (strncmp(name, "_Z", 2) != 0)
        return XXH3_64bits(name, strlen(name));
    const char *at = name + strlen("_Z");
    bool is_nested = false;
    for (; is_stem_prefix(*at); at++)
        is_nested |= *at == 'N';
    uint64_t hash = 0;
    do {
        if (strncmp(at, "St", 2) == 0)
            at += 2;
        at += *at == 'L';
        if (!pmu_is_digit(*at))
            break;
        size_t size = 0;
        for (; pmu_is_digit(*at); at++)
            size = size * 10 + (size_t)(*at - '0');
        size = strnlen(at, size);
        if (!is_nested || size != RUST_HASH_SIZE || at[0] != 'h')
            hash = XXH3_64bits_withSeed(at, size, hash);
        at += size;
    } while (is_nested);
    return hash;
}
