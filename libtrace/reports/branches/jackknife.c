#include "libtrace/reports/branches/jackknife.h"

bool pmu_are_folds_of_one_run(pmu_fold_set folds)
{
    return folds >> PMU_FOLDS == 0;
}

uint32_t pmu_group_of_fold(pmu_fold_set folds, uint64_t fold)
{
    if (pmu_are_folds_of_one_run(folds))
        return (uint32_t)fold;
    return fold < PMU_FOLDS ? 0 : (uint32_t)fold - PMU_FOLDS;
}

uint32_t pmu_groups_of_folds(pmu_fold_set folds)
{
    return pmu_are_folds_of_one_run(folds) ? folds : folds >> PMU_FOLDS | 1;
}

void pmu_jackknife_add(struct pmu_jackknife *jackknife, double figure, uint64_t weight)
{
    double shift = log(figure / jackknife->figure);
    if (!isfinite(shift))
        return;
    jackknife->sum += shift;
    jackknife->squares += shift * shift;
    jackknife->replicates++;
    jackknife->groups_inside += weight != jackknife->weight;
}

struct pmu_estimate pmu_jackknife_estimate(const struct pmu_jackknife *jackknife,
                                           pmu_fold_set folds, double confidence)
{
    struct pmu_estimate estimate = pmu_no_estimate;
    estimate.value = jackknife->figure;
    double groups = __builtin_popcount(pmu_groups_of_folds(folds));
    if (jackknife->replicates != groups || jackknife->groups_inside < fmax(2, groups / 2))
        return estimate;
    double squares = fmax(0, jackknife->squares - jackknife->sum * jackknife->sum / groups);
    estimate.variance = (groups - 1) / groups * squares * estimate.value * estimate.value;
    estimate.freedom = jackknife->groups_inside - 1;
    estimate.is_positive = true;
    estimate.interval = pmu_interval_of(estimate, confidence);
    return estimate;
}
