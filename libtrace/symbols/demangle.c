#include "libtrace/symbols/demangle.h"

#define XXH_INLINE_ALL // since every symbol of a file is hashed
#include <xxhash.h>

#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h> // where Red Hat's systems have it
#endif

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

// An old libiberty takes a Rust name with LLVM's suffix for C++, and leaves its hash in.
static char *demangle_lasting_name(const char *name)
{
    struct pmu_span part = pmu_lasting_name(name);
    PMU_AUTO_FREE char *lasting = name[part.size] ? pmu_span_copy(part) : NULL;
    // Trying Rust first is a third of the cost, and its names are plain to see.
    bool may_be_rust = name[1] == 'R' || strstr(name, "17h");
    return cplus_demangle(lasting ? lasting : name, may_be_rust ? DMGL_AUTO : DMGL_GNU_V3);
}

void pmu_put_demangled(struct pmu_buffer *text, const char *name)
{
    PMU_AUTO_FREE char *plain = name[0] == '_' ? demangle_lasting_name(name) : NULL;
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

static const char *variant_of(const char *name)
{
    enum gnu_v3_ctor_kinds constructor = is_gnu_v3_mangled_ctor(name);
    enum gnu_v3_dtor_kinds destructor = is_gnu_v3_mangled_dtor(name);
    if (constructor == gnu_v3_complete_object_ctor || destructor == gnu_v3_complete_object_dtor)
        return "complete";
    if (constructor == gnu_v3_base_object_ctor || destructor == gnu_v3_base_object_dtor)
        return "base";
    return destructor == gnu_v3_deleting_dtor ? "deleting" : NULL;
}

void pmu_put_variant(struct pmu_buffer *text, const char *name)
{
    const char *variant = variant_of(name);
    if (variant) {
        pmu_put_parameters(text, name);
        pmu_putf(text, "; %s", variant);
    }
}

struct pmu_span pmu_lasting_name(const char *name)
{
    const char *suffix = strstr(name, ".llvm.");
    return suffix ? pmu_span(name, (size_t)(suffix - name)) : pmu_span_of(name);
}

struct pmu_span pmu_rust_hash(const char *name)
{
    struct pmu_span whole = pmu_lasting_name(name);
    struct pmu_span end =
        pmu_span_after(whole, whole.size - PMU_MIN(whole.size, strlen("17E") + RUST_HASH_SIZE));
    uint64_t number = 0;
    if (!pmu_span_starts(whole, "_ZN") || !pmu_span_take(&end, "17") ||
        !pmu_span_starts(end, "h") || !pmu_span_ends(end, "E"))
        return pmu_span("", 0);
    struct pmu_span hash = pmu_span_head(end, RUST_HASH_SIZE);
    return pmu_parse_hex(pmu_span_after(hash, 1), &number) ? hash : pmu_span("", 0);
}

bool pmu_is_mangled_as_local(const char *name)
{
    struct pmu_span rest = pmu_span_of(name);
    if (pmu_span_starts(rest, "_ZL") || pmu_span_contains(rest, "_GLOBAL__N"))
        return true;
    if (!pmu_span_take(&rest, "_ZN"))
        return false;
    while (rest.size && pmu_is_digit(rest.at[0])) { // a namespace
        size_t size = 0;
        for (; rest.size && pmu_is_digit(rest.at[0]); rest = pmu_span_after(rest, 1))
            size = size * 10 + (size_t)(rest.at[0] - '0');
        rest = pmu_span_after(rest, size);
    }
    return pmu_span_starts(rest, "L");
}

bool pmu_are_variants(const char *a, const char *b)
{
    size_t at = 0;
    while (a[at] && a[at] == b[at])
        at++;
    return a[at] == b[at] || (at && (a[at - 1] == 'C' || a[at - 1] == 'D') && pmu_is_digit(a[at]) &&
                              pmu_is_digit(b[at]) && strcmp(a + at + 1, b + at + 1) == 0);
}

static bool is_stem_prefix(char c)
{
    return c == 'N' || c == 'Z' || c == 'L' || c == 'K' || c == 'V' || c == 'R' || c == 'O';
}

// Hashes the identifiers that a mangled name starts with. Linkage, cv-qualifiers, the variant of
// a constructor, parameters and Rust's hash all stay out, since none of them is shown.
uint64_t pmu_name_stem(const char *name)
{
    if (name[0] == '_' && name[1] == 'R')
        return 0;
    if (name[0] != '_' || name[1] != 'Z')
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
