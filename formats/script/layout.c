// The argument of --script-fields.
#include "formats/script/printed.h"
#include "libtrace/base/list.h"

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
    {"trace"},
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

struct pmu_error *pmu_script_state_fields(struct pmu_script_layout *layout, const char *fields)
{
    const uint32_t defaults = PMU_PRINTS_COMM | PMU_PRINTS_TID | PMU_PRINTS_CPU | PMU_PRINTS_TIME |
                              PMU_PRINTS_PERIOD | PMU_PRINTS_EVENT | PMU_PRINTS_IP | PMU_PRINTS_DSO;
    const char *type_end = strchr(fields, ':'); // as in "hw:comm,ip"
    PMU_AUTO(pmu_list_deinit) struct pmu_list names = {0};
    pmu_list_add_split(&names, pmu_span_of(type_end ? type_end + 1 : fields));
    uint32_t added = 0, removed = 0;
    pmu_each (name, &names) {
        bool is_change = **name == '+' || **name == '-';
        uint32_t bit = 0;
        PMU_TRY(find_field(*name + is_change, &bit));
        *(**name == '-' ? &removed : &added) |= bit;
        added |= is_change ? defaults : 0;
    }
    layout->present = added & ~removed;
    layout->absent = ~(layout->present | PMU_PRINTS_CHAIN);
    layout->is_stated = true;
    return NULL;
}
