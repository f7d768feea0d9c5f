// The control-flow graph of one function. A node is a stretch of code, from one start to the next.
#pragma once

#include "libtrace/insn/insn.h"
#include "libtrace/model/catalog.h"

// A jump, a fall-through, or the way from a call to the instruction after it.
struct pmu_cfg_arc {
    uint32_t from, to; // nodes
    double count;      // how often branch stacks show it; 0 if only the code does
    pmu_id jump;       // the catalog's edge, for a jump that was taken
    pmu_id call;       // the same for a call
};

// A zeroed graph is empty. Fill in the starts, add the arcs, and then index them.
struct pmu_cfg {
    // The offset of each node, ascending. The last node only marks the end, and holds no code.
    pmu_u64_vec starts;
    PMU_VEC(struct pmu_cfg_arc) arcs;
    pmu_u32_vec first_arc; // by node, and one more
};

void pmu_cfg_deinit(struct pmu_cfg *cfg);

// The node that holds an offset, or that starts exactly there. PMU_NOT_FOUND if there is none.
uint32_t pmu_cfg_node_at(const struct pmu_cfg *cfg, uint64_t offset);
uint32_t pmu_cfg_node_starting_at(const struct pmu_cfg *cfg, uint64_t offset);

// Does nothing if either end is PMU_NOT_FOUND.
void pmu_cfg_add_arc(struct pmu_cfg *cfg, struct pmu_cfg_arc arc);

// Adds the fall-through and the direct jump of the instruction at `offset`, if it has them and
// they lead to the start of a node. A call is taken to return.
void pmu_cfg_add_insn_arcs(struct pmu_cfg *cfg, const struct pmu_insn *insn, uint64_t offset);

// Sets `first_arc`. The arcs must be in order of `from`.
void pmu_cfg_index_arcs(struct pmu_cfg *cfg);
// The same for arcs in any order. Those that ran come first, so that the search for loops goes the
// way that the program did.
void pmu_cfg_sort_arcs(struct pmu_cfg *cfg);
