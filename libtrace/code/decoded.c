#include "libtrace/code/decoded.h"

#include "libtrace/model/names.h"

bool pmu_module_is_privileged(const struct pmu_run *run, pmu_id module)
{
    uint32_t kind = run->catalog.modules.at[module].kind;
    return kind == PMU_MODULE_KERNEL || kind == PMU_MODULE_KERNEL_MODULE ||
           kind == PMU_MODULE_KERNEL_CODE;
}

bool pmu_location_is_privileged(const struct pmu_run *run, pmu_id location)
{
    const struct pmu_location *place = &run->catalog.locations.at[location];
    return pmu_module_is_privileged(run, place->module) || place->offset >> 63;
}

void pmu_code_reader_init(struct pmu_code_reader *reader, const struct pmu_run *run)
{
    *reader = (struct pmu_code_reader){
        .run = run,
        .decoder = pmu_flow_decoder_create(),
        .pieces = pmu_alloc(run->catalog.code.count, sizeof(*reader->pieces)),
        .piece_count = run->catalog.code.count,
    };
}

void pmu_code_reader_deinit(struct pmu_code_reader *reader)
{
    for (size_t id = 0; id < reader->piece_count; id++) {
        pmu_vec_deinit(&reader->pieces[id].insns);
        free(reader->pieces[id].starts_block);
        if (reader->entries)
            pmu_vec_deinit(&reader->entries[id]);
    }
    free(reader->pieces);
    free(reader->entries);
    pmu_decoder_destroy(reader->decoder);
}

// A piece whose instructions may not be decoded yet.
static struct pmu_decoded_code *find_piece(struct pmu_code_reader *reader, pmu_id module,
                                           uint64_t offset)
{
    pmu_id id = pmu_code_at(reader->run, module, offset);
    struct pmu_decoded_code *piece = &reader->pieces[id];
    const struct pmu_code *code = &reader->run->catalog.code.at[id];
    if (id && !piece->size && code->kind != PMU_CODE_DATA) {
        const struct pmu_image *image = pmu_image_of(reader->run, module);
        *piece = (struct pmu_decoded_code){module, code->offset, code->bytes.size};
        piece->code = (struct pmu_machine_code){
            code->bytes, pmu_shown_address(reader->run, module, code->offset),
            pmu_isa_of(image->machine, code->kind == PMU_CODE_THUMB)};
    }
    return piece->code.isa == PMU_ISA_UNKNOWN ? NULL : piece;
}

// The return from an interrupt lands anywhere, and so says nothing of where blocks start.
static void find_entries(struct pmu_code_reader *reader)
{
    const struct pmu_run *run = reader->run;
    reader->entries = pmu_alloc(reader->piece_count, sizeof(*reader->entries));
    pmu_each (edge, &run->catalog.edges) {
        const struct pmu_location *to = &run->catalog.locations.at[edge->to];
        const struct pmu_decoded_code *piece = find_piece(reader, to->module, to->offset);
        if (piece && edge->from &&
            pmu_location_is_privileged(run, edge->from) ==
                pmu_location_is_privileged(run, edge->to))
            pmu_vec_push(&reader->entries[piece - reader->pieces],
                         to->offset - piece->offset + piece->code.address);
    }
}

// The position of the instruction that starts at `address`, or the number of instructions.
static size_t position_of(const struct pmu_decoded_code *piece, uint64_t address)
{
    size_t low = 0, high = piece->insns.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (piece->insns.at[middle].address == address)
            return middle;
        if (piece->insns.at[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return piece->insns.count;
}

static void decode_piece(struct pmu_code_reader *reader, struct pmu_decoded_code *piece)
{
    if (!reader->entries)
        find_entries(reader);
    pmu_u64_vec *entries = &reader->entries[piece - reader->pieces];
    pmu_vec_sort(entries, pmu_compare_u64);
    pmu_decode_all(reader->decoder, &piece->code, entries->at, entries->count, &piece->insns);

    // One more than there are instructions, for the marks that belong to none.
    bool *starts = piece->starts_block = pmu_alloc(piece->insns.count + 1, sizeof(bool));
    starts[0] = true;
    pmu_each (entry, entries)
        starts[position_of(piece, *entry)] = true;
    for (size_t i = 0; i < piece->insns.count; i++) {
        const struct pmu_insn *insn = &piece->insns.at[i];
        starts[i + 1] |= pmu_insn_is_branch(insn) || insn->kind == PMU_INSN_TRAP;
        if (pmu_insn_has_target(insn))
            starts[position_of(piece, insn->target)] = true;
    }
    piece->is_decoded = true;
}

const struct pmu_decoded_code *pmu_decoded_code_at(struct pmu_code_reader *reader, pmu_id module,
                                                   uint64_t offset)
{
    struct pmu_decoded_code *piece = find_piece(reader, module, offset);
    if (piece && !piece->is_decoded)
        decode_piece(reader, piece);
    return piece;
}

// Whether a Thumb instruction is conditional depends on those before it.
static bool needs_context(const struct pmu_decoded_code *piece)
{
    return piece->code.isa == PMU_ISA_THUMB;
}

bool pmu_read_insn(struct pmu_code_reader *reader, pmu_id module, uint64_t offset,
                   struct pmu_insn *insn, struct pmu_buffer *text)
{
    struct pmu_decoded_code *piece = find_piece(reader, module, offset);
    if (!piece)
        return false;
    if (needs_context(piece) && !text && !piece->is_decoded)
        decode_piece(reader, piece);
    uint64_t address = offset - piece->offset + piece->code.address;
    size_t at = position_of(piece, address);
    if (at < piece->insns.count && !text)
        *insn = piece->insns.at[at];
    else
        *insn = pmu_decode(reader->decoder, &piece->code, address, text);
    return !insn->is_size_unknown;
}

struct pmu_stretch pmu_read_stretch(struct pmu_code_reader *reader, pmu_id module, uint64_t start,
                                    uint64_t end)
{
    struct pmu_stretch stretch = {0};
    const struct pmu_decoded_code *piece = NULL;
    size_t at = 0;
    for (uint64_t offset = start;; offset += stretch.last.size, at++) {
        if (!piece || at >= piece->insns.count) {
            piece = pmu_decoded_code_at(reader, module, offset);
            if (!piece)
                return stretch;
            at = position_of(piece, offset - piece->offset + piece->code.address);
        }
        // Code may jump past a prefix, into the middle of what the piece has.
        bool is_listed = at < piece->insns.count;
        if (is_listed)
            stretch.last = piece->insns.at[at];
        else if (!pmu_read_insn(reader, module, offset, &stretch.last, NULL))
            return stretch;
        if (stretch.last.is_size_unknown)
            return stretch;
        stretch.blocks += !stretch.insns++ || (is_listed && piece->starts_block[at]);
        if (offset == end) {
            stretch.is_known = true;
            return stretch;
        }
        stretch.is_blocked = pmu_insn_is_branch(&stretch.last) && !stretch.last.is_conditional;
        stretch.is_misaligned = stretch.last.size > end - offset;
        stretch.has_syscall |= stretch.last.kind == PMU_INSN_SYSCALL;
        if (stretch.is_blocked || stretch.is_misaligned)
            return stretch;
    }
}

void pmu_put_disassembly(struct pmu_buffer *text, struct pmu_code_reader *reader, pmu_id module,
                         uint64_t start, uint64_t end)
{
    PMU_AUTO_BUFFER words = {0};
    struct pmu_insn insn;
    pmu_id shown_scope = 0;
    for (uint64_t offset = start;
         offset - start <= end - start && pmu_read_insn(reader, module, offset, &insn, &words);
         offset += insn.size, words.count = 0) {
        pmu_put(text, offset == start ? "0x" : "\n0x");
        pmu_put_hex(text, insn.address);
        pmu_putf(text, "  %s", pmu_buffer_text(&words));
        pmu_id scope = pmu_scope_at(reader->run, module, offset);
        words.count = 0;
        if (scope != shown_scope && pmu_put_source_line(&words, reader->run, scope))
            pmu_putf(text, "  # %s", pmu_buffer_text(&words));
        shown_scope = scope;
    }
}
