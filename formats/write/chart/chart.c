#include "formats/write/chart/chart.h"

void pmu_chart_deinit(struct pmu_chart *chart)
{
    pmu_each (plot, &chart->plots) {
        pmu_vec_deinit(&plot->categories);
        pmu_vec_deinit(&plot->series);
        pmu_vec_deinit(&plot->points);
    }
    pmu_vec_deinit(&chart->plots);
    pmu_buffer_deinit(&chart->remarks);
    pmu_strings_deinit(&chart->texts);
}

struct pmu_plot *pmu_chart_add_plot(struct pmu_chart *chart, enum pmu_plot_kind kind)
{
    pmu_vec_push(&chart->plots, (struct pmu_plot){kind, .decimals = -1});
    return &chart->plots.at[chart->plots.count - 1];
}

const char *pmu_chart_take_text(struct pmu_chart *chart, struct pmu_buffer *text)
{
    const char *kept = pmu_strings_keep(&chart->texts, pmu_buffer_span(text));
    text->count = 0;
    return kept;
}

size_t pmu_plot_find_series(struct pmu_plot *plot, const char *name)
{
    for (size_t i = 0; i < plot->series.count; i++)
        if (strcmp(plot->series.at[i].name, name) == 0)
            return i;
    pmu_vec_push(&plot->series, (struct pmu_plot_series){name, plot->series.count});
    return plot->series.count - 1;
}
