#include "libtrace/reports/compilers/build.h"

#include "libtrace/model/names.h"
#include "libtrace/reports/branches/report.h"

enum {
    // Less than one part in this many of the branches is not worth a warning.
    NEGLIGIBLE = 100
};

// ---- Choosing the module ----

// By module, to be freed. A branch counts at both its ends.
static uint64_t *count_branches(const struct pmu_flow *flow)
{
    const struct pmu_catalog *catalog = &flow->run->catalog;
    uint64_t *branches = pmu_alloc(catalog->modules.count, sizeof(*branches));
    pmu_each (transfer, &flow->transfers) {
        branches[catalog->locations.at[transfer->from].module] += transfer->taken.count;
        branches[catalog->locations.at[transfer->to].module] += transfer->taken.count;
    }
    return branches;
}

// What -d asks for, or NULL.
static struct pmu_condition *asked_by(struct pmu_selection *selection)
{
    return selection->conditions.count ? &selection->conditions.at[PMU_BY_MODULE] : NULL;
}

bool pmu_may_be_build(void *selection, const struct pmu_run *run, pmu_id id)
{
    struct pmu_condition *asked = asked_by(selection);
    const struct pmu_module *module = &run->catalog.modules.at[id];
    const char *name = pmu_module_name(run, id);
    if (!asked)
        return module->kind == PMU_MODULE_FILE && !pmu_is_library_name(pmu_span_of(name));
    return pmu_condition_holds(asked, name) ||
           pmu_condition_holds(asked, pmu_text(&run->catalog, module->path)) ||
           pmu_condition_holds(asked, pmu_text(&run->catalog, module->build_id));
}

// perf's header may give one build id to two builds, so a file must have borne it out.
static bool is_same_build(const struct pmu_run *run, pmu_id a, pmu_id b)
{
    const struct pmu_module *modules = run->catalog.modules.at;
    return a == b || (modules[a].build_id && modules[a].build_id == modules[b].build_id &&
                      pmu_image_of(run, a)->status == PMU_IMAGE_VERIFIED &&
                      pmu_image_of(run, b)->status == PMU_IMAGE_VERIFIED);
}

static struct pmu_error *refuse_both(const struct pmu_run *run, pmu_id a, pmu_id b)
{
    const struct pmu_catalog *catalog = &run->catalog;
    const struct pmu_module *x = &catalog->modules.at[a], *y = &catalog->modules.at[b];
    if (x->name != y->name)
        return pmu_fail("a profile is of one module, and -d matches %s and %s",
                        pmu_module_name(run, a), pmu_module_name(run, b));
    if (!x->build_id || !y->build_id || x->build_id == y->build_id)
        return pmu_fail("a profile is of one build, and the input may have several of %s; pick "
                        "one with -d PATH or --where, or link it with --build-id",
                        pmu_module_name(run, a));
    return pmu_fail("a profile is of one build, and the input has several of %s, such as %s and "
                    "%s; pick one with -d BUILD_ID",
                    pmu_module_name(run, a), pmu_text(catalog, x->build_id),
                    pmu_text(catalog, y->build_id));
}

static struct pmu_error *refuse_none(const struct pmu_condition *asked)
{
    if (!asked)
        return pmu_fail("no branch is in a program's file; pick a library with -d, or for text "
                        "without mappings give the program with --exe");
    return pmu_fail("-d %s matches no module that has branches; pmu-lbr -s dso lists them",
                    asked->choices.at->value);
}

static struct pmu_error *choose_modules(struct pmu_build *build, struct pmu_selection *selection,
                                        struct pmu_notes *notes)
{
    const struct pmu_condition *asked = asked_by(selection);
    const struct pmu_run *run = build->run;
    const struct pmu_module *modules = run->catalog.modules.at;
    PMU_AUTO_FREE uint64_t *branches = count_branches(&build->flow);
    PMU_AUTO(pmu_free_at) pmu_u32_vec candidates = {0};
    pmu_id best = 0;
    for (pmu_id id = 1; id < run->catalog.modules.count; id++) {
        if (branches[id] && pmu_may_be_build(selection, run, id)) {
            pmu_vec_push(&candidates, id);
            best = !best || branches[id] > branches[best] ? id : best;
        }
    }
    if (!best)
        return refuse_none(asked);
    build->name = pmu_module_name(run, best);
    pmu_each (id, &candidates) {
        if (is_same_build(run, best, *id))
            pmu_vec_push(&build->modules, *id);
        else if (asked || modules[*id].name == modules[best].name)
            return refuse_both(run, best, *id);
        else if (branches[*id] >= branches[best] / NEGLIGIBLE)
            pmu_notes_warn(notes,
                           "%s: left out for %s, which has more branches; -d picks a program",
                           pmu_module_name(run, *id), build->name);
    }
    return NULL;
}

struct pmu_error *pmu_build_init(struct pmu_build *build, struct pmu_branch_profile *profile,
                                 struct pmu_selection *selection, struct pmu_notes *notes)
{
    PMU_TRY(pmu_check_branch_input(profile, profile->detail, notes));
    const struct pmu_run *run = build->run = profile->merged.run;
    pmu_code_reader_init(&build->code, run);
    pmu_flow_init(&build->flow, profile, &build->code, NULL, profile->detail);
    pmu_flow_account(&build->flow, notes);
    PMU_TRY(pmu_check_dropped_ranges(notes));
    PMU_TRY(choose_modules(build, selection, notes));
    bool has_code = false;
    pmu_each (code, &run->catalog.code) {
        has_code |= pmu_build_has(build, code->module);
        if (code->linkage_name && pmu_build_has(build, code->module))
            pmu_ranges_add(&build->functions, 0, pmu_shown_address(run, code->module, code->offset),
                           code->bytes.size, code->linkage_name);
    }
    if (!has_code)
        return pmu_fail("a profile needs the code of %s, and none is at hand; give its file with "
                        "--exe or --symfs, or run pmu-sym where that is",
                        build->name);
    return NULL;
}

void pmu_build_deinit(struct pmu_build *build)
{
    pmu_ranges_deinit(&build->functions);
    pmu_flow_deinit(&build->flow);
    pmu_code_reader_deinit(&build->code);
    pmu_vec_deinit(&build->modules);
}

// ---- Addresses and functions ----

bool pmu_build_has(const struct pmu_build *build, pmu_id module)
{
    pmu_each (own, &build->modules)
        if (*own == module)
            return true;
    return false;
}

uint64_t pmu_build_address(const struct pmu_build *build, pmu_id location)
{
    const struct pmu_location *at = &build->run->catalog.locations.at[location];
    return pmu_build_has(build, at->module) ? pmu_shown_address(build->run, at->module, at->offset)
                                            : PMU_OUTSIDE_BUILD;
}

bool pmu_build_is_stub(const struct pmu_build *build, pmu_id location)
{
    const struct pmu_catalog *catalog = &build->run->catalog;
    pmu_id name = catalog->symbols.at[pmu_naming_of(build->run, location).symbol].name;
    return pmu_span_ends(catalog->strings.at[name], "@plt");
}

pmu_id pmu_build_function_at(struct pmu_build *build, uint64_t address)
{
    return pmu_ranges_find(&build->functions, 0, address);
}

pmu_id pmu_build_function_starting_at(struct pmu_build *build, uint64_t address)
{
    pmu_id function = pmu_build_function_at(build, address);
    return function != pmu_build_function_at(build, address - 1) ? function : 0;
}

// ---- What is missing ----

struct pmu_error *pmu_build_check_coverage(struct pmu_build *build, struct pmu_ranges *described,
                                           const char *what, const char *remedy,
                                           struct pmu_notes *notes)
{
    const struct pmu_run *run = build->run;
    uint64_t total = 0, lacking = 0, unstored = 0;
    pmu_each (transfer, &build->flow.transfers) {
        uint64_t address = pmu_build_address(build, transfer->from);
        pmu_id name = run->catalog.symbols.at[pmu_naming_of(run, transfer->from).symbol].name;
        if (address == PMU_OUTSIDE_BUILD || pmu_build_is_stub(build, transfer->from))
            continue;
        total += transfer->taken.count;
        if (pmu_ranges_find(described, 0, address))
            continue;
        lacking += transfer->taken.count;
        // A function that has a name, and no linkage name, was stored without what compilers need.
        unstored += name && !pmu_build_function_at(build, address) ? transfer->taken.count : 0;
    }
    const char *advice = unstored > lacking / 2
                             ? "an archive of an older release, or one made without the binary, "
                               "needs another pass of pmu-sym where that is"
                             : remedy;
    if (lacking == total)
        return pmu_fail("the input has no %s for %s; %s", what, build->name, advice);
    if (lacking > total / NEGLIGIBLE)
        pmu_notes_warn(notes, "%s: %.0f%% of its branches have no %s, and are left out; %s",
                       build->name, 100 * (double)lacking / (double)total, what, advice);
    return NULL;
}
