#include "tests/support/pt_encoder.h"

enum {
    TIP = 0x0d,
    TIP_ENABLE = 0x11,
    TIP_DISABLE = 0x01,
    FUP = 0x1d,
    TSC = 0x19,
    FULL_OUTCOMES = 1 << 6,
};

#define PUT(encoder, text) pmu_put_bytes(&(encoder)->bytes, text, sizeof(text) - 1)
#define MODE_64_BIT "\x99\x01"

static void put_number(struct pt_writer *encoder, uint64_t value, size_t size)
{
    pmu_put_little_endian(&encoder->bytes, value, size);
}

// Only the bytes that differ from the last address are written.
static void put_ip(struct pt_writer *encoder, unsigned header, uint64_t ip)
{
    uint64_t changed = ip ^ encoder->last_ip;
    size_t pairs = changed >> 32 ? 3 : changed >> 16 ? 2 : 1;
    put_number(encoder, header | pairs << 5, 1);
    put_number(encoder, ip, 2 * pairs);
    encoder->last_ip = ip;
}

static void flush_outcomes(struct pt_writer *encoder)
{
    if (encoder->outcomes)
        put_number(encoder, encoder->outcomes << 1, 1);
    for (size_t i = 0; i < encoder->deferred_count; i++)
        put_ip(encoder, TIP, encoder->deferred[i]);
    encoder->outcomes = 0;
    encoder->deferred_count = 0;
}

// Ends the packet that is open, and gives the next its cycles.
static void start_packet(struct pt_writer *encoder)
{
    flush_outcomes(encoder);
    uint64_t cycles = encoder->clock - encoder->stamped;
    encoder->stamped = encoder->clock;
    if (!encoder->has_cycles || !cycles)
        return;
    put_number(encoder, (cycles & 0x1f) << 3 | (cycles >> 5 ? 4 : 0) | 3, 1);
    for (cycles >>= 5; cycles; cycles >>= 7)
        put_number(encoder, (cycles & 0x7f) << 1 | (cycles >> 7 != 0), 1);
}

static void put_time(struct pt_writer *encoder)
{
    put_number(encoder, TSC, 1);
    put_number(encoder, encoder->clock, 7);
}

void pt_put_psb(struct pt_writer *encoder, uint64_t ip)
{
    flush_outcomes(encoder);
    for (int i = 0; i < 8; i++)
        PUT(encoder, "\x02\x82");
    encoder->last_ip = encoder->return_count = 0;
    put_time(encoder);
    PUT(encoder, "\x02\x03\x10\x00" MODE_64_BIT); // the core's clock ratio
    if (ip)
        put_ip(encoder, FUP, ip);
    PUT(encoder, "\x02\x23");
}

void pt_put_enable(struct pt_writer *encoder, uint64_t ip)
{
    encoder->stamped = encoder->clock;
    put_time(encoder);
    PUT(encoder, MODE_64_BIT);
    put_ip(encoder, TIP_ENABLE, ip);
}

void pt_put_disable(struct pt_writer *encoder, uint64_t interrupted_ip)
{
    start_packet(encoder);
    if (interrupted_ip)
        put_ip(encoder, FUP, interrupted_ip);
    put_number(encoder, TIP_DISABLE, 1);
}

void pt_put_interrupt(struct pt_writer *encoder, uint64_t interrupted_ip, uint64_t handler)
{
    start_packet(encoder);
    put_ip(encoder, FUP, interrupted_ip);
    put_ip(encoder, TIP, handler);
}

static void put_paging(struct pt_writer *encoder, bool is_guest)
{
    PUT(encoder, "\x02\x43");
    put_number(encoder, 0x1000 | is_guest, 6);
}

void pt_put_guest_entry(struct pt_writer *encoder, uint64_t ip)
{
    start_packet(encoder);
    put_paging(encoder, true);
    put_ip(encoder, TIP, ip);
}

void pt_put_guest_exit(struct pt_writer *encoder, uint64_t ip, uint64_t handler)
{
    start_packet(encoder);
    put_ip(encoder, FUP, ip);
    put_paging(encoder, false);
    put_ip(encoder, TIP, handler);
}

void pt_put_overflow(struct pt_writer *encoder, uint64_t resumed_ip)
{
    start_packet(encoder);
    PUT(encoder, "\x02\xf3");
    encoder->last_ip = encoder->return_count = 0;
    put_ip(encoder, FUP, resumed_ip);
}

void pt_put_outcome(struct pt_writer *encoder, bool is_taken)
{
    if (!encoder->outcomes) {
        start_packet(encoder);
        encoder->outcomes = 1;
    }
    encoder->outcomes = encoder->outcomes << 1 | is_taken;
    if (encoder->outcomes >= FULL_OUTCOMES)
        flush_outcomes(encoder);
}

void pt_put_far_target(struct pt_writer *encoder, uint64_t ip)
{
    start_packet(encoder);
    put_ip(encoder, TIP, ip);
}

void pt_put_target(struct pt_writer *encoder, uint64_t ip)
{
    if (encoder->defers_targets && encoder->outcomes && encoder->deferred_count < PT_MOST_DEFERRED)
        encoder->deferred[encoder->deferred_count++] = ip;
    else
        pt_put_far_target(encoder, ip);
}

void pt_note_call(struct pt_writer *encoder, uint64_t return_address)
{
    if (encoder->return_count == PT_RETURN_STACK)
        memmove(encoder->returns, encoder->returns + 1, --encoder->return_count * sizeof(uint64_t));
    encoder->returns[encoder->return_count++] = return_address;
}

void pt_put_return(struct pt_writer *encoder, uint64_t ip)
{
    if (encoder->return_count && encoder->returns[--encoder->return_count] == ip)
        pt_put_outcome(encoder, true);
    else
        pt_put_far_target(encoder, ip);
}
