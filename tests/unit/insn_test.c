#include <capstone/capstone.h>

#include "libtrace/insn/insn.h"
#include "tests/support/random.h"
#include "tests/support/unit.h"

enum {
    BASE = 0x1000
};

#define CODE(isa, bytes) \
    ((struct pmu_machine_code){pmu_span(bytes, sizeof(bytes) - 1), BASE, PMU_ISA_##isa})

static void put_description(struct pmu_buffer *text, const struct pmu_insn *insn)
{
    static const char *const kinds[] = {"?", "other", "jump", "call", "return", "syscall", "trap"};
    pmu_putf(text, "%u %s%s%s%s%s%s", insn->size, kinds[insn->kind],
             insn->is_conditional ? " if" : "", insn->is_indirect ? " indirect" : "",
             insn->is_far ? " far" : "", insn->reads_memory ? " R" : "",
             insn->writes_memory ? " W" : "");
    if (pmu_insn_has_target(insn))
        pmu_putf(text, " %x", (unsigned)insn->target);
}

// `expected` describes each instruction: its size, kind, traits and target.
static void check(struct pmu_machine_code code, const char *expected)
{
    struct pmu_decoder *decoder = pmu_decoder_create();
    PMU_AUTO(pmu_free_at) pmu_insn_vec insns = {0};
    pmu_decode_all(decoder, &code, NULL, 0, &insns);
    pmu_decoder_destroy(decoder);
    PMU_AUTO_BUFFER text = {0};
    pmu_each (insn, &insns) {
        pmu_put(&text, text.count ? "; " : "");
        put_description(&text, insn);
    }
    assert_string_equal(pmu_buffer_text(&text), expected);
}

static void check_text(struct pmu_machine_code code, const char *expected)
{
    struct pmu_decoder *decoder = pmu_decoder_create();
    PMU_AUTO_BUFFER text = {0};
    pmu_decode(decoder, &code, BASE, &text);
    pmu_decoder_destroy(decoder);
    assert_string_equal(pmu_buffer_text(&text), expected);
}

TEST(x86_transfers)
{
    check(CODE(X86_64, "\x75\xfe\xeb\x10\xe2\x00\xe3\x00"),
          "2 jump if 1000; 2 jump 1014; 2 jump if 1006; 2 jump if 1008");
    check(CODE(X86_64, "\xe8\x00\x01\x00\x00\xff\xd0\x3e\xff\xe0\xf2\xff\x25\x00\x00\x00\x00"),
          "5 call W 1105; 2 call indirect W; 3 jump indirect; 7 jump indirect R");
    check(CODE(X86_64, "\xc3\xf3\xc3\x0f\x05\x48\xcf\x48\x0f\x07\x0f\x0b"),
          "1 return R; 2 return R; 2 syscall far; 2 return far; 3 return far; 2 trap");
    check(CODE(X86_64, "\xff\x28\xff\x18"), "2 jump indirect far R; 2 call indirect far R");
    check(CODE(X86, "\xcd\x80\x40\xc5\x06"), "2 syscall far; 1 other; 2 other R");
}

TEST(x86_memory)
{
    // mov (%rdi),%eax; movups %xmm0,(%rdi); add %eax,(%rdi); cmp %eax,(%rdi); lea; nopl; popcnt
    check(CODE(X86_64, "\x8b\x07\x0f\x11\x07\x01\x07\x39\x07\x8d\x07\x0f\x1f\x00\xf3\x0f\xb8\xc0"),
          "2 other R; 3 other W; 2 other R W; 2 other R; 2 other; 3 other; 4 other");
    check_text(CODE(X86_64, "\x8b\x07"), "movl (%rdi), %eax");
}

TEST(x86_vectors_have_their_size_whoever_decodes_them)
{
    // vpcmpeqb (%rdi),%ymm16,%k0; kmovd %k0,%eax; vfmadd213pd {rn-sae},%zmm2,%zmm1,%zmm0
    struct pmu_machine_code code =
        CODE(X86_64, "\x62\xf3\x7d\x20\x3f\x07\x00\xc5\xfb\x93\xc0\x62\xf2\xf5\x18\xa8\xc2\xc3");
    struct pmu_decoder *decoder = pmu_decoder_create();
    assert_int_equal(pmu_decode(decoder, &code, BASE, NULL).size, 7);
    assert_int_equal(pmu_decode(decoder, &code, BASE + 7, NULL).size, 4);
    assert_int_equal(pmu_decode(decoder, &code, BASE + 11, NULL).size, 6);
    // vaddph %zmm2,%zmm1,%zmm0, which Capstone does not know
    struct pmu_insn newer =
        pmu_decode(decoder, &CODE(X86_64, "\x62\xf5\x74\x48\x58\xc2"), BASE, NULL);
    const char *lacking = pmu_library_lacking_for(&newer, PMU_ISA_X86_64);
    assert_string_equal(lacking ? lacking : "", PMU_WITH_ZYDIS ? "" : "Zydis");
    pmu_decoder_destroy(decoder);
    if (PMU_WITH_ZYDIS)
        check(code, "7 other R; 4 other; 6 other; 1 return R");
}

TEST(x86_vectors_are_spelled_as_assemblers_take_them)
{
    if (!PMU_WITH_ZYDIS)
        skip();
    check_text(CODE(X86_64, "\xc5\xfa\x58\x00"), "vaddss (%rax), %xmm0, %xmm0");
    check_text(CODE(X86_64, "\xc5\xfb\x10\x00"), "vmovsd (%rax), %xmm0");
    check_text(CODE(X86_64, "\xc4\xe2\x79\x78\x00"), "vpbroadcastb (%rax), %xmm0");
    check_text(CODE(X86_64, "\xc5\xfd\x5a\x00"), "vcvtpd2psy (%rax), %xmm0");
    check_text(CODE(X86_64, "\xc4\xe1\xfb\x2a\x00"), "vcvtsi2sdq (%rax), %xmm0, %xmm0");
    check_text(CODE(X86_64, "\x62\xf2\xf5\x18\xa8\xc2"),
               "vfmadd213pd {rn-sae}, %zmm2, %zmm1, %zmm0");
    check_text(CODE(X86_64, "\x62\xf1\xff\x78\x2a\xc8"), "vcvtsi2sd %rax, {rz-sae}, %xmm0, %xmm1");
    check_text(CODE(X86_64, "\xf3\x48\x0f\xae\xe8"), "incsspq %rax");
}

TEST(bad_bytes_last_until_a_known_start)
{
    // After the bad byte comes what would swallow the return if it were decoded.
    check(CODE(X86_64, "\x74\x03\x06\xb8\x00\xc3\x90\x90\x90"),
          "2 jump if 1005; 3 ?; 1 return R; 1 other; 1 other; 1 other");
    check(CODE(X86_64, "\x90\xe8\x00"), "1 other; 2 ?");
    check(CODE(UNKNOWN, "\x90\x90"), "2 ?");
    check_text(CODE(X86_64, "\x06"), ".byte 0x06");
}

TEST(aarch64)
{
    check(CODE(AARCH64, "\xff\xff\xff\x17\x41\x00\x00\x54\x40\x00\x00\xb4\x02\x00\x00\x94"),
          "4 jump ffc; 4 jump if 100c; 4 jump if 1010; 4 call 1014");
    // retaa; braa x1,x2; ldadd w0,w1,[x2]; str x0,[x1]; svc
    check(CODE(AARCH64, "\xff\x0b\x5f\xd6\x22\x08\x1f\xd7\x41\x00\x20\xb8\x20\x00\x00\xf9"
                        "\x01\x00\x00\xd4"),
          CS_API_MAJOR >= 5 ? "4 return; 4 jump indirect; 4 other R W; 4 other W; 4 syscall far"
                            : "4 return; 4 jump indirect; 4 ? R W; 4 other W; 4 syscall far");
    check_text(CODE(AARCH64, "\x22\x08\x1f\xd7"), "braa x1, x2");
}

TEST(arm_and_thumb)
{
    // bne .; bl; bxeq lr; pop {r4,pc}; ldr pc,[r3]; cmp pc,r0
    check(CODE(ARM, "\xfe\xff\xff\x1a\x00\x00\x00\xeb\x1e\xff\x2f\x01\x10\x80\xbd\xe8"
                    "\x00\xf0\x93\xe5\x00\x00\x5f\xe1"),
          "4 jump if 1000; 4 call 100c; 4 return if; 4 return R; 4 jump indirect R; 4 other");
    // cbz r0; it eq; bxeq lr; bx lr; bl; tbb [pc,r0]; pop {pc}
    check(CODE(THUMB, "\x08\xb1\x08\xbf\x70\x47\x70\x47\x00\xf0\x00\xf8\xdf\xe8\x00\xf0\x00\xbd"),
          "2 jump if 1006; 2 other; 2 return if; 2 return; 4 call 100c; 4 jump indirect R; "
          "2 return R");
}

TEST(an_it_block_ends_when_decoding_goes_elsewhere)
{
    struct pmu_machine_code code = CODE(THUMB, "\x01\xbf\x70\x47\x70\x47"); // itttt eq
    struct pmu_decoder *decoder = pmu_decoder_create();
    pmu_decode(decoder, &code, BASE, NULL);
    assert_false(pmu_decode(decoder, &code, BASE + 4, NULL).is_conditional);
    pmu_decoder_destroy(decoder);
}

TEST(any_bytes_are_covered_exactly)
{
    uint64_t seed = 1;
    struct pmu_decoder *decoder = pmu_decoder_create();
    for (unsigned round = 0; round < 3000; round++) {
        size_t size = 1 + random_below(&seed, 24);
        PMU_AUTO_FREE uint8_t *bytes = pmu_alloc(size, 1);
        for (size_t i = 0; i < size; i++)
            bytes[i] = (uint8_t)random_next(&seed);
        struct pmu_machine_code code = {pmu_span(bytes, size), BASE, round % PMU_ISA_LIMIT};
        PMU_AUTO(pmu_free_at) pmu_insn_vec insns = {0};
        pmu_decode_all(decoder, &code, NULL, 0, &insns);
        uint64_t next = BASE;
        pmu_each (insn, &insns) {
            assert_int_equal(insn->address, next);
            next += insn->size;
        }
        assert_int_equal(next, BASE + size);
    }
    pmu_decoder_destroy(decoder);
}

static void check_flow(struct pmu_decoder *full, struct pmu_decoder *flow,
                       const struct pmu_machine_code *code)
{
    struct pmu_insn a = pmu_decode(full, code, BASE, NULL), b = pmu_decode(flow, code, BASE, NULL);
    const uint8_t *bytes = (const uint8_t *)code->bytes.at;
    if (a.kind != PMU_INSN_UNDECODED &&
        (a.size != b.size || a.kind != b.kind || a.target != b.target || a.is_far != b.is_far ||
         a.is_conditional != b.is_conditional || a.is_indirect != b.is_indirect))
        fail_msg("they differ on %02x %02x %02x %02x %02x", bytes[0], bytes[1], bytes[2], bytes[3],
                 bytes[4]);
}

static void the_x86_flow_decoder_agrees_on_every_opcode(void **state)
{
    (void)state;
    static const char *const leads[] = {"",         "\x66", "\xf3",     "\x48",    "\x66\x48",
                                        "\x3e\x41", "\x0f", "\x66\x0f", "\xf2\x0f"};
    static const uint8_t operands[] = {0x04, 0x05, 0x4c, 0x90, 0xd8, 0x24, 0xe8, 0x70, 0xf8};
    struct pmu_decoder *full = pmu_decoder_create(), *flow = pmu_flow_decoder_create();
    for (size_t lead = 0; lead < PMU_COUNT_OF(leads); lead++) {
        for (size_t i = 0; i < 256 * sizeof(operands); i++) {
            char bytes[16];
            memset(bytes, 0x05, sizeof(bytes));
            char *opcode = mempcpy(bytes, leads[lead], strlen(leads[lead]));
            opcode[0] = (char)i;
            opcode[1] = (char)operands[i / 256];
            check_flow(full, flow, &CODE(X86_64, bytes));
            check_flow(full, flow, &CODE(X86, bytes));
        }
    }
    pmu_decoder_destroy(full);
    pmu_decoder_destroy(flow);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(x86_transfers),
        cmocka_unit_test(x86_memory),
        cmocka_unit_test(x86_vectors_have_their_size_whoever_decodes_them),
        cmocka_unit_test(the_x86_flow_decoder_agrees_on_every_opcode),
        cmocka_unit_test(x86_vectors_are_spelled_as_assemblers_take_them),
        cmocka_unit_test(bad_bytes_last_until_a_known_start),
        cmocka_unit_test(aarch64),
        cmocka_unit_test(arm_and_thumb),
        cmocka_unit_test(an_it_block_ends_when_decoding_goes_elsewhere),
        cmocka_unit_test(any_bytes_are_covered_exactly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
