// Sends a partial result of pmu-lbr over a small program, and makes every view of it.
#pragma once

#include <elf.h>

#include "libtrace/reports/branches/collector.h"
#include "libtrace/reports/branches/graph.h"
#include "libtrace/reports/compilers/code_layout.h"
#include "libtrace/reports/compilers/loop_bodies.h"
#include "libtrace/reports/compilers/sample_profile.h"
#include "libtrace/stream/aggregate_stage.h"
#include "tests/fuzz/fuzz.h"

// Every pair of its instructions is an edge.
static void describe_program(struct pmu_run *run)
{
    // nop; je +1; nop; jne -6; call -11; jmp *%rax; ret
    static const char bytes[] = "\x90\x74\x01\x90\x75\xfa\xe8\xf5\xff\xff\xff\xff\xe0\xc3";
    static const uint64_t starts[] = {0, 1, 3, 4, 6, 11, 13};
    struct pmu_catalog *catalog = &run->catalog;
    pmu_id name = pmu_intern_text(catalog, "program");
    pmu_vec_push(&catalog->modules, (struct pmu_module){.name = name, .kind = PMU_MODULE_FILE});
    pmu_vec_push(&catalog->images, (struct pmu_image){1, PMU_IMAGE_VERIFIED, .machine = EM_X86_64});
    pmu_vec_push(&catalog->symbols, (struct pmu_symbol){0, sizeof(bytes) - 1, 1, name});
    pmu_vec_push(&catalog->code,
                 (struct pmu_code){pmu_span(bytes, sizeof(bytes) - 1), 0, 1, .linkage_name = name});
    pmu_vec_push(&catalog->scopes, (struct pmu_scope){.line = 2, .linkage_name = name});
    pmu_vec_push(&catalog->scopes, (struct pmu_scope){.outer = 1, .linkage_name = name});
    pmu_vec_push(&catalog->code_lines, (struct pmu_code_line){0, 4, 1, 1});
    pmu_vec_push(&catalog->code_lines, (struct pmu_code_line){4, 9, 1, 2});
    for (size_t i = 0; i < PMU_COUNT_OF(starts); i++) {
        pmu_id location = pmu_intern_location(catalog, 1, starts[i], PMU_AT_INSTRUCTION);
        pmu_vec_push(&catalog->namings, (struct pmu_naming){location, 1});
    }
    for (pmu_id from = 0; from <= PMU_COUNT_OF(starts); from++)
        for (pmu_id to = 0; to <= PMU_COUNT_OF(starts); to++)
            pmu_intern_edge(catalog, from, to);
}

static void make_views(struct pmu_branch_profile *profile, struct pmu_notes *notes)
{
    static const struct pmu_branch_view *const views[] = {
        &pmu_blocks_view,   &pmu_hist_view,         &pmu_edges_view, &pmu_branches_view,
        &pmu_indirect_view, &pmu_basic_blocks_view, &pmu_loops_view, &pmu_calls_view,
    };
    for (size_t i = 0; i < 2 * PMU_COUNT_OF(views); i++) {
        PMU_AUTO_TABLE table = {0};
        struct pmu_branch_request request = {views[i / 2],
                                             .sort = {(char *[]){(char[]){"sym"}}, i % 2}};
        pmu_error_destroy(pmu_branch_report(profile, &request, &table, notes));
    }
    PMU_AUTO(pmu_graph_deinit) struct pmu_graph graph = {0};
    pmu_error_destroy(pmu_branch_graph(profile, &(struct pmu_selection){0}, 1, &graph, notes));
}

static void make_compiler_profiles(struct pmu_branch_profile *profile, struct pmu_notes *notes)
{
    struct pmu_selection all = {0};
    PMU_AUTO(pmu_loop_bodies_deinit) struct pmu_loop_bodies bodies = {0};
    pmu_error_destroy(pmu_find_loop_bodies(profile, &all, &bodies, notes));
    PMU_AUTO(pmu_build_deinit) struct pmu_build build = {0};
    PMU_AUTO(pmu_sample_profile_deinit) struct pmu_sample_profile samples = {0};
    PMU_AUTO(pmu_free_at) pmu_path_counts paths = {0};
    struct pmu_error *error = pmu_build_init(&build, profile, &all, notes);
    if (!error) {
        pmu_count_paths(&build, &paths);
        error = pmu_sample_profile_init(&samples, &build, notes);
    }
    pmu_error_destroy(error);
}

typedef struct pmu_error *part_sender(struct pmu_sink *sink, struct pmu_run *run,
                                      struct pmu_span bytes);

static void report_on_part(part_sender *send, struct pmu_span bytes)
{
    PMU_AUTO_RUN *run = pmu_run_create();
    describe_program(run);
    PMU_AUTO(pmu_branch_profile_deinit) struct pmu_branch_profile profile = {0};
    pmu_branch_profile_init(&profile, PMU_DETAIL_LOOPS, PMU_INLINE_CHAINS);
    PMU_AUTO(pmu_notes_deinit) struct pmu_notes notes = {0};
    PMU_AUTO_SINK *collector = pmu_branch_collector_create(&profile, &notes, false);
    PMU_AUTO_SINK *stage = pmu_tallies_stage_create(collector);
    struct pmu_error *error = send(stage, run, bytes);
    if (!error)
        error = pmu_send_end(stage, run);
    if (!error) {
        make_views(&profile, &notes);
        make_compiler_profiles(&profile, &notes);
    }
    pmu_error_destroy(error);
}
