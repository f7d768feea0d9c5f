#include "libtrace/symbols/elf_file.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>
#include <zlib.h>

#include "libtrace/symbols/decompress.h"

#define MAX_FOREIGN_SIZE (UINT64_C(8) << 30)

enum {
    RECORDED_ID_DIGITS = 40,
    NOTE_ALIGNMENT = 4,
    HASH_BLOCK_SIZE = 64 * 1024,
    MAX_DECOMPRESSED_FILE = 1024 * 1024 * 1024,
    COMPRESS_ZSTD = 2, // ELFCOMPRESS_ZSTD, which older headers lack
};

char *pmu_build_id_text(struct pmu_span bytes)
{
    PMU_AUTO_BUFFER digits = {0};
    for (size_t i = 0; i < bytes.size; i++)
        pmu_putf(&digits, "%02x", (unsigned char)bytes.at[i]);
    return pmu_copy_string(pmu_buffer_text(&digits));
}

static void read_segments(struct pmu_elf *elf)
{
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(elf->handle, i, &header); i++)
        if (header.p_type == PT_LOAD)
            pmu_vec_push(&elf->segments,
                         (struct pmu_elf_segment){header.p_offset, header.p_filesz, header.p_vaddr,
                                                  header.p_memsz, header.p_flags & PF_X,
                                                  header.p_flags & PF_W});
}

static bool lacks_code(const struct pmu_elf *elf)
{
    for (struct pmu_elf_section section = {0}; pmu_elf_next_section(elf, &section);)
        if (section.header.sh_flags & SHF_EXECINSTR && strcmp(section.name, ".text") == 0)
            return section.header.sh_type == SHT_NOBITS;
    return false;
}

static struct pmu_error *read_headers(struct pmu_elf *elf)
{
    GElf_Ehdr header;
    if (!elf->handle || !gelf_getehdr(elf->handle, &header))
        return pmu_fail("not an ELF file");
    elf->bytes.at = elf_rawfile(elf->handle, &elf->bytes.size);
    elf->type = header.e_type;
    elf->machine = header.e_machine;
    elf->bits = header.e_ident[EI_CLASS] == ELFCLASS64 ? 64 : 32;
    elf->is_big_endian = header.e_ident[EI_DATA] == ELFDATA2MSB;
    if (header.e_shoff > elf->bytes.size ||
        (uint64_t)header.e_shnum * header.e_shentsize > elf->bytes.size - header.e_shoff)
        return pmu_fail("an ELF file that is cut short");
    const void *id = NULL;
    ssize_t id_size = dwelf_elf_gnu_build_id(elf->handle, &id);
    elf->build_id = pmu_build_id_text(pmu_span(id, id_size > 0 ? (size_t)id_size : 0));
    elf->is_debug_only = lacks_code(elf);
    elf->has_dwarf =
        pmu_elf_has_section(elf, ".debug_info") || pmu_elf_has_section(elf, ".zdebug_info");
    read_segments(elf);
    return NULL;
}

static struct pmu_error *hand_over(struct pmu_elf *elf, struct pmu_error *error,
                                   struct pmu_elf **result)
{
    if (error)
        pmu_elf_destroy(elf);
    else
        *result = elf;
    return error;
}

// Reads the file in blocks, so that a large one does not stay in memory. 0 if that fails.
static uint64_t hash_of(int fd)
{
    XXH64_state_t *state = XXH64_createState();
    if (!state)
        pmu_out_of_memory();
    XXH64_reset(state, 0);
    PMU_AUTO_FREE char *block = pmu_alloc(HASH_BLOCK_SIZE, 1);
    ssize_t got = 0;
    for (off_t done = 0; (got = pread(fd, block, HASH_BLOCK_SIZE, done)) > 0; done += got)
        XXH64_update(state, block, (size_t)got);
    uint64_t hash = got == 0 ? XXH64_digest(state) : 0;
    XXH64_freeState(state);
    return hash;
}

static struct pmu_error *take_copy(struct pmu_elf *elf, char *bytes, size_t size)
{
    elf->copy = bytes;
    elf->handle = elf_memory(bytes, size);
    return read_headers(elf);
}

static struct pmu_error *decompress(struct pmu_elf *elf, struct pmu_span packed, size_t limit)
{
    PMU_AUTO_BUFFER bytes = {0};
    if (!pmu_decompress(packed, PMU_MIN(limit, MAX_DECOMPRESSED_FILE), &bytes))
        return pmu_fail("it is damaged, or too large to decompress");
    return take_copy(elf, PMU_TAKE(bytes.at), bytes.count);
}

static struct pmu_error *load(struct pmu_elf *elf, int fd, bool copies)
{
    if (!pmu_stamp_open_file(fd, &elf->stamp))
        return pmu_fail("%s", strerror(errno));
    // A file with holes can have any size, and hashing it would take for ever.
    if (elf->root && elf->stamp.size > MAX_FOREIGN_SIZE)
        return pmu_fail("it is too large");
    if (strstr(pmu_base_name(pmu_span_of(elf->path)).at, ".ko.") && !elf->root) {
        PMU_AUTO_BUFFER packed = {0};
        pmu_read_from(fd, 0, MAX_DECOMPRESSED_FILE, &packed);
        if (pmu_is_compressed(pmu_buffer_span(&packed)))
            return decompress(elf, pmu_buffer_span(&packed), SIZE_MAX);
    }
    if (!copies && elf->stamp.size <= SIZE_MAX)
        elf->mapped = pmu_map_file(fd, (size_t)elf->stamp.size);
    elf->handle = elf->mapped ? elf_memory(elf->mapped->bytes, elf->mapped->size)
                              : elf_begin(fd, ELF_C_READ, NULL);
    if (!elf->mapped && elf_cntl(elf->handle, ELF_C_FDREAD) != 0)
        return pmu_fail("not an ELF file");
    PMU_TRY(read_headers(elf));
    if (!elf->build_id[0] && !elf->is_debug_only && elf->segments.count)
        elf->hash = hash_of(fd);
    struct pmu_file_stamp after;
    bool is_whole = pmu_stamp_open_file(fd, &after) && after.modified == elf->stamp.modified &&
                    after.size == elf->stamp.size;
    return is_whole ? NULL : pmu_fail("it changed while it was read");
}

static struct pmu_elf *create(const char *path)
{
    elf_version(EV_CURRENT);
    struct pmu_elf *elf = PMU_NEW(struct pmu_elf);
    elf->path = pmu_copy_string(path);
    return elf;
}

struct pmu_error *pmu_elf_from_fd(int fd, const struct pmu_root *root, const char *path,
                                  bool copies, struct pmu_elf **result)
{
    struct pmu_elf *elf = create(path);
    elf->root = root;
    return hand_over(elf, load(elf, fd, copies), result);
}

struct pmu_error *pmu_elf_open(const struct pmu_root *root, const char *path, bool copies,
                               struct pmu_elf **result)
{
    PMU_AUTO_CLOSE int fd = -1;
    PMU_TRY(pmu_open_file(root, path, &fd));
    return pmu_elf_from_fd(fd, root, path, copies, result);
}

struct pmu_error *pmu_elf_decompress(const char *name, struct pmu_span packed, size_t limit,
                                     struct pmu_elf **result)
{
    struct pmu_elf *elf = create(name);
    return hand_over(elf, decompress(elf, packed, limit), result);
}

struct pmu_error *pmu_elf_from_memory(const char *name, struct pmu_span bytes,
                                      struct pmu_elf **result)
{
    struct pmu_elf *elf = create(name);
    return hand_over(elf, take_copy(elf, pmu_span_copy(bytes), bytes.size), result);
}

void pmu_elf_destroy(struct pmu_elf *elf)
{
    if (!elf)
        return;
    elf_end(elf->handle);
    pmu_each (bytes, &elf->inflated)
        free(*bytes);
    pmu_vec_deinit(&elf->inflated);
    pmu_vec_deinit(&elf->segments);
    free(elf->build_id);
    free(elf->path);
    free(elf->copy);
    pmu_unmap_file(elf->mapped);
    free(elf);
}

// False if it is a copy, or its path leads to another file by now.
static bool stamp_again(const struct pmu_elf *elf, struct stat *now)
{
    PMU_AUTO_CLOSE int fd = elf->mapped ? pmu_find_in_root(elf->root, elf->path) : -1;
    return fd >= 0 && fstat(fd, now) == 0 && now->st_dev == elf->stamp.device &&
           now->st_ino == elf->stamp.inode;
}

bool pmu_elf_is_lost(const struct pmu_elf *elf)
{
    return elf->mapped && elf->mapped->is_lost;
}

bool pmu_elf_is_intact(const struct pmu_elf *elf)
{
    struct stat now;
    return !pmu_elf_is_lost(elf) &&
           (!stamp_again(elf, &now) || ((uint64_t)now.st_size == elf->stamp.size &&
                                        pmu_nanoseconds(now.st_ctim) <= elf->stamp.changed));
}

bool pmu_elf_drop_if_rewritten(struct pmu_elf *elf)
{
    struct stat now;
    if (!pmu_elf_is_lost(elf) && stamp_again(elf, &now) &&
        ((uint64_t)now.st_size != elf->stamp.size ||
         pmu_nanoseconds(now.st_mtim) != elf->stamp.modified))
        pmu_lose_mapped_file(elf->mapped);
    return pmu_elf_is_lost(elf);
}

uint32_t pmu_elf_checksum(struct pmu_elf *elf)
{
    if (!elf->checksum)
        elf->checksum = (uint32_t)crc32_z(0, (const Bytef *)elf->bytes.at, elf->bytes.size);
    return elf->checksum;
}

static bool describe(const struct pmu_elf *elf, Elf_Scn *handle, struct pmu_elf_section *section)
{
    size_t names = 0;
    section->handle = handle;
    if (!handle || !gelf_getshdr(handle, &section->header) ||
        elf_getshdrstrndx(elf->handle, &names) != 0)
        return false;
    const char *name = elf_strptr(elf->handle, names, section->header.sh_name);
    section->name = name ? name : "";
    return true;
}

bool pmu_elf_next_section(const struct pmu_elf *elf, struct pmu_elf_section *section)
{
    return describe(elf, elf_nextscn(elf->handle, section->handle), section);
}

bool pmu_elf_section_at(const struct pmu_elf *elf, size_t index, struct pmu_elf_section *section)
{
    return describe(elf, elf_getscn(elf->handle, index), section);
}

bool pmu_elf_find_section(const struct pmu_elf *elf, const char *name,
                          struct pmu_elf_section *section)
{
    for (*section = (struct pmu_elf_section){0}; pmu_elf_next_section(elf, section);)
        if (section->header.sh_type != SHT_NOBITS && strcmp(section->name, name) == 0)
            return true;
    return false;
}

bool pmu_elf_has_section(const struct pmu_elf *elf, const char *name)
{
    struct pmu_elf_section section;
    return pmu_elf_find_section(elf, name, &section);
}

static struct pmu_span bytes_at(const struct pmu_elf *elf, uint64_t offset, uint64_t size)
{
    struct pmu_cursor cursor = pmu_cursor(elf->bytes, false);
    pmu_read_bytes(&cursor, offset);
    return pmu_read_bytes(&cursor, size);
}

struct pmu_span pmu_elf_section_bytes(const struct pmu_elf *elf,
                                      const struct pmu_elf_section *section)
{
    const GElf_Shdr *header = &section->header;
    return bytes_at(elf, header->sh_offset, header->sh_type == SHT_NOBITS ? 0 : header->sh_size);
}

void pmu_elf_replace_section(const struct pmu_elf_section *section, struct pmu_span bytes)
{
    Elf_Data *views[] = {elf_getdata(section->handle, NULL), elf_rawdata(section->handle, NULL)};
    for (size_t i = 0; i < PMU_COUNT_OF(views) && views[i]; i++) {
        views[i]->d_buf = (void *)bytes.at;
        views[i]->d_size = bytes.size;
    }
}

// libelf before 0.189 knows only zlib.
static bool inflate_section(struct pmu_elf *elf, struct pmu_elf_section *section)
{
    GElf_Chdr header;
    if (!gelf_getchdr(section->handle, &header) || header.ch_type != COMPRESS_ZSTD)
        return elf_compress(section->handle, 0, 0) == 1;
    struct pmu_span packed = pmu_span_after(pmu_elf_section_bytes(elf, section),
                                            gelf_fsize(elf->handle, ELF_T_CHDR, 1, EV_CURRENT));
    PMU_AUTO_BUFFER bytes = {0};
    if (!pmu_decompress(packed, PMU_MIN(header.ch_size, UINT32_MAX), &bytes))
        return false;
    pmu_elf_replace_section(section, pmu_buffer_span(&bytes));
    section->header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
    gelf_update_shdr(section->handle, &section->header);
    pmu_vec_push(&elf->inflated, PMU_TAKE(bytes.at));
    return true;
}

struct pmu_span pmu_elf_section_contents(struct pmu_elf *elf, struct pmu_elf_section *section)
{
    bool is_plain = !(section->header.sh_flags & SHF_COMPRESSED) || inflate_section(elf, section);
    const Elf_Data *data = is_plain ? elf_getdata(section->handle, NULL) : NULL;
    return data && data->d_buf ? pmu_span(data->d_buf, data->d_size) : pmu_span("", 0);
}

const struct pmu_elf_segment *pmu_elf_segment_of_offset(const struct pmu_elf *elf, uint64_t offset)
{
    pmu_each (segment, &elf->segments)
        if (offset - segment->offset < segment->size)
            return segment;
    return NULL;
}

const struct pmu_elf_segment *pmu_elf_segment_of_address(const struct pmu_elf *elf,
                                                         uint64_t address)
{
    pmu_each (segment, &elf->segments)
        if (address - segment->address < segment->memory_size)
            return segment;
    return NULL;
}

const struct pmu_elf_segment *pmu_elf_first_code(const struct pmu_elf *elf)
{
    pmu_each (segment, &elf->segments)
        if (segment->is_code)
            return segment;
    return NULL;
}

struct pmu_span pmu_elf_bytes_from(const struct pmu_elf *elf, uint64_t address)
{
    const struct pmu_elf_segment *segment = pmu_elf_segment_of_address(elf, address);
    if (!segment || elf->is_debug_only)
        return pmu_span("", 0);
    return pmu_span_after(bytes_at(elf, segment->offset, segment->size),
                          address - segment->address);
}

struct pmu_span pmu_elf_code_from(const struct pmu_elf *elf, uint64_t address)
{
    const struct pmu_elf_segment *segment = pmu_elf_segment_of_address(elf, address);
    return segment && segment->is_code ? pmu_elf_bytes_from(elf, address) : pmu_span("", 0);
}

bool pmu_build_id_matches(const char *recorded, const char *actual)
{
    size_t digits = strlen(actual);
    if (strlen(recorded) == RECORDED_ID_DIGITS)
        digits = PMU_MIN(digits, RECORDED_ID_DIGITS);
    return digits && strncmp(recorded, actual, digits) == 0 &&
           strspn(recorded + digits, "0") == strlen(recorded + digits);
}

static struct pmu_span read_padded(struct pmu_cursor *cursor, uint32_t size)
{
    struct pmu_span bytes = pmu_read_bytes(cursor, size);
    pmu_read_bytes(cursor, -size % NOTE_ALIGNMENT);
    return bytes;
}

char *pmu_build_id_in_notes(struct pmu_span notes)
{
    for (struct pmu_cursor cursor = pmu_cursor(notes, false); cursor.left;) {
        Elf64_Nhdr header;
        pmu_read_into(&cursor, &header, sizeof(header));
        struct pmu_span owner = read_padded(&cursor, header.n_namesz);
        struct pmu_span body = read_padded(&cursor, header.n_descsz);
        if (header.n_type == NT_GNU_BUILD_ID && pmu_span_equal(owner, pmu_span("GNU", 4)))
            return pmu_build_id_text(body);
    }
    return pmu_copy_string("");
}

bool pmu_elf_is_of_module(const struct pmu_elf *elf, const struct pmu_catalog *catalog,
                          const struct pmu_module *module)
{
    return pmu_build_id_matches(pmu_text(catalog, module->build_id), elf->build_id) ||
           (module->hash && module->hash == elf->hash);
}
