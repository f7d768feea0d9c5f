#include "libtrace/trace/pt_packets.h"

#if PMU_WITH_IPT

// The words of AUXTRACE_INFO.
enum {
    INFO_PMU_TYPE,
    INFO_TIME_SHIFT,
    INFO_TIME_MULTIPLIER,
    INFO_TIME_ZERO,
    INFO_HAS_TIME_ZERO,
    INFO_TSC_RATIO_NUMERATOR = 12,
    INFO_TSC_RATIO_DENOMINATOR,
    INFO_NOMINAL_RATIO = 15,
};

// The event's config.
enum {
    CONFIG_CHOOSES_BRANCHES = 1 << 0,
    CONFIG_CYCLES = 1 << 1,
    CONFIG_TSC = 1 << 10,
    CONFIG_BRANCHES = 1 << 13,
    CONFIG_MTC_PERIOD_SHIFT = 14,
    CONFIG_CYCLE_THRESHOLD_SHIFT = 19,
    CONFIG_FIELD_MASK = 0xf,
};

enum {
    TSC_BITS = 56,         // in a packet
    CLOCK_SLACK = 1 << 24, // ticks by which an estimated time may be ahead
};

static const char psb[] = "\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82";

// A cpuid reads "GenuineIntel,6,85,4": vendor, family, model and stepping.
static struct pt_cpu cpu_of(const char *cpuid)
{
    struct pmu_span rest = pmu_span_of(cpuid ? cpuid : ""), word;
    uint64_t numbers[3];
    if (!pmu_span_take(&rest, "GenuineIntel,"))
        return (struct pt_cpu){pcv_unknown};
    for (size_t i = 0; i < PMU_COUNT_OF(numbers); i++) {
        pmu_span_cut(rest, ',', &word, &rest);
        if (!pmu_parse_u64(word, &numbers[i]))
            return (struct pt_cpu){pcv_unknown};
    }
    return (struct pt_cpu){pcv_intel, (uint16_t)numbers[0], (uint8_t)numbers[1],
                           (uint8_t)numbers[2]};
}

struct pmu_pt_setup pmu_pt_setup_of(const struct pmu_sideband *sideband)
{
    uint64_t type = pmu_sideband_info(sideband, INFO_PMU_TYPE);
    uint64_t bits = pmu_sideband_attr(sideband, type).config;
    struct pmu_pt_setup setup = {
        .pmu_type = type,
        .config = {.size = sizeof(setup.config),
                   .cpu = cpu_of(pmu_run_fact(sideband->run, PMU_FACT_CPUID)),
                   .cpuid_0x15_eax =
                       (uint32_t)pmu_sideband_info(sideband, INFO_TSC_RATIO_DENOMINATOR),
                   .cpuid_0x15_ebx =
                       (uint32_t)pmu_sideband_info(sideband, INFO_TSC_RATIO_NUMERATOR),
                   .mtc_freq = bits >> CONFIG_MTC_PERIOD_SHIFT & CONFIG_FIELD_MASK,
                   .nom_freq = (uint8_t)pmu_sideband_info(sideband, INFO_NOMINAL_RATIO)},
        .clock = {pmu_sideband_info(sideband, INFO_TIME_SHIFT),
                  pmu_sideband_info(sideband, INFO_TIME_MULTIPLIER),
                  pmu_sideband_info(sideband, INFO_TIME_ZERO)},
        .is_timed = bits & CONFIG_TSC && pmu_sideband_info(sideband, INFO_HAS_TIME_ZERO),
        .has_cycles = bits & CONFIG_CYCLES,
        .has_branches = !(bits & CONFIG_CHOOSES_BRANCHES) || bits & CONFIG_BRANCHES,
        .is_cycle_exact = !(bits >> CONFIG_CYCLE_THRESHOLD_SHIFT & CONFIG_FIELD_MASK),
    };
    // A CPU that libipt does not know has no errata that it could work around.
    if (pt_cpu_errata(&setup.config.errata, &setup.config.cpu) < 0)
        setup.config.errata = (struct pt_errata){0};
    return setup;
}

void pmu_pt_packets_deinit(struct pmu_pt_packets *packets)
{
    pt_qry_free_decoder(packets->query);
    pt_pkt_free_decoder(packets->counter);
    *packets = (struct pmu_pt_packets){.time = packets->time};
}

// The size without a last packet that is cut off, which only some releases of libipt would
// announce.
static uint64_t size_of_whole_packets(struct pt_packet_decoder *decoder, uint64_t size)
{
    struct pt_packet packet;
    int status = pt_pkt_sync_backward(decoder);
    if (status < 0)
        return size;
    while (status >= 0)
        status = pt_pkt_next(decoder, &packet, sizeof(packet));
    uint64_t end = 0;
    return status == -pte_eos && pt_pkt_get_offset(decoder, &end) >= 0 ? end : size;
}

void pmu_pt_packets_open(struct pmu_pt_packets *packets, struct pmu_pt_setup *setup,
                         struct pmu_span bytes, uint64_t reference)
{
    pmu_pt_packets_deinit(packets);
    packets->setup = setup;
    packets->bytes = bytes;
    packets->reference = reference;
    struct pt_config config = setup->config;
    config.begin = (uint8_t *)bytes.at;
    config.end = config.begin + bytes.size;
    packets->counter = pt_pkt_alloc_decoder(&config);
    if (!packets->counter)
        pmu_out_of_memory();
    config.end = config.begin + size_of_whole_packets(packets->counter, bytes.size);
    packets->query = pt_qry_alloc_decoder(&config);
    if (!packets->query)
        pmu_out_of_memory();
}

// How far libipt has read.
static uint64_t offset_of(const struct pmu_pt_packets *packets)
{
    uint64_t offset = 0;
    return pt_qry_get_offset(packets->query, &offset) < 0 ? 0 : offset;
}

// libipt does not tell where the PSBs are that it passes.
static void find_psb_before(struct pmu_pt_packets *packets, uint64_t end)
{
    struct pmu_span read = pmu_span_head(packets->bytes, (size_t)end);
    for (size_t at = read.size; at > packets->psb_offset; at--)
        if (pmu_span_starts(pmu_span_after(read, at), psb))
            packets->psb_offset = at;
}

static void set_ticks(struct pmu_pt_packets *packets, uint64_t ticks)
{
    if (ticks == packets->ticks || !packets->setup->is_timed)
        return;
    packets->ticks = ticks;
    // The top byte is the one that brings it nearest to the reference.
    uint64_t nearest = packets->reference - ticks + PMU_BIT(TSC_BITS - 1);
    ticks += nearest >> TSC_BITS << TSC_BITS;
    // Threads and mappings cannot be taken back from a time that garbling made up.
    if (packets->reference && ticks > packets->reference + CLOCK_SLACK)
        packets->setup->has_false_times = true;
    else
        packets->time = pmu_clock_time(&packets->setup->clock, ticks);
}

static void read_time(struct pmu_pt_packets *packets)
{
    uint64_t ticks = 0;
    if (pt_qry_time(packets->query, &ticks, NULL, NULL) >= 0)
        set_ticks(packets, ticks);
}

bool pmu_pt_synchronize(struct pmu_pt_packets *packets, uint64_t *offset, uint64_t *ip)
{
    packets->has_event = packets->is_stamped = false;
    packets->cycles = packets->outcomes_left = 0;
    for (;;) {
        struct pmu_span rest = pmu_span_after(packets->bytes, (size_t)packets->search_from);
        const char *found = rest.size ? memmem(rest.at, rest.size, psb, sizeof(psb) - 1) : NULL;
        *offset = found ? (uint64_t)(found - packets->bytes.at) : packets->bytes.size;
        packets->psb_offset = *offset;
        packets->search_from = *offset + 1;
        if (!found)
            return false;
        packets->status = pt_qry_sync_set(packets->query, ip, *offset);
        if (packets->status >= 0 && pt_pkt_sync_set(packets->counter, *offset) >= 0)
            break;
    }
    if (packets->status & pts_ip_suppressed)
        *ip = 0;
    read_time(packets);
    return true;
}

// ---- Cycles ----
// libipt gives cycles only as time, so the packets are read a second time. How far libipt reads
// ahead differs between its releases, so each answer is paired with its packet by kind and order.

#define KIND(name) PMU_BIT(ppt_##name)

// Adds up the cycles as far as the next packet of one of the kinds. False if there is none.
static bool count_to(struct pmu_pt_packets *packets, uint64_t kinds)
{
    struct pt_packet packet;
    while (packets->setup->has_cycles &&
           pt_pkt_next(packets->counter, &packet, sizeof(packet)) >= 0) {
        if (packet.type == ppt_cyc) {
            packets->cycles += packet.payload.cyc.value;
            packets->is_stamped = true;
        } else if (packet.type == ppt_tnt_8 || packet.type == ppt_tnt_64) {
            packets->outcomes_left = packet.payload.tnt.bit_size;
        }
        if (kinds & PMU_BIT(packet.type))
            return true;
    }
    return false;
}

static void count_past_psb(struct pmu_pt_packets *packets)
{
    uint64_t at = 0;
    while (pt_pkt_get_offset(packets->counter, &at) >= 0 && at <= packets->psb_offset)
        if (!count_to(packets, KIND(psbend) | KIND(ovf)))
            break;
}

static void count_to_event(struct pmu_pt_packets *packets, const struct pt_event *event)
{
    if (event->status_update) {
        count_past_psb(packets);
    } else if (event->type == ptev_enabled) {
        count_to(packets, KIND(tip_pge));
    } else if (event->type == ptev_disabled || event->type == ptev_async_disabled) {
        count_to(packets, KIND(tip_pgd));
    } else if (event->type == ptev_async_branch) {
        count_to(packets, KIND(tip));
    } else if (event->type == ptev_overflow) {
        count_to(packets, KIND(ovf));
        // Some CPUs drop the FUP that tells where tracing goes on, and libipt skips to a target.
        if (!event->ip_suppressed)
            count_to(packets, KIND(fup) | KIND(tip));
    }
    packets->outcomes_left = 0;
}

// ---- Queries ----

static int finish_trace(struct pmu_pt_packets *packets, int status)
{
    if (status < 0)
        return status;
    packets->status = status;
    packets->is_stamped = false;
    read_time(packets);
    return 0;
}

// From libipt 2.1 on, a PSB also repeats whether tracing is on, which its other events tell too.
static bool is_redundant(const struct pt_event *event)
{
    return event->status_update && (event->type == ptev_enabled || event->type == ptev_disabled);
}

int pmu_pt_peek(struct pmu_pt_packets *packets)
{
    struct pt_event *event = &packets->event;
    while (!packets->has_event) {
        if (!(packets->status & pts_event_pending))
            return packets->status & pts_eos ? -pte_eos : 0;
        uint64_t before = offset_of(packets);
        int status = finish_trace(packets, pt_qry_event(packets->query, event, sizeof(*event)));
        if (status < 0)
            return status;
        if (event->status_update)
            find_psb_before(packets, before);
        count_to_event(packets, event);
        packets->has_event = !is_redundant(event);
    }
    return 0;
}

int pmu_pt_take_outcome(struct pmu_pt_packets *packets, bool *is_taken)
{
    int taken = 0;
    int status = finish_trace(packets, pt_qry_cond_branch(packets->query, &taken));
    *is_taken = taken;
    if (status < 0)
        return status;
    if (packets->outcomes_left || count_to(packets, KIND(tnt_8) | KIND(tnt_64)))
        packets->outcomes_left--;
    return 0;
}

int pmu_pt_take_target(struct pmu_pt_packets *packets, uint64_t *target)
{
    int status = pt_qry_indirect_branch(packets->query, target);
    if (status < 0 || status & pts_ip_suppressed)
        *target = 0;
    if (finish_trace(packets, status) < 0)
        return status;
    count_to(packets, KIND(tip));
    // A target may be deferred until after the outcomes of later branches, and so comes too late.
    packets->is_stamped &= !packets->outcomes_left;
    return 0;
}

#endif
