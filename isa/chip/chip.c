#include "isa/chip/chip.h"

#include "base/embedded.h"
#include "base/encoding.h"
#include "base/file.h"

#include <ctype.h>
#include <ini.h>
#include <inttypes.h>

extern const EmbeddedFile embedded_chips[];

// An update gives figures to a chip, from a file or from settings.
typedef struct {
    Chip *chip;
    Site origins[CHIP_MAX_FIGURES];
    Diag *diag;
} Update;

typedef enum { HEADER_FORMAT, HEADER_NAME, HEADER_BASE, HEADER_COUNT } HeaderKey;

static const char *const header_names[HEADER_COUNT] = {"chip.format", "chip.name", "chip.base"};

typedef struct {
    Update update;
    const char *unread;
    Site site;         // inih is parsing this line.
    ShortText comment; // This ends that line.
    Settings entries;  // They map SECTION.KEY to its value.
    Settings comments; // They map SECTION.KEY to its source.
} ChipFile;

static bool parse_chip(Chip *chip, const char *path, const char *text, Diag *diag);

static void copy_clipped(char *out, size_t capacity, const char *text)
{
    memset(out, 0, capacity);
    memcpy(out, text, utf8_prefix_bytes(text, capacity - 1));
}

static size_t section_length(const char *name)
{
    return strcspn(name, ".");
}

static bool same_section(const char *a, const char *b)
{
    return strncmp(a, b, section_length(a) + 1) == 0;
}

static bool in_chip_section(const char *name)
{
    for (size_t index = 0; index < chip_figure_count(); index++)
        if (same_section(chip_figure_name(index), name))
            return true;
    return false;
}

static bool give_figure(Update *update, const Setting *setting, const char *source)
{
    uint32_t index = chip_find_figure(setting->name);
    if (index == NO_INDEX) {
        Suggestion suggestion = {.typed = setting->name};
        for (size_t known = 0; known < chip_figure_count(); known++)
            suggestion_offer(&suggestion, chip_figure_name(known));
        for (size_t key = 0; update->chip->name[0] == '\0' && key < HEADER_COUNT; key++)
            suggestion_offer(&suggestion, header_names[key]);
        diag_invalid(update->diag, setting->origin, "unknown chip figure '%s'", setting->name);
        return suggestion_append(&suggestion, update->diag);
    }
    double before = figure_value(update->chip, index);
    if (!figure_read(update->chip, index, setting, update->diag))
        return false;
    char *kept_source = update->chip->sources[index];
    if (!kept_source[0] || figure_value(update->chip, index) != before)
        copy_clipped(kept_source, CHIP_SOURCE_BYTES, source);
    update->origins[index] = setting->origin;
    const ChipFigure figure = chip_figure(update->chip, index);
    if (figure.is_retired && !figure.is_default)
        diag_notice(update->diag, "%s has no effect: the model does not use it", figure.name);
    return true;
}

static Site origin_of(const Update *update, const char *name)
{
    return update->origins[chip_find_figure(name)];
}

static bool fill_missing_figures(const Update *update, Site whole)
{
    for (size_t index = 0; index < chip_figure_count(); index++) {
        char *source = update->chip->sources[index];
        if (source[0])
            continue;
        if (!figure_take_default(update->chip, index))
            return diag_invalid(update->diag, whole,
                                "the chip lacks %s; add it, or put 'base = 910B1' under [chip] to "
                                "take every missing figure from that chip",
                                chip_figure_name(index));
        copy_clipped(source, CHIP_SOURCE_BYTES, "default");
    }
    return true;
}

static bool check_power_of_two(const Update *update, const char *name, int64_t value)
{
    if ((value & (value - 1)) == 0)
        return true;
    return diag_invalid(update->diag, origin_of(update, name),
                        "%s is %" PRId64 ", but must be a power of two", name, value);
}

static bool check_consistent(const Update *update)
{
    const Chip *chip = update->chip;
    if (!check_power_of_two(update, "l2.line_bytes", chip->l2.line_bytes) ||
        !check_power_of_two(update, "dma.min_request_bytes", chip->dma.min_request_bytes) ||
        !check_power_of_two(update, "dma.aligned_bytes", chip->dma.aligned_bytes) ||
        !check_power_of_two(update, "dma.nz_aligned_bytes", chip->dma.nz_aligned_bytes) ||
        !check_power_of_two(update, "vector.repeat_bytes", chip->vector.repeat_bytes))
        return false;
    if (chip->dma.min_request_bytes > chip->l2.line_bytes)
        return diag_invalid(update->diag, origin_of(update, "l2.line_bytes"),
                            "l2.line_bytes is %" PRId64
                            ", less than dma.min_request_bytes (%" PRId64
                            "); a request must fit in a line",
                            chip->l2.line_bytes, chip->dma.min_request_bytes);
    if (chip->l2_bytes < chip->l2.ways * chip->l2.line_bytes)
        return diag_invalid(update->diag, origin_of(update, "l2.size_mib"),
                            "l2.size_mib gives %" PRId64 " bytes, too few for one set of %" PRId64
                            " lines of %" PRId64 "; raise it, or lower l2.ways",
                            chip->l2_bytes, chip->l2.ways, chip->l2.line_bytes);
    // The simulator's tags have 32 bits.
    if (chip->hbm_bytes / (chip->l2_bytes / chip->l2.ways) > GIB / 2)
        return diag_invalid(update->diag, origin_of(update, "l2.size_mib"),
                            "HBM is more than 2^29 times one way of L2; raise l2.size_mib, or "
                            "lower hbm.size_gib");
    return true;
}

static bool finish_update(Update *update, Site whole)
{
    if (!fill_missing_figures(update, whole))
        return false;
    Chip *chip = update->chip;
    chip->l2_bytes = (int64_t)(chip->l2.size_mib * MIB);
    chip->hbm_bytes = (int64_t)(chip->hbm.size_gib * GIB);
    return check_consistent(update);
}

bool chip_apply(Chip *chip, const Settings *settings, Diag *diag)
{
    Update update = {.chip = chip, .diag = diag};
    VEC_EACH (setting, &settings->list)
        if (in_chip_section(setting->name) && !give_figure(&update, setting, "overridden"))
            return false;
    return finish_update(&update, NO_SITE);
}

static void trim(const char **start, const char **end)
{
    while (*start < *end && isspace((unsigned char)**start))
        ++*start;
    while (*start < *end && isspace((unsigned char)(*end)[-1]))
        --*end;
}

// inih would drop it without a word.
static void notice_text_after_section(const ChipFile *file, const char *start, const char *end)
{
    const char *rest = *start == '[' ? memchr(start, ']', (size_t)(end - start)) : NULL;
    if (!rest)
        return;
    rest++;
    trim(&rest, &end);
    if (rest < end)
        diag_notice(file->update.diag,
                    "%s:%" PRIu32 ": '%.*s' is ignored; put it on the line below its [section]",
                    file->site.file, file->site.line, (int)(end - rest), rest);
}

// Feeds inih one line at a time. inih counts no lines, drops comments, splits long lines and takes
// an indented one for a continuation, so it gets each line trimmed and without its comment.
static char *next_line(char *buffer, int capacity, void *context)
{
    ChipFile *file = context;
    if (!*file->unread || !diag_ok(file->update.diag))
        return NULL;
    const char *start = file->unread;
    const char *end = start + strcspn(start, ";#\n");
    const char *line_end = end + strcspn(end, "\n");
    const char *comment = end + (end < line_end);
    file->unread = line_end + (*line_end == '\n');
    file->site.line++;

    trim(&start, &end);
    trim(&comment, &line_end);
    if (end - start >= capacity - 2) {
        diag_invalid(file->update.diag, file->site,
                     "a line may have at most %d characters before its comment", capacity - 3);
        return NULL;
    }
    notice_text_after_section(file, start, end);
    file->comment = short_printf("%.*s", (int)(line_end - comment), comment);
    memcpy(buffer, start, (size_t)(end - start));
    buffer[end - start] = '\0';
    return buffer;
}

static ShortText unquoted(const char *value)
{
    size_t length = strlen(value);
    if (length >= 2 && strchr("\"'", value[0]) && value[length - 1] == value[0])
        return short_printf("%.*s", (int)length - 2, value + 1);
    return short_printf("%s", value);
}

static int collect_entry(void *context, const char *section, const char *key, const char *value)
{
    ChipFile *file = context;
    Diag *diag = file->update.diag;
    if (!section[0])
        return diag_invalid(diag, file->site, "'%s' comes before any [section]", key);
    if (file->entries.list.count > CHIP_MAX_FIGURES)
        return 1; // Some name is unknown already, and will be reported.
    const char *section_end = section + strlen(section);
    trim(&section, &section_end);
    ShortText name = short_printf("%.*s.%s", (int)(section_end - section), section, key);
    text_lower(name.text);
    const Setting *earlier = settings_find(&file->entries, name.text);
    if (earlier)
        return diag_invalid(diag, file->site, "%s is given twice; the first is on line %" PRIu32,
                            name.text, earlier->origin.line);
    settings_set(&file->entries, name.text, unquoted(value).text, file->site);
    settings_set(&file->comments, name.text, file->comment.text, file->site);
    return 1;
}

static bool collect_entries(ChipFile *file)
{
    int bad_line = ini_parse_stream(next_line, file, collect_entry, file);
    if (bad_line > 0)
        diag_invalid(file->update.diag, (Site){file->site.file, (uint32_t)bad_line},
                     "expected '[section]' or 'key = value'");
    return diag_ok(file->update.diag);
}

static bool check_format(const ChipFile *file)
{
    Diag *diag = file->update.diag;
    const Setting *format = settings_find(&file->entries, header_names[HEADER_FORMAT]);
    int64_t version = 0;
    if (!format)
        return diag_invalid(diag, (Site){file->site.file, 0},
                            "not a chip file: it needs 'format = %d' under [chip]; "
                            "`cubesim show 910B1` prints one to start from",
                            CHIP_FORMAT_VERSION);
    if (!setting_integer(format, 1, INT64_MAX, &version, diag))
        return false;
    if (version > CHIP_FORMAT_VERSION)
        return diag_invalid(diag, format->origin,
                            "this chip file has format %" PRId64 ", and this cubesim reads up to "
                            "%d; use a newer one",
                            version, CHIP_FORMAT_VERSION);
    return true;
}

ShortText chip_bundled_name(size_t index)
{
    for (size_t before = 0; before <= index; before++)
        if (!embedded_chips[before].name)
            return (ShortText){""};
    const char *name = embedded_chips[index].name;
    return short_printf("%.*s", (int)section_length(name), name);
}

bool chip_is_bundled(const char *name)
{
    for (size_t index = 0; embedded_chips[index].name; index++)
        if (text_equal_any_case(chip_bundled_name(index).text, name))
            return true;
    return false;
}

static bool load_bundled(Chip *chip, const char *name, Site site, Diag *diag)
{
    Suggestion suggestion = {.typed = name};
    for (size_t index = 0; embedded_chips[index].name; index++) {
        ShortText known = chip_bundled_name(index);
        if (text_equal_any_case(known.text, name))
            return parse_chip(chip, embedded_chips[index].name, embedded_chips[index].text, diag);
        suggestion_offer(&suggestion, known.text);
    }
    diag_invalid(diag, site, "unknown chip '%s' (`cubesim list chips` names them)", name);
    return suggestion_append(&suggestion, diag);
}

static bool load_base(const ChipFile *file)
{
    const Setting *base = settings_find(&file->entries, header_names[HEADER_BASE]);
    return !base || load_bundled(file->update.chip, base->text, base->origin, file->update.diag);
}

static bool is_header(const char *name)
{
    for (size_t key = 0; key < HEADER_COUNT; key++)
        if (text_equal(name, header_names[key]))
            return true;
    return false;
}

static bool give_entries(ChipFile *file)
{
    Chip *chip = file->update.chip;
    chip->name[0] = '\0';
    VEC_EACH (entry, &file->entries.list) {
        const char *source = settings_text(&file->comments, entry->name, "");
        if (!is_header(entry->name) &&
            !give_figure(&file->update, entry, source[0] ? source : "unstated"))
            return false;
    }
    const char *name = settings_text(&file->entries, header_names[HEADER_NAME], "");
    copy_clipped(chip->name, sizeof chip->name, name[0] ? name : "custom");
    return true;
}

static bool parse_chip(Chip *chip, const char *path, const char *text, Diag *diag)
{
    memset(chip, 0, sizeof *chip);
    ChipFile file = {.update = {.chip = chip, .diag = diag}, .unread = text, .site = {path, 0}};
    bool ok = collect_entries(&file) && check_format(&file) && load_base(&file) &&
              give_entries(&file) && finish_update(&file.update, (Site){path, 0});
    settings_free(&file.entries);
    settings_free(&file.comments);
    return ok;
}

static bool load_file(Chip *chip, const char *path, Diag *diag)
{
    Text text = {0};
    bool ok = file_read_text(path, "chip file", MIB, &text, diag);
    // Text pasted from a web page brings no-break spaces.
    for (char *at = text.items; ok && text.count && (at = strstr(at, "\xC2\xA0"));)
        at[0] = at[1] = ' ';
    ok = ok && parse_chip(chip, path, text_string(&text), diag);
    VEC_FREE(&text);
    return ok;
}

bool chip_load(Chip *chip, const char *name, const Settings *settings, Diag *diag)
{
    const Setting *choice = settings ? settings_find(settings, "chip") : NULL;
    bool loaded = is_path(name) ? load_file(chip, name, diag)
                                : load_bundled(chip, name, choice ? choice->origin : NO_SITE, diag);
    return loaded && (!settings || chip_apply(chip, settings, diag));
}

void chip_print(const Chip *chip, Text *text)
{
    text_printf(text,
                "; A cubesim chip file. Save it as NAME.ini, edit it, and pass --chip NAME.ini.\n"
                "; The comment after a figure is its source.\n\n"
                "[chip]\nformat = %d\nname = %s\n",
                CHIP_FORMAT_VERSION, chip->name);
    for (size_t index = 0; index < chip_figure_count(); index++) {
        ChipFigure figure = chip_figure(chip, index);
        size_t length = section_length(figure.name);
        if (index == 0 || !same_section(figure.name, chip_figure_name(index - 1)))
            text_printf(text, "\n[%.*s]\n", (int)length, figure.name);
        if (figure.is_retired)
            continue;
        ShortText entry = short_printf("%s = %s", figure.name + length + 1, figure.text.text);
        text_printf(text, "; %s\n%-34s ; %s\n", figure.description, entry.text, figure.source);
    }
}
