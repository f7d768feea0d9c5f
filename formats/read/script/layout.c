// The choices of perf script -F: those that --script-fields states, and those that we guess.
#include "formats/read/script/printed.h"
#include "formats/read/script/words.h"
#include "libtrace/base/list.h"

enum {
    DEFAULT_HEAD = PMU_PRINTS_COMM | PMU_PRINTS_TID | PMU_PRINTS_TIME | PMU_PRINTS_EVENT,
    DEFAULTS = DEFAULT_HEAD | PMU_PRINTS_CPU | PMU_PRINTS_PERIOD | PMU_PRINTS_IP | PMU_PRINTS_DSO,
    // What perf prints of a memory sample by default, before its latencies.
    MEMORY_DEFAULTS = DEFAULT_HEAD | PMU_PRINTS_ADDR | PMU_PRINTS_DATA_SRC,
    LATENCIES = PMU_PRINTS_WEIGHT | PMU_PRINTS_INS_LAT | PMU_PRINTS_RETIRE_LAT,
    PAGE_SIZES = PMU_PRINTS_DATA_PAGE_SIZE | PMU_PRINTS_CODE_PAGE_SIZE,
};

static const struct {
    const char *name;
    uint32_t bit; // 0 for a field that is told by its looks alone
} known_fields[] = {
    {"comm", PMU_PRINTS_COMM},
    {"pid", PMU_PRINTS_PID},
    {"tid", PMU_PRINTS_TID},
    {"cpu", PMU_PRINTS_CPU},
    {"misc", PMU_PRINTS_MISC},
    {"time", PMU_PRINTS_TIME},
    {"period", PMU_PRINTS_PERIOD},
    {"event", PMU_PRINTS_EVENT},
    {"trace", PMU_PRINTS_TRACE},
    {"addr", PMU_PRINTS_ADDR},
    {"data_src", PMU_PRINTS_DATA_SRC},
    {"weight", PMU_PRINTS_WEIGHT},
    {"ins_lat", PMU_PRINTS_INS_LAT},
    {"retire_lat", PMU_PRINTS_RETIRE_LAT},
    {"ip", PMU_PRINTS_IP},
    {"dso", PMU_PRINTS_DSO},
    {"dsoff", PMU_PRINTS_DSO},
    {"brstack", PMU_PRINTS_BRANCHES},
    {"brstacksym", PMU_PRINTS_BRANCHES},
    {"brstackoff", PMU_PRINTS_BRANCHES},
    {"phys_addr", PMU_PRINTS_PHYS_ADDR},
    {"data_page_size", PMU_PRINTS_DATA_PAGE_SIZE},
    {"code_page_size", PMU_PRINTS_CODE_PAGE_SIZE},
    {"sym"},
    {"symoff"},
    {"srcline"},
    {"srccode"},
    {"flags"},
    {"iregs"},
    {"uregs"},
    {"insn"},
    {"insnlen"},
    {"disasm"},
    {"brstackinsn"},
    {"brstackinsnlen"},
    {"brstackdisasm"},
    {"brcntr"},
    {"callindent"},
    {"synth"},
    {"metric"},
    {"ipc"},
    {"tod"},
    {"bpf-output"},
    {"cgroup"},
    {"machine_pid"},
    {"vcpu"},
};

static struct pmu_error *find_field(const char *name, uint32_t *bit)
{
    struct pmu_suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < PMU_COUNT_OF(known_fields); i++) {
        if (strcmp(name, known_fields[i].name) == 0) {
            *bit = known_fields[i].bit;
            return NULL;
        }
        pmu_suggestion_offer(&suggestion, known_fields[i].name);
    }
    PMU_AUTO_FREE char *hint = pmu_suggestion_text(&suggestion);
    return pmu_misuse("--script-fields: perf script has no field '%s'%s", name, hint);
}

void pmu_script_name_fields(struct pmu_buffer *text, uint32_t fields)
{
    for (size_t i = 0; i < PMU_COUNT_OF(known_fields); i++) {
        if (!(fields & known_fields[i].bit))
            continue;
        fields &= ~known_fields[i].bit;
        pmu_putf(text, "%s%s", known_fields[i].name, fields ? "," : "");
    }
}

struct pmu_error *pmu_script_state_fields(struct pmu_script_layout *layout, const char *fields)
{
    const char *type_end = strchr(fields, ':'); // as in "hw:comm,ip"
    PMU_AUTO(pmu_list_deinit) struct pmu_list names = {0};
    pmu_list_add_split(&names, pmu_span_of(type_end ? type_end + 1 : fields));
    uint32_t added = 0, removed = 0;
    pmu_each (name, &names) {
        bool is_change = **name == '+' || **name == '-';
        uint32_t bit = 0;
        PMU_TRY(find_field(*name + is_change, &bit));
        *(**name == '-' ? &removed : &added) |= bit;
        added |= is_change ? DEFAULTS : 0;
    }
    layout->present = added & ~removed;
    layout->absent = ~(layout->present | PMU_PRINTS_CHAIN);
    layout->is_stated = true;
    return NULL;
}

static uint32_t guessed_numbers(const struct pmu_script_layout *layout, uint32_t fields)
{
    bool has_ip = !(layout->absent & PMU_PRINTS_IP);
    uint32_t guessed = layout->is_ip_in_doubt ? PMU_PRINTS_IP : 0;
    if (!has_ip || (fields & MEMORY_DEFAULTS) != MEMORY_DEFAULTS)
        guessed |= LATENCIES;
    if (!has_ip && !(fields & PMU_PRINTS_DATA_SRC))
        guessed |= PMU_PRINTS_ADDR;
    if ((fields & PAGE_SIZES) != PAGE_SIZES)
        guessed |= PAGE_SIZES;
    return guessed & fields;
}

uint32_t pmu_script_guessed_fields(const struct pmu_script_layout *layout,
                                   const struct pmu_printed_sample *sample)
{
    if (layout->is_stated)
        return 0;
    uint32_t guessed = guessed_numbers(layout, sample->fields);
    // Above a chain, no padding shows where a name such as "worker 12" ends.
    if (sample->has_narrow_tid && sample->has_aligned_chain)
        guessed |= PMU_PRINTS_TID;
    // With no event to end the head, a tracepoint's payload passes for a name.
    bool is_above_chain = layout->present & PMU_PRINTS_CHAIN;
    if (sample->has_unpadded_comm && (!is_above_chain || sample->comm.size >= PMU_COMM_WIDTH))
        guessed |= PMU_PRINTS_COMM;
    return guessed;
}
