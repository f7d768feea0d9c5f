#include "libtrace/capture/capture.h"

void pmu_capture_notice(struct pmu_capture *capture, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    PMU_AUTO_FREE char *text = pmu_vformat(format, arguments);
    va_end(arguments);
    if (!pmu_list_has(&capture->notices, text))
        pmu_list_add(&capture->notices, pmu_span_of(text));
}

struct pmu_error *pmu_capture_prepare(struct pmu_capture *capture, struct pmu_outcome *outcome)
{
    struct pmu_outcome own = {0};
    PMU_TRY(capture->prepare(capture->context, &own));
    *outcome = (struct pmu_outcome){own.status, own.interruption,
                                    .was_skipped = own.status || own.interruption};
    return NULL;
}

struct pmu_error *pmu_capture_start(struct pmu_capture *capture, struct pmu_watch *watch)
{
    PMU_TRY(pmu_command_input_renew(&capture->input));
    struct pmu_error *error = pmu_watch_start(watch);
    if (error && !capture->has_other_commands)
        return error;
    if (error)
        pmu_notes_warn(capture->notes, "%s", error->message);
    pmu_error_destroy(error);
    while (capture->notices_said < capture->notices.count)
        capture->say(capture->context, capture->notices.at[capture->notices_said++]);
    return NULL;
}
