#include "libtrace/code/decoded.h"

#include "libtrace/base/search.h"
#include "libtrace/model/names.h"

enum {
    DATA_WORD_SIZE = 4
};

// The marks of a piece.
enum {
    SIZE_MASK = 0xf, // 0 if no instruction of a known size starts here
    STARTS_BLOCK = 1 << 4,
    IS_PLAIN = 1 << 5,
    ALWAYS_BRANCHES = 1 << 6,
    IS_SYSCALL = 1 << 7,
};

bool pmu_location_is_privileged(const struct pmu_run *run, pmu_id location)
{
    const struct pmu_location *place = &run->catalog.locations.at[location];
    return pmu_is_kernel_code(run->catalog.modules.at[place->module].kind) || place->offset >> 63;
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
        pmu_vec_deinit(&piece->insns);
        free(piece->marks);
    }
    pmu_vec_deinit(&reader->pieces);
    pmu_vec_deinit(&reader->scratch);
    free(reader->is_branch_target);
    free(reader->next_location);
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
    reader->next_location = pmu_alloc(run->catalog.locations.count, sizeof(pmu_id));
    for (pmu_id id = 1; id < run->catalog.locations.count; id++) {
        const struct pmu_location *location = &run->catalog.locations.at[id];
        pmu_id *first = &piece_at(reader, location->module, location->offset)->first_location;
        reader->next_location[id] = *first;
        *first = id;
    }
    reader->is_branch_target = pmu_alloc(run->catalog.locations.count, sizeof(bool));
    // The return from an interrupt lands anywhere, and so says nothing of where blocks start.
    pmu_each (edge, &run->catalog.edges)
        reader->is_branch_target[edge->to] |=
            edge->from && pmu_location_is_privileged(run, edge->from) ==
                              pmu_location_is_privileged(run, edge->to);
}

static void list_data_words(const struct pmu_decoded_code *piece, pmu_insn_vec *insns)
{
    for (size_t at = 0, size = piece->code.bytes.size; at < size; at += DATA_WORD_SIZE)
        pmu_vec_push(insns,
                     (struct pmu_insn){piece->code.address + at,
                                       .size = (uint32_t)PMU_MIN(size - at, DATA_WORD_SIZE)});
}

static uint8_t mark_of(const struct pmu_insn *insn)
{
    static const uint8_t of_kind[][2] = {
        // The second is for one that is conditional.
        [PMU_INSN_OTHER] = {IS_PLAIN, IS_PLAIN},       [PMU_INSN_JUMP] = {ALWAYS_BRANCHES},
        [PMU_INSN_CALL] = {ALWAYS_BRANCHES},           [PMU_INSN_RETURN] = {ALWAYS_BRANCHES},
        [PMU_INSN_SYSCALL] = {IS_SYSCALL, IS_SYSCALL}, [PMU_INSN_TRAP] = {0},
    };
    return insn->is_size_unknown
               ? 0
               : (insn->size & SIZE_MASK) | of_kind[insn->kind][insn->is_conditional];
}

// Sets its marks, and fills an empty list.
static void decode_piece(struct pmu_code_reader *reader, struct pmu_decoded_code *piece,
                         pmu_insn_vec *insns)
{
    if (!reader->is_branch_target)
        index_locations(reader);
    // The last mark stands for all addresses outside the piece.
    uint64_t size = piece->code.bytes.size, base = piece->code.address;
    if (!piece->marks)
        piece->marks = pmu_alloc(size + 1, sizeof(*piece->marks));
    uint8_t *marks = piece->marks;
    marks[0] |= STARTS_BLOCK;
    // After bytes that do not decode, a recorded address shows where instructions resume.
    PMU_AUTO(pmu_free_at) pmu_u64_vec known = {0};
    for (pmu_id id = piece->first_location; id; id = reader->next_location[id]) {
        uint64_t address = address_in(piece, reader->run->catalog.locations.at[id].offset);
        pmu_vec_push(&known, address);
        marks[address - base] |= reader->is_branch_target[id] ? STARTS_BLOCK : 0;
    }
    if (piece->is_data)
        list_data_words(piece, insns);
    else
        pmu_decode_all(reader->decoder, &piece->code, known.at, known.count, insns);
    for (size_t i = 0, count = insns->count; i < count; i++) {
        struct pmu_insn insn = insns->at[i];
        marks[insn.address - base] |= mark_of(&insn);
        if (!pmu_insn_is_branch(&insn) && insn.kind != PMU_INSN_TRAP)
            continue;
        marks[insn.address + insn.size - base] |= STARTS_BLOCK;
        marks[pmu_insn_has_target(&insn) ? PMU_MIN(insn.target - base, size) : size] |=
            STARTS_BLOCK;
    }
}

bool pmu_starts_block(const struct pmu_decoded_code *piece, const struct pmu_insn *insn)
{
    return piece->marks[insn->address - piece->code.address] & STARTS_BLOCK;
}

const struct pmu_decoded_code *pmu_decoded_bytes_at(struct pmu_code_reader *reader, pmu_id module,
                                                    uint64_t offset)
{
    struct pmu_decoded_code *piece = piece_at(reader, module, offset);
    if (piece->code.bytes.size && !piece->insns.count)
        decode_piece(reader, piece, &piece->insns);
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
    if (piece->code.isa == PMU_ISA_THUMB && !text && !piece->insns.count)
        decode_piece(reader, piece, &piece->insns);
    const pmu_insn_vec *insns = &piece->insns;
    uint64_t address = address_in(piece, offset);
    size_t at = PMU_FIRST_WHERE(i, insns->count, insns->at[i].address >= address);
    if (at < insns->count && insns->at[at].address == address && !text)
        *insn = insns->at[at];
    else
        *insn = pmu_decode(reader->decoder, &piece->code, address, text);
    return !insn->is_size_unknown;
}

// NULL if the instruction set is unknown.
static const struct pmu_decoded_code *marked_piece_at(struct pmu_code_reader *reader, pmu_id module,
                                                      uint64_t offset)
{
    struct pmu_decoded_code *piece = piece_at(reader, module, offset);
    if (piece->code.isa == PMU_ISA_UNKNOWN)
        return NULL;
    reader->scratch.count = 0;
    if (!piece->marks)
        decode_piece(reader, piece, reader->drops_insns ? &reader->scratch : &piece->insns);
    return piece;
}

struct pmu_stretch pmu_read_stretch(struct pmu_code_reader *reader, pmu_id module, uint64_t start,
                                    uint64_t end)
{
    struct pmu_stretch stretch = {0};
    const struct pmu_decoded_code *piece = reader->pieces.at;
    for (uint64_t offset = start;;) {
        if (offset - piece->offset >= piece->code.bytes.size &&
            !(piece = marked_piece_at(reader, module, offset)))
            return stretch;
        unsigned mark = piece->marks[offset - piece->offset];
        // Code may jump past a prefix, into the middle of what the piece has.
        if (!(mark & SIZE_MASK)) {
            struct pmu_insn insn;
            if (!pmu_read_insn(reader, module, offset, &insn, NULL))
                return stretch;
            mark = mark_of(&insn);
        }
        stretch.blocks += !stretch.insns++ | !!(mark & STARTS_BLOCK);
        if (offset == end) {
            stretch.is_known = true;
            stretch.lacks_branch = mark & IS_PLAIN;
            return stretch;
        }
        stretch.has_syscall |= !!(mark & IS_SYSCALL);
        if (mark & ALWAYS_BRANCHES || (mark & SIZE_MASK) > end - offset) {
            stretch.is_blocked = mark & ALWAYS_BRANCHES;
            stretch.lacks_branch = !stretch.is_blocked;
            return stretch;
        }
        offset += mark & SIZE_MASK;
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
