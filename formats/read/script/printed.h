// What perf script prints, taken apart but not yet understood. Spans point into the text.
#pragma once

#include "libtrace/base/buffer.h"
#include "libtrace/model/batch.h"

// The choices of perf script -F that decide how a line is read.
enum {
    PMU_PRINTS_COMM = 1 << 0,
    PMU_PRINTS_PID = 1 << 1,
    PMU_PRINTS_TID = 1 << 2,
    PMU_PRINTS_CPU = 1 << 3,
    PMU_PRINTS_MISC = 1 << 4,
    PMU_PRINTS_TIME = 1 << 5,
    PMU_PRINTS_PERIOD = 1 << 6,
    PMU_PRINTS_EVENT = 1 << 7,
    PMU_PRINTS_ADDR = 1 << 8,
    PMU_PRINTS_DATA_SRC = 1 << 9,
    PMU_PRINTS_WEIGHT = 1 << 10,
    PMU_PRINTS_INS_LAT = 1 << 11,
    PMU_PRINTS_RETIRE_LAT = 1 << 12,
    PMU_PRINTS_IP = 1 << 13,
    PMU_PRINTS_DSO = 1 << 14,
    PMU_PRINTS_BRANCHES = 1 << 15,
    PMU_PRINTS_PHYS_ADDR = 1 << 16,
    PMU_PRINTS_DATA_PAGE_SIZE = 1 << 17,
    PMU_PRINTS_CODE_PAGE_SIZE = 1 << 18,
    PMU_PRINTS_TRACE = 1 << 19,
    // No choice of -F: these come with the recording.
    PMU_PRINTS_CHAIN = 1 << 20,
    PMU_PRINTS_TEXT = 1 << 21,
};

// What is known of a dump as a whole. It settles what one line leaves open.
struct pmu_script_layout {
    uint32_t present, absent; // PMU_PRINTS_*
    bool is_stated;           // by --script-fields
    bool has_bare_chains;     // call chains with nothing above them, as from -F ip
    bool has_long_stacks;     // some line holds several branch entries
    bool is_llvm_text;        // see llvm.c
    bool is_ip_in_doubt;      // no line has more for it than PMU_IP_SQUEEZED_OR_ABSENT
};

// Reads the argument of perf script -F.
PMU_MUST_CHECK struct pmu_error *pmu_script_state_fields(struct pmu_script_layout *layout,
                                                         const char *fields);

// Appends the names that -F has for the PMU_PRINTS_* `fields`, with commas between them.
void pmu_script_name_fields(struct pmu_buffer *text, uint32_t fields);

// Where a location was printed. In a chain or a branch, its number may be an address or a file
// offset.
enum pmu_printed_origin {
    PMU_FROM_SAMPLE,
    PMU_FROM_CHAIN,
    PMU_FROM_BRANCH,
    PMU_ORIGIN_COUNT,
};

// "ADDRESS SYMBOL+0xOFFSET (DSO)", of which any part may be missing.
struct pmu_printed_location {
    uint64_t address, symbol_offset;
    struct pmu_span symbol; // empty if unknown
    struct pmu_span dso;    // empty if unknown
    struct pmu_span build_id;
    enum pmu_printed_origin origin;
    bool has_address, has_symbol_offset, has_dso;
};

struct pmu_printed_frame {
    struct pmu_printed_location printed;
    struct pmu_span file;
    uint32_t line;
    bool is_inlined;
};

struct pmu_printed_branch {
    uint64_t from, to;
    uint64_t flags; // as in a batch
    uint32_t cycles;
};

// What a line's blanks say of its last number: perf prints one more before an ip than before any
// other. A dump is judged by the greatest of its lines.
enum pmu_ip_sign {
    PMU_IP_NO_SIGN,
    PMU_IP_SQUEEZED_OR_ABSENT, // the blank is missing, before a number too long to be padded
    PMU_IP_ABSENT,
    PMU_IP_PRESENT,
};

struct pmu_printed_sample {
    uint32_t fields; // PMU_PRINTS_*
    enum pmu_ip_sign ip_sign;
    size_t head_padding;    // the blanks that perf prints after the last word of the head
    bool has_narrow_tid;    // it follows a name, without the padding that perf gives it
    bool has_unpadded_comm; // in a head that has no time or event
    bool has_aligned_chain; // as perf prints it, so the blanks were not squeezed
    struct pmu_span comm, event;
    uint32_t pid, tid, cpu; // or PMU_ABSENT
    uint32_t misc;          // as in a batch's flags
    uint64_t time, period;
    struct pmu_printed_location data;
    uint64_t data_source, latencies[3]; // weight, ins_lat and retire_lat
    uint64_t physical_address, data_page_size, code_page_size;
    struct pmu_span payload, extras; // text that has no column, from before and after the ip
    bool has_unsplit_branch;         // see pmu_script_read_branches()
    bool is_traced;                  // its branch is the "FROM => TO" of a decoded trace
    uint64_t copies;                 // of it that follow, as the count of LLVM's text says
    bool is_joined;                  // its branches stood one to a line
    bool may_be_joined;              // its one branch may share a stack with that of the next line

    PMU_VEC(struct pmu_printed_frame) frames; // the ip, or the chain from its leaf
    PMU_VEC(struct pmu_printed_branch) branches;
    // Two for each branch, from and to, or none if the branches are bare addresses.
    PMU_VEC(struct pmu_printed_location) branch_ends;
};

// The fields of a sample, as PMU_PRINTS_*, that another choice of -F would have printed alike.
uint32_t pmu_script_guessed_fields(const struct pmu_script_layout *layout,
                                   const struct pmu_printed_sample *sample);

// ---- The parts of a sample, in head.c, body.c, tail.c, names.c, branches.c and llvm.c ----

// How sure we are that a line is a sample.
enum pmu_script_evidence {
    PMU_SCRIPT_PROSE, // it could be anything
    PMU_SCRIPT_SAMPLE,
    PMU_SCRIPT_AMBIGUOUS, // a sample that can be read in two ways
    PMU_SCRIPT_MALFORMED,
};

// Takes the fields from comm to event off the start of a line.
enum pmu_script_evidence pmu_script_read_head(struct pmu_span *line,
                                              const struct pmu_script_layout *layout,
                                              struct pmu_printed_sample *sample);

// Whether an address is close to the target of the newest branch, as an ip is.
bool pmu_script_is_near_branches(uint64_t address, const struct pmu_printed_sample *sample);

// Reads what lies between the head and the branches. A sample with PMU_PRINTS_CHAIN has no ip here.
enum pmu_script_evidence pmu_script_read_body(struct pmu_span body,
                                              const struct pmu_script_layout *layout,
                                              struct pmu_printed_sample *sample);

// Whether a tracepoint's payload may follow the head.
bool pmu_script_may_have_payload(const struct pmu_script_layout *layout,
                                 const struct pmu_printed_sample *sample);

// Takes what follows the ip off the end of `text`: registers, instruction bytes and page sizes.
void pmu_script_read_tail(struct pmu_span *text, const struct pmu_script_layout *layout,
                          struct pmu_printed_sample *sample);

// Reads "SYMBOL+0xOFFSET (DSO)".
void pmu_script_read_names(struct pmu_span text, struct pmu_printed_location *printed);

// Reads a line such as "file.c:12 (inlined)", or returns false.
bool pmu_script_read_source_line(struct pmu_span text, struct pmu_printed_frame *frame);

// Appends the branch entries of a line to the sample, and leaves what is `before` and `after`
// them. Returns false if one is malformed. perf prints no blank between the ip's symbol and the
// first entry of brstacksym; where nothing tells them apart, both stay unnamed.
bool pmu_script_read_branches(struct pmu_span line, struct pmu_printed_sample *sample,
                              struct pmu_span *before, struct pmu_span *after);

// A shortcut for a whole line of -F ip,brstack, which compilers' tools take. Returns false, with
// the sample as empty as it came, for a line that needs the general reading.
bool pmu_script_read_ip_and_entries(struct pmu_span line, struct pmu_printed_sample *sample);

// Reads all that follows the two ends of one entry, such as "/P/-/-/7".
bool pmu_script_read_details(struct pmu_span text, struct pmu_printed_branch *branch);

// Whether some sample has a count, or some entry an end such as "3df0ce08:0x4005d0".
bool pmu_script_is_llvm_text(struct pmu_span text);
// Each adds a line of such text to the sample, or returns false.
bool pmu_script_read_llvm_frame(struct pmu_span line, struct pmu_printed_sample *sample);
bool pmu_script_read_llvm_entries(struct pmu_span line, struct pmu_printed_sample *sample);
