#include "libtrace/reports/compilers/sample_profile.h"

#include "libtrace/base/search.h"
#include "libtrace/model/names.h"

enum {
    LINE_OFFSET_MASK = 0xffff
};

// A row of the tree. Node 0 is the root, and a node comes after its parent.
struct node_key {
    uint32_t parent, kind, line_offset, discriminator, name;
};

struct node_sums {
    uint64_t count, entries;
    uint64_t calls;                     // of a line: the sum of its callees
    uint32_t first_child, next_sibling; // nodes that are listed
    uint32_t depth;
    uint32_t parts; // of a function: how many symbols its code lies in
    bool has_range; // of a function
    bool is_listed;
};

struct scope_nodes {
    uint32_t function; // that its code is in
    uint32_t body;     // that, or the inlined call
    uint32_t line;     // 0 until it is asked for
};

struct builder {
    struct pmu_build *build;
    const struct pmu_catalog *catalog;
    struct pmu_strings *names;
    struct pmu_ranges scopes; // by ELF address
    struct scope_nodes *of_scope;
    PMU_SET(struct node_key) keys;
    PMU_VEC(struct node_sums) sums;
};

static void builder_deinit(struct builder *builder)
{
    pmu_ranges_deinit(&builder->scopes);
    free(builder->of_scope);
    pmu_set_deinit(&builder->keys);
    pmu_vec_deinit(&builder->sums);
}

// ---- Names and lines as LLVM has them ----

// Without the ".llvm.NUMBER" or ".part.NUMBER" that a compiler adds to a copy.
static struct pmu_span canonical_name(struct pmu_span name)
{
    static const char *const marks[] = {".llvm", ".part"};
    for (size_t i = 0; i < PMU_COUNT_OF(marks); i++) {
        struct pmu_span stem, number;
        if (pmu_span_cut_last(name, '.', &stem, &number) && pmu_span_ends(stem, marks[i]))
            name = pmu_span_head(stem, stem.size - strlen(marks[i]));
    }
    return name;
}

// LLVM packs numbers into DWARF's discriminator, the first at the low end. Each is a set bit for 0,
// or else a clear bit, five bits of value, and a flag that says whether seven higher bits follow.
static uint32_t take_packed(uint32_t *bits)
{
    uint32_t all = *bits;
    bool is_zero = all & 1, is_long = all >> 6 & 1;
    *bits >>= is_zero ? 1 : is_long ? 14 : 7;
    return is_zero ? 0 : (all >> 1 & 0x1f) | (is_long ? (all >> 7 & 0x7f) << 5 : 0);
}

// The number of a block within its line. LLVM takes three set bits at the low end, which gcc's
// plain numbers can have, for the mark of a pseudo probe.
static uint32_t base_discriminator(const struct pmu_scope *scope)
{
    uint32_t bits = scope->discriminator;
    return (bits & 7) == 7 ? bits >> 3 & 0xffff : take_packed(&bits);
}

// How many iterations in the source one execution stands for, in an unrolled or vector loop.
static uint32_t duplication_factor(const struct pmu_scope *scope)
{
    uint32_t bits = scope->discriminator;
    take_packed(&bits);
    uint32_t factor = take_packed(&bits);
    return factor ? factor : 1;
}

// ---- The tree ----

static uint32_t node_of(struct builder *builder, struct node_key key)
{
    uint32_t node = pmu_set_intern(&builder->keys, &key);
    pmu_vec_extend_to(&builder->sums, builder->keys.count);
    return node;
}

// The node of a scope's line or, given a name, of a call that was inlined there.
static uint32_t node_on_line(struct builder *builder, pmu_id id, uint32_t inlined)
{
    const struct pmu_scope *scope = &builder->catalog->scopes.at[id];
    return node_of(builder,
                   (struct node_key){builder->of_scope[id].body,
                                     inlined ? PMU_SAMPLES_OF_INLINED_CALL : PMU_SAMPLES_OF_LINE,
                                     (scope->line - scope->first_line) & LINE_OFFSET_MASK,
                                     base_discriminator(scope), inlined});
}

static uint32_t line_of(struct builder *builder, pmu_id scope)
{
    uint32_t *line = &builder->of_scope[scope].line;
    return *line ? *line : (*line = node_on_line(builder, scope, 0));
}

static void add_bodies(struct builder *builder)
{
    const struct pmu_catalog *catalog = builder->catalog;
    node_of(builder, (struct node_key){0});
    builder->of_scope = pmu_alloc(catalog->scopes.count, sizeof(*builder->of_scope));
    PMU_AUTO_FREE uint32_t *name_of_string = pmu_alloc(catalog->strings.count, sizeof(uint32_t));
    for (pmu_id id = 1; id < catalog->scopes.count; id++) {
        const struct pmu_scope *scope = &catalog->scopes.at[id];
        struct scope_nodes *nodes = &builder->of_scope[id];
        if (scope->outer == scope[-1].outer && scope->linkage_name == scope[-1].linkage_name) {
            *nodes = nodes[-1];
            continue;
        }
        uint32_t name = name_of_string[scope->linkage_name];
        if (!name)
            name = name_of_string[scope->linkage_name] = pmu_strings_intern(
                builder->names, canonical_name(catalog->strings.at[scope->linkage_name]));
        if (name && !scope->outer)
            nodes->function = nodes->body = node_of(builder, (struct node_key){.name = name});
        else if (name && builder->of_scope[scope->outer].body)
            *nodes = (struct scope_nodes){builder->of_scope[scope->outer].function,
                                          node_on_line(builder, scope->outer, name)};
    }
    pmu_each (line, &catalog->code_lines)
        if (builder->of_scope[line->scope].body && pmu_build_has(builder->build, line->module))
            pmu_ranges_add(&builder->scopes, 0,
                           pmu_shown_address(builder->build->run, line->module, line->offset),
                           line->size, line->scope);
}

static pmu_id scope_at(struct builder *builder, uint64_t address)
{
    return pmu_ranges_find(&builder->scopes, 0, address);
}

static uint32_t function_at(struct builder *builder, uint64_t address)
{
    return builder->of_scope[scope_at(builder, address)].function;
}

// ---- Counting ----

// A line has the count of its busiest instruction. A body has the executed bytes of all of them.
// A function that has any range gets all its lines, since 0 tells the compiler that one is cold.
static void count_insn(struct builder *builder, const struct pmu_insn *insn, pmu_id scope,
                       uint64_t count)
{
    if (!count && !builder->sums.at[builder->of_scope[scope].function].has_range)
        return;
    uint32_t node = line_of(builder, scope);
    struct node_sums *line = &builder->sums.at[node];
    line->count =
        PMU_MAX(line->count, count * duplication_factor(&builder->catalog->scopes.at[scope]));
    line->is_listed = true;
    builder->sums.at[builder->of_scope[scope].body].count += count * insn->size;
}

// How many ranges of the build's modules run through each instruction of a piece. To be freed.
static uint64_t *count_executions(const struct pmu_build *build,
                                  const struct pmu_decoded_code *piece)
{
    uint64_t *counts = pmu_alloc(piece->insns.count, sizeof(*counts));
    const struct pmu_coverage *steps = build->flow.coverage.at;
    size_t step_count = build->flow.coverage.count;
    pmu_each (module, &build->modules) {
        uint64_t start = pmu_offset_of_address(build->run, *module, piece->code.address);
        size_t next = PMU_FIRST_WHERE(i, step_count,
                                      steps[i].module != *module ? steps[i].module > *module
                                                                 : steps[i].offset > start);
        for (size_t i = 0; i < piece->insns.count; i++) {
            uint64_t offset = start + (piece->insns.at[i].address - piece->code.address);
            while (next < step_count && steps[next].module == *module &&
                   steps[next].offset <= offset)
                next++;
            counts[i] += next ? steps[next - 1].count : 0;
        }
    }
    return counts;
}

static int compare_pieces(const void *left, const void *right)
{
    const struct pmu_decoded_code *const *a = left, *const *b = right;
    return PMU_COMPARE((*a)->code.address, (*b)->code.address);
}

static void count_ranges(struct builder *builder)
{
    struct pmu_build *build = builder->build;
    pmu_each (range, &build->flow.ranges) {
        uint32_t function = function_at(builder, pmu_build_address(build, range->start));
        builder->sums.at[function].has_range = function != 0;
    }
    PMU_AUTO_VEC(const struct pmu_decoded_code *) pieces = {0};
    pmu_each (code, &builder->catalog->code) {
        const struct pmu_decoded_code *piece =
            pmu_build_has(build, code->module)
                ? pmu_decoded_code_at(&build->code, code->module, code->offset)
                : NULL;
        if (piece)
            pmu_vec_push(&pieces, piece);
    }
    pmu_vec_sort(&pieces, compare_pieces);
    uint64_t next = 0; // pieces may overlap, and what lies below this has been counted
    pmu_each (piece, &pieces) {
        uint64_t start = (*piece)->code.address;
        if (start >= next && pmu_build_function_starting_at(build, start))
            builder->sums.at[function_at(builder, start)].parts++;
        PMU_AUTO_FREE uint64_t *counts = count_executions(build, *piece);
        pmu_each (insn, &(*piece)->insns) {
            pmu_id scope = insn->address >= next ? scope_at(builder, insn->address) : 0;
            if (scope)
                count_insn(builder, insn, scope, counts[insn - (*piece)->insns.at]);
            next = PMU_MAX(next, insn->address + 1);
        }
    }
}

// The function that is entered at an address, or 0. Of one in several parts, those with a suffix
// such as ".cold" or ".isra.0" are no entry.
static uint32_t function_entered_at(struct builder *builder, uint64_t address)
{
    pmu_id symbol = pmu_build_function_starting_at(builder->build, address);
    uint32_t function = symbol ? function_at(builder, address) : 0;
    struct pmu_span name = canonical_name(builder->catalog->strings.at[symbol]);
    bool is_entry =
        builder->sums.at[function].parts == 1 || !pmu_span_contains(name, ".") ||
        pmu_span_equal(name, pmu_strings_get(builder->names, builder->keys.at[function].name));
    return is_entry ? function : 0;
}

static void count_call(struct builder *builder, const struct pmu_transfer *transfer)
{
    uint64_t count = transfer->taken.count;
    uint32_t callee = function_entered_at(builder, pmu_build_address(builder->build, transfer->to));
    if (!count || !callee)
        return;
    builder->sums.at[callee].entries += count;
    builder->sums.at[callee].is_listed = true;
    pmu_id scope = scope_at(builder, pmu_build_address(builder->build, transfer->from));
    if (!scope)
        return;
    uint32_t line = line_of(builder, scope);
    uint32_t target = node_of(builder, (struct node_key){line, PMU_SAMPLES_OF_CALLEE,
                                                         .name = builder->keys.at[callee].name});
    builder->sums.at[target].count += count;
    builder->sums.at[target].is_listed = true;
    builder->sums.at[line].calls += count;
}

// A line of the function itself, but not of an inlined call, counts no less than its calls do.
static void add_upward(struct builder *builder)
{
    for (size_t node = builder->keys.count; --node;) {
        const struct node_key *key = &builder->keys.at[node];
        struct node_sums *own = &builder->sums.at[node], *parent = &builder->sums.at[key->parent];
        parent->is_listed |= own->is_listed;
        if (own->is_listed) {
            own->next_sibling = parent->first_child;
            parent->first_child = (uint32_t)node;
        }
        if (key->kind == PMU_SAMPLES_OF_INLINED_CALL)
            parent->count += own->count;
        if (builder->keys.at[key->parent].kind == PMU_SAMPLES_OF_FUNCTION)
            own->count = PMU_MAX(own->count, own->calls);
    }
}

// ---- Listing ----

// Every unit has its own initializers under these names, so their counts mean nothing.
static bool is_ambiguous(const struct builder *builder, const struct node_key *key)
{
    return key->name && key->kind != PMU_SAMPLES_OF_CALLEE &&
           pmu_span_is_one_of(pmu_strings_get(builder->names, key->name),
                              "__cxx_global_var_init* __tls_init*");
}

// Of one parent, last first.
static int compare_nodes(const void *left, const void *right, void *context)
{
    const struct builder *builder = context;
    uint32_t x = *(const uint32_t *)right, y = *(const uint32_t *)left;
    const struct node_key *a = &builder->keys.at[x], *b = &builder->keys.at[y];
    if (a->kind != b->kind)
        return PMU_COMPARE(a->kind, b->kind);
    int order = a->kind == PMU_SAMPLES_OF_FUNCTION || a->kind == PMU_SAMPLES_OF_CALLEE
                    ? PMU_COMPARE(builder->sums.at[y].count, builder->sums.at[x].count)
                    : PMU_COMPARE(pmu_pair(a->line_offset, a->discriminator),
                                  pmu_pair(b->line_offset, b->discriminator));
    return order ? order
                 : strcmp(pmu_strings_get(builder->names, a->name).at,
                          pmu_strings_get(builder->names, b->name).at);
}

// Pushes the children of a node, so that the first comes off first.
static void push_children(struct builder *builder, uint32_t node, pmu_u32_vec *pending)
{
    const struct node_sums *sums = builder->sums.at;
    size_t start = pending->count;
    for (uint32_t child = sums[node].first_child; child; child = sums[child].next_sibling)
        if (!is_ambiguous(builder, &builder->keys.at[child]))
            pmu_vec_push(pending, child);
    if (pending->count - start > 1)
        qsort_r(pending->at + start, pending->count - start, sizeof(node), compare_nodes, builder);
}

static void list_rows(struct builder *builder, struct pmu_sample_profile *profile)
{
    PMU_AUTO(pmu_free_at) pmu_u32_vec pending = {0};
    pmu_vec_reserve(&profile->rows, builder->keys.count);
    push_children(builder, 0, &pending);
    while (pending.count) {
        uint32_t node = pending.at[--pending.count];
        const struct node_key *key = &builder->keys.at[node];
        struct node_sums *sums = &builder->sums.at[node];
        sums->depth = key->parent ? builder->sums.at[key->parent].depth + 1 : 0;
        pmu_vec_push(&profile->rows,
                     (struct pmu_sample_row){
                         key->kind, sums->depth, key->line_offset, key->discriminator,
                         pmu_strings_get(builder->names, key->name), sums->count, sums->entries});
        push_children(builder, node, &pending);
    }
}

struct pmu_error *pmu_sample_profile_init(struct pmu_sample_profile *profile,
                                          struct pmu_build *build, struct pmu_notes *notes)
{
    PMU_AUTO(builder_deinit)
    struct builder builder = {build, &build->run->catalog, &profile->names};
    add_bodies(&builder);
    PMU_TRY(pmu_build_check_coverage(
        build, &builder.scopes, "lines that clang can match",
        "build it with -g, without pseudo probes or flow-sensitive "
        "discriminators, and keep its debug information or give --debug-dir",
        notes));
    count_ranges(&builder);
    pmu_each (transfer, &build->flow.transfers)
        count_call(&builder, transfer);
    add_upward(&builder);
    list_rows(&builder, profile);
    pmu_each (row, &profile->rows)
        if (row->kind == PMU_SAMPLES_OF_FUNCTION && row->count)
            return NULL;
    return pmu_fail("no range is in a function of %s that has lines; a range needs a sample with "
                    "two branches or more",
                    build->name);
}

void pmu_sample_profile_deinit(struct pmu_sample_profile *profile)
{
    pmu_vec_deinit(&profile->rows);
    pmu_strings_deinit(&profile->names);
}
