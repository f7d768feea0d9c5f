// The instructions of the code that a run's catalog holds, by module and offset. Addresses in
// them are those that reports show.
#pragma once

#include "libtrace/insn/insn.h"
#include "libtrace/model/run.h"

// One piece of stored code, usually a function, decoded from its start. Data among the code, such
// as an ARM literal pool, is listed as undecoded words.
struct pmu_decoded_code {
    pmu_id module;
    uint64_t offset;
    struct pmu_machine_code code;
    bool is_data;
    pmu_id first_location; // of the catalog's that lie in it
    pmu_insn_vec insns;
    uint8_t *marks; // by offset in it: the gist of the instruction that starts there
};

// Decodes each piece when it is first needed.
struct pmu_code_reader {
    const struct pmu_run *run;
    struct pmu_decoder *decoder;
    PMU_VEC(struct pmu_decoded_code) pieces; // by the id of the code
    bool *is_branch_target;                  // by location
    pmu_id *next_location;                   // by location: the next in its piece
    // For the owner to set if few pieces will be asked for. Stretches need only their marks.
    bool drops_insns;
    pmu_insn_vec scratch;
};

// The run's edges and code must be complete.
void pmu_code_reader_init(struct pmu_code_reader *reader, const struct pmu_run *run);
void pmu_code_reader_deinit(struct pmu_code_reader *reader);

// The piece that holds an offset, or NULL. The second is also NULL for data and for an unknown
// instruction set.
const struct pmu_decoded_code *pmu_decoded_bytes_at(struct pmu_code_reader *reader, pmu_id module,
                                                    uint64_t offset);
const struct pmu_decoded_code *pmu_decoded_code_at(struct pmu_code_reader *reader, pmu_id module,
                                                   uint64_t offset);

static inline uint64_t pmu_insn_offset(const struct pmu_decoded_code *piece,
                                       const struct pmu_insn *insn)
{
    return insn->address - piece->code.address + piece->offset;
}

// A basic block starts after any branch, and at the target of a branch in the code or in the
// recording.
bool pmu_starts_block(const struct pmu_decoded_code *piece, const struct pmu_insn *insn);

// Decodes one instruction, as pmu_decode() does. False if its code or its size is unknown.
// Its use of memory is set only along with `text`.
bool pmu_read_insn(struct pmu_code_reader *reader, pmu_id module, uint64_t offset,
                   struct pmu_insn *insn, struct pmu_buffer *text);

// What lies on the straight line from one instruction through another.
struct pmu_stretch {
    // Whether the code is known all the way. The flags may be set even if it is not.
    bool is_known;
    bool is_blocked;   // by a jump, call or return that is always taken
    bool lacks_branch; // at its end, a plain instruction starts, or none
    bool has_syscall;  // before its end
    uint32_t insns, blocks;
};

struct pmu_stretch pmu_read_stretch(struct pmu_code_reader *reader, pmu_id module, uint64_t start,
                                    uint64_t end);

// Whether a location is in the kernel, also where no mapping is known.
bool pmu_location_is_privileged(const struct pmu_run *run, pmu_id location);

// A line for each instruction from `start` through `end`, as far as the code is known: its address,
// its text and, where that changes, its source line. The last line has no newline.
void pmu_put_disassembly(struct pmu_buffer *text, struct pmu_code_reader *reader, pmu_id module,
                         uint64_t start, uint64_t end);
