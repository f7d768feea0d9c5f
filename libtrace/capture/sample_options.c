#include "libtrace/capture/sample_options.h"

#include <strings.h>

// A word's place in each list is its number in the kernel's interface. A dash holds a place.
#define CALL_GRAPH_MODES "- no fp dwarf lbr"
#define BRANCH_FILTERS                                                                            \
    "u k hv any any_call any_ret ind_call abort_tx in_tx no_tx cond stack ind_jmp call no_flags " \
    "no_cycles save_type hw_index priv counter"

#if defined(__x86_64__)
#define REGISTERS "ax bx cx dx si di bp sp ip flags cs ss - - - - r8 r9 r10 r11 r12 r13 r14 r15"
#elif defined(__i386__)
#define REGISTERS "ax bx cx dx si di bp sp ip flags cs ss ds es fs gs"
#elif defined(__aarch64__)
#define REGISTERS                                                                                \
    "x0 x1 x2 x3 x4 x5 x6 x7 x8 x9 x10 x11 x12 x13 x14 x15 x16 x17 x18 x19 x20 x21 x22 x23 x24 " \
    "x25 x26 x27 x28 x29 lr sp pc"
#elif defined(__arm__)
#define REGISTERS "r0 r1 r2 r3 r4 r5 r6 r7 r8 r9 r10 fp ip sp lr pc"
#elif defined(__riscv)
#define REGISTERS                                                                               \
    "pc ra sp gp tp t0 t1 t2 s0 s1 a0 a1 a2 a3 a4 a5 a6 a7 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 t3 " \
    "t4 t5 t6"
#else
#define REGISTERS ""
#endif

#define BRANCH_KINDS                                                                        \
    (PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_ANY_CALL | PERF_SAMPLE_BRANCH_ANY_RETURN | \
     PERF_SAMPLE_BRANCH_IND_CALL | PERF_SAMPLE_BRANCH_ABORT_TX | PERF_SAMPLE_BRANCH_COND |  \
     PERF_SAMPLE_BRANCH_CALL_STACK | PERF_SAMPLE_BRANCH_IND_JUMP | PERF_SAMPLE_BRANCH_CALL)

static struct pmu_error *find_word(const char *list, const char *what, struct pmu_span word,
                                   unsigned *place)
{
    PMU_AUTO_BUFFER known = {0};
    struct pmu_span rest = pmu_span_of(list);
    for (*place = 0; rest.size; ++*place) {
        struct pmu_span candidate = pmu_span_take_word(&rest);
        if (pmu_span_is(candidate, "-"))
            continue;
        if (candidate.size == word.size && strncasecmp(candidate.at, word.at, word.size) == 0)
            return NULL;
        pmu_putf(&known, " %.*s", PMU_SPAN_ARGS(candidate));
    }
    return pmu_misuse("unknown %s '%.*s'; choose from%s", what, PMU_SPAN_ARGS(word),
                      pmu_buffer_text(&known));
}

static struct pmu_error *parse_mask(const char *list, const char *what, struct pmu_span words,
                                    uint64_t *mask)
{
    for (bool has_more = true; has_more;) {
        struct pmu_span word;
        has_more = pmu_span_cut(words, ',', &word, &words);
        unsigned place = 0;
        PMU_TRY(find_word(list, what, pmu_span_trim(word), &place));
        *mask |= 1ULL << place;
    }
    return NULL;
}

struct pmu_error *pmu_parse_call_graph_mode(struct pmu_span word, enum pmu_call_graph *mode)
{
    unsigned place = 0;
    PMU_TRY(find_word(CALL_GRAPH_MODES, "call graph mode", word, &place));
    *mode = (enum pmu_call_graph)place;
    return NULL;
}

struct pmu_error *pmu_parse_stack_size(struct pmu_span digits, uint32_t *size)
{
    uint64_t bytes = 0;
    if (!pmu_parse_u64(digits, &bytes) || bytes == 0 || bytes > PMU_MAX_STACK_SIZE)
        return pmu_misuse("a stack dump has 1 to %d bytes, not '%.*s'", PMU_MAX_STACK_SIZE,
                          PMU_SPAN_ARGS(digits));
    *size = (uint32_t)((bytes + sizeof(uint64_t) - 1) / sizeof(uint64_t) * sizeof(uint64_t));
    return NULL;
}

struct pmu_error *pmu_parse_branch_filter(struct pmu_span words, uint64_t *filter)
{
    PMU_TRY(parse_mask(BRANCH_FILTERS, "branch filter", words, filter));
    if (!(*filter & BRANCH_KINDS))
        *filter |= PERF_SAMPLE_BRANCH_ANY;
    return NULL;
}

struct pmu_error *pmu_parse_registers(const char *names, uint64_t *mask)
{
    struct pmu_span rest = pmu_span_of(REGISTERS);
    if (rest.size == 0)
        return pmu_fail("the registers of this architecture are not known, so none can be sampled");
    if (names)
        return parse_mask(REGISTERS, "register", pmu_span_of(names), mask);
    for (unsigned place = 0; rest.size; place++)
        if (!pmu_span_is(pmu_span_take_word(&rest), "-"))
            *mask |= 1ULL << place;
    return NULL;
}
