#include "libtrace/code/decoded.h"

#include "libtrace/base/search.h"
#include "libtrace/model/names.h"

enum {
    DATA_WORD_SIZE = 4
};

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
    *reader = (struct pmu_code_reader){run, pmu_flow_decoder_create()};
    pmu_vec_extend_to(&reader->pieces, run->catalog.code.count);
    for (pmu_id id = 1; id < reader->pieces.count; id++) {
        const struct pmu_code *row = &run->catalog.code.at[id];
        bool is_data = row->kind == PMU_CODE_DATA;
        uint32_t machine = is_data ? 0 : pmu_image_of(run, row->module)->machine;
        struct pmu_machine_code code = {row->bytes,
                                        pmu_shown_address(run, row->module, row->offset),
                                        pmu_isa_of(machine, row->kind == PMU_CODE_THUMB)};
        reader->pieces.at[id] = (struct pmu_decoded_code){row->module, row->offset, code, is_data};
    }
}

void pmu_code_reader_deinit(struct pmu_code_reader *reader)
{
    pmu_each (piece, &reader->pieces) {
        pmu_vec_deinit(&piece->locations);
        pmu_vec_deinit(&piece->insns);
        free(piece->starts_block);
    }
    pmu_vec_deinit(&reader->pieces);
    free(reader->is_branch_target);
    pmu_decoder_destroy(reader->decoder);
}

// Piece 0, which is empty, if none holds the offset.
static struct pmu_decoded_code *piece_at(struct pmu_code_reader *reader, pmu_id module,
                                         uint64_t offset)
{
    return &reader->pieces.at[pmu_code_at(reader->run, module, offset)];
}

static uint64_t address_in(const struct pmu_decoded_code *piece, uint64_t offset)
{
    return offset - piece->offset + piece->code.address;
}

static void index_locations(struct pmu_code_reader *reader)
{
    const struct pmu_run *run = reader->run;
    for (pmu_id id = 1; id < run->catalog.locations.count; id++) {
        const struct pmu_location *location = &run->catalog.locations.at[id];
        pmu_u32_vec *locations = &piece_at(reader, location->module, location->offset)->locations;
        pmu_vec_push(locations, id);
    }
    reader->is_branch_target = pmu_alloc(run->catalog.locations.count, sizeof(bool));
    // The return from an interrupt lands anywhere, and so says nothing of where blocks start.
    pmu_each (edge, &run->catalog.edges)
        reader->is_branch_target[edge->to] |=
            edge->from && pmu_location_is_privileged(run, edge->from) ==
                              pmu_location_is_privileged(run, edge->to);
}

// The position of the instruction that starts at `address`, or the number of instructions.
static size_t position_of(const struct pmu_decoded_code *piece, uint64_t address)
{
    const pmu_insn_vec *insns = &piece->insns;
    size_t at = PMU_FIRST_WHERE(i, insns->count, insns->at[i].address >= address);
    return at < insns->count && insns->at[at].address == address ? at : insns->count;
}

static void list_data_words(struct pmu_decoded_code *piece)
{
    for (size_t at = 0, size = piece->code.bytes.size; at < size; at += DATA_WORD_SIZE)
        pmu_vec_push(&piece->insns,
                     (struct pmu_insn){piece->code.address + at,
                                       .size = (uint32_t)PMU_MIN(size - at, DATA_WORD_SIZE)});
}

static void decode_piece(struct pmu_code_reader *reader, struct pmu_decoded_code *piece)
{
    if (!reader->is_branch_target)
        index_locations(reader);
    // After bytes that do not decode, a recorded address shows where instructions resume.
    PMU_AUTO(pmu_free_at) pmu_u64_vec known = {0};
    pmu_each (location, &piece->locations)
        pmu_vec_push(&known,
                     address_in(piece, reader->run->catalog.locations.at[*location].offset));
    if (piece->is_data)
        list_data_words(piece);
    else
        pmu_decode_all(reader->decoder, &piece->code, known.at, known.count, &piece->insns);

    // By offset. The last flag takes the marks of all addresses outside the piece.
    uint64_t size = piece->code.bytes.size, base = piece->code.address;
    PMU_AUTO_FREE bool *is_start = pmu_alloc(size + 1, sizeof(bool));
    is_start[0] = true;
    for (size_t i = 0; i < known.count; i++)
        is_start[known.at[i] - base] |= reader->is_branch_target[piece->locations.at[i]];
    pmu_each (insn, &piece->insns) {
        is_start[insn->address + insn->size - base] |=
            pmu_insn_is_branch(insn) || insn->kind == PMU_INSN_TRAP;
        if (pmu_insn_has_target(insn))
            is_start[PMU_MIN(insn->target - base, size)] = true;
    }
    piece->starts_block = pmu_alloc(piece->insns.count, sizeof(bool));
    for (size_t i = 0; i < piece->insns.count; i++)
        piece->starts_block[i] = is_start[piece->insns.at[i].address - base];
}

const struct pmu_decoded_code *pmu_decoded_bytes_at(struct pmu_code_reader *reader, pmu_id module,
                                                    uint64_t offset)
{
    struct pmu_decoded_code *piece = piece_at(reader, module, offset);
    if (piece->code.bytes.size && !piece->starts_block)
        decode_piece(reader, piece);
    return piece->code.bytes.size ? piece : NULL;
}

const struct pmu_decoded_code *pmu_decoded_code_at(struct pmu_code_reader *reader, pmu_id module,
                                                   uint64_t offset)
{
    const struct pmu_decoded_code *piece = pmu_decoded_bytes_at(reader, module, offset);
    return piece && piece->code.isa != PMU_ISA_UNKNOWN ? piece : NULL;
}

bool pmu_read_insn(struct pmu_code_reader *reader, pmu_id module, uint64_t offset,
                   struct pmu_insn *insn, struct pmu_buffer *text)
{
    struct pmu_decoded_code *piece = piece_at(reader, module, offset);
    if (piece->code.isa == PMU_ISA_UNKNOWN)
        return false;
    // Whether a Thumb instruction is conditional depends on those before it.
    if (piece->code.isa == PMU_ISA_THUMB && !text && !piece->starts_block)
        decode_piece(reader, piece);
    uint64_t address = address_in(piece, offset);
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
            at = position_of(piece, address_in(piece, offset));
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
    const struct pmu_scope *scopes = reader->run->catalog.scopes.at, *shown = scopes;
    for (uint64_t offset = start;
         offset - start <= end - start && pmu_read_insn(reader, module, offset, &insn, &words);
         offset += insn.size, words.count = 0) {
        pmu_put(text, offset == start ? "0x" : "\n0x");
        pmu_put_hex(text, insn.address);
        pmu_putf(text, "  %s", pmu_buffer_text(&words));
        pmu_id scope = pmu_scope_at(reader->run, module, offset);
        words.count = 0;
        bool is_new_line = scopes[scope].file != shown->file || scopes[scope].line != shown->line;
        if (is_new_line && pmu_put_source_line(&words, reader->run, scope))
            pmu_putf(text, "  # %s", pmu_buffer_text(&words));
        shown = &scopes[scope];
    }
}
