// pmu-lbr(1) gives the layout of this record. Only its strings and its edges change here.
#include "libtrace/base/cursor.h"
#include "libtrace/redact/copy.h"
#include "libtrace/reports/branches/partial.h"

enum {
    TRIP_NUMBERS = 4 + PMU_STAY_OTHERS // where other tallies have one value
};

struct rewriting {
    struct pmu_copy *copy;
    struct pmu_cursor body;
    struct pmu_buffer *out; // NULL while marking
};

bool pmu_record_holds_tallies(const struct pmu_record *record)
{
    return record->type == PMU_RECORD_BRANCH_TALLIES;
}

struct pmu_record pmu_record_of_tallies(struct pmu_span body)
{
    return (struct pmu_record){.body = body,
                               .type = PMU_RECORD_BRANCH_TALLIES,
                               .pid = PMU_ABSENT,
                               .tid = PMU_ABSENT,
                               .cpu = PMU_ABSENT};
}

static pmu_id read_id(struct rewriting *self, size_t limit)
{
    uint64_t id = pmu_read_varint(&self->body);
    if (id >= limit)
        pmu_cursor_fail(&self->body);
    return id < limit ? (pmu_id)id : 0;
}

static const char *read_text(struct rewriting *self)
{
    const struct pmu_catalog *catalog = &self->copy->from->catalog;
    return pmu_text(catalog, read_id(self, catalog->strings.count));
}

static void put_text(struct rewriting *self, const char *text)
{
    pmu_put_varint(self->out, pmu_intern_text(&self->copy->to->catalog, text));
}

static void pass_header(struct rewriting *self)
{
    struct pmu_text_redactor *texts = self->copy->texts;
    const char *event = read_text(self);
    uint64_t filter = pmu_read_varint(&self->body);
    const char *tag = read_text(self), *variant = read_text(self);
    if (!self->out)
        return;
    put_text(self, pmu_redact_text(texts, PMU_TEXT_NAME, event));
    pmu_put_varint(self->out, filter);
    put_text(self, pmu_redact_text(texts, PMU_TEXT_LABEL, tag));
    put_text(self, strcmp(tag, PMU_EVENT_KEY) == 0 ? pmu_redact_text(texts, PMU_TEXT_NAME, variant)
                                                   : pmu_redact_tag(texts, tag, variant));
}

static uint64_t pass_number(struct rewriting *self)
{
    uint64_t number = pmu_read_varint(&self->body);
    if (self->out)
        pmu_put_varint(self->out, number);
    return number;
}

static void pass_edge(struct rewriting *self)
{
    pmu_id edge = read_id(self, self->copy->from->catalog.edges.count);
    if (self->out)
        pmu_put_varint(self->out, self->copy->new.ids[PMU_EDGES].at[edge]);
    else
        pmu_mark(self->copy, PMU_EDGES, edge);
}

struct pmu_error *pmu_copy_tallies(struct pmu_copy *copy, struct pmu_span body,
                                   struct pmu_buffer *redacted)
{
    struct rewriting self = {copy, pmu_cursor_little_endian(body), redacted};
    pass_header(&self);
    while (self.body.left) {
        uint64_t kind = pass_number(&self);
        if (kind >= PMU_TALLY_KINDS)
            pmu_cursor_fail(&self.body);
        pass_edge(&self);
        pass_edge(&self);
        for (size_t i = kind == PMU_TALLY_TRIP ? TRIP_NUMBERS : 1; i; i--)
            pass_number(&self);
        pass_number(&self); // the count
    }
    return self.body.overrun ? pmu_damaged("a record of branch tallies is malformed") : NULL;
}
