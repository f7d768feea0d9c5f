// spell-records <TEXT: writes the chunks that the text spells out, with right checksums, whether
// or not they make sense. A line is a chunk; empty lines and those that start with # are comments.
//   PMU MAJOR MINOR
//   ERR MESSAGE
//   TYPE ROWS [COLUMN]...
// A column is ID[/FORM[/METHOD[/BASE]]]=RESIDUAL,... or ID[/FORM]$STRING,...
// Numbers are as in C. The form is by default a width of 8, or for strings 0x10.
#include <err.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

enum {
    CAPACITY = 1 << 16,
    TYPE_SIZE = 4,
    HEADER_SIZE = 8,
    WORD = 8
};
enum {
    ID,
    FORM,
    METHOD,
    BASE,
    FIELD_COUNT
};

struct buffer {
    uint8_t data[CAPACITY];
    size_t size;
};

static void put(struct buffer *buffer, const void *data, size_t size)
{
    if (size > CAPACITY - buffer->size)
        errx(1, "a chunk is too large");
    memcpy(buffer->data + buffer->size, data, size);
    buffer->size += size;
}

static void put_fixed(struct buffer *buffer, uint64_t value, size_t size)
{
    for (size_t i = 0; i < size; i++)
        put(buffer, &(uint8_t){(uint8_t)(value >> 8 * i)}, 1);
}

static void put_varint(struct buffer *buffer, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        put_fixed(buffer, value | 0x80, 1);
    put_fixed(buffer, value, 1);
}

// Returns NULL after the last item of a list.
static const char *next_item(const char *item)
{
    const char *comma = strchr(item, ',');
    return comma ? comma + 1 : NULL;
}

static void put_column(struct buffer *payload, char *text)
{
    const char *mark = text + strcspn(text, "=$");
    if (!*mark)
        errx(1, "%s is not a column", text);
    uint64_t fields[FIELD_COUNT] = {[FORM] = *mark == '$' ? 0x10 : WORD};
    for (size_t i = 0; i < FIELD_COUNT && text < mark; i++, text++)
        fields[i] = strtoull(text, &text, 0);
    struct buffer data = {0};
    if (*mark == '$') {
        for (const char *item = mark + 1; item; item = next_item(item))
            put_varint(&data, strcspn(item, ","));
        for (const char *item = mark + 1; item; item = next_item(item))
            put(&data, item, strcspn(item, ","));
        fields[BASE] = data.size;
    } else {
        for (size_t plane = 0; plane < (fields[FORM] & 15); plane++)
            for (const char *item = mark + 1; item; item = next_item(item))
                put_fixed(&data, strtoull(item, NULL, 0) >> 8 * (plane % WORD), 1);
    }
    for (size_t i = ID; i < BASE; i++)
        put_fixed(payload, fields[i], 1);
    put_varint(payload, fields[BASE]);
    put_varint(payload, data.size);
    put(payload, data.data, data.size);
}

// Returns the chunk's checksum.
static uint64_t write_chunk(char *line, uint64_t seed)
{
    const char *type = strsep(&line, " ");
    if (!line || strlen(type) > TYPE_SIZE || strlen(type) < TYPE_SIZE - 1)
        errx(1, "%s does not start a chunk", type);
    struct buffer payload = {0};
    if (strcmp(type, "ERR") == 0) {
        put(&payload, line, strlen(line));
    } else if (strcmp(type, "PMU") == 0) {
        while (line)
            put_fixed(&payload, strtoull(strsep(&line, " "), NULL, 0), 1);
    } else {
        put_varint(&payload, strtoull(strsep(&line, " "), NULL, 0));
        while (line)
            put_column(&payload, strsep(&line, " "));
    }
    struct buffer chunk = {0};
    if (strlen(type) < TYPE_SIZE) {
        put_fixed(&chunk, 0x89, 1);
        seed = 0;
    }
    put(&chunk, type, strlen(type));
    put_fixed(&chunk, payload.size, HEADER_SIZE - TYPE_SIZE);
    put(&chunk, payload.data, payload.size);
    uint64_t checksum = XXH64(chunk.data, chunk.size, seed);
    put_fixed(&chunk, checksum, WORD);
    fwrite(chunk.data, 1, chunk.size, stdout);
    return checksum;
}

int main(void)
{
    char line[CAPACITY];
    for (uint64_t checksum = 0; fgets(line, sizeof line, stdin);) {
        line[strcspn(line, "\n")] = 0;
        if (line[0] && line[0] != '#')
            checksum = write_chunk(line, checksum);
    }
    return 0;
}
