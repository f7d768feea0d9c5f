#include "libtrace/capture/cgroups.h"

#include <dirent.h>
#include <fcntl.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/stat.h>

// Where it is mounted, to be freed; or NULL. One of version 1 takes the events from version 2.
static char *find_hierarchy(void)
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    char *folder = NULL;
    for (const struct mntent *mount; mounts && (mount = getmntent(mounts));) {
        bool has_events = strcmp(mount->mnt_type, "cgroup") == 0 && hasmntopt(mount, "perf_event");
        if (has_events || (!folder && strcmp(mount->mnt_type, "cgroup2") == 0)) {
            free(folder);
            folder = pmu_copy_string(mount->mnt_dir);
        }
    }
    if (mounts)
        endmntent(mounts);
    return folder;
}

static const char *name_under(const char *hierarchy, const char *folder)
{
    if (!pmu_path_is_within(pmu_span_of(folder), hierarchy))
        return NULL;
    const char *rest = folder + strlen(hierarchy);
    return *rest ? rest : "/";
}

struct pmu_error *pmu_open_cgroup(const char *given, int *fd, char **name)
{
    PMU_AUTO_FREE char *hierarchy = find_hierarchy();
    if (!hierarchy)
        return pmu_fail("-G: neither cgroup2 nor the cgroup perf_event is mounted");
    PMU_AUTO_FREE char *path =
        pmu_format("%s/%s", name_under(hierarchy, given) ? "" : hierarchy, given);
    PMU_AUTO_FREE char *folder = realpath(path, NULL);
    *fd = folder && name_under(hierarchy, folder) ? open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC)
                                                  : -1;
    if (*fd < 0)
        return pmu_fail("-G: %s has no cgroup '%s'; /proc/PID/cgroup shows that of a process",
                        hierarchy, given);
    *name = pmu_copy_string(name_under(hierarchy, folder));
    return NULL;
}

// A cgroup's id is the inode number of its folder.
static void walk(const char *hierarchy, const char *path, pmu_cgroup_visitor *visit, void *context)
{
    DIR *folder = opendir(path);
    if (!folder)
        return;
    struct stat status;
    if (fstat(dirfd(folder), &status) == 0)
        visit(context, &(struct pmu_cgroup){status.st_ino, name_under(hierarchy, path), path});
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (entry->d_type != DT_DIR || pmu_span_is_one_of(pmu_span_of(entry->d_name), ". .."))
            continue;
        PMU_AUTO_FREE char *below = pmu_format("%s/%s", path, entry->d_name);
        walk(hierarchy, below, visit, context);
    }
    closedir(folder);
}

void pmu_visit_cgroups(const char *name, pmu_cgroup_visitor *visit, void *context)
{
    PMU_AUTO_FREE char *hierarchy = find_hierarchy();
    if (!hierarchy)
        return;
    PMU_AUTO_FREE char *top =
        pmu_format("%s%s", hierarchy, name && strcmp(name, "/") != 0 ? name : "");
    walk(hierarchy, top, visit, context);
}
