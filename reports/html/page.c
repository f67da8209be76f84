// Fills the {{slots}} of web/page.html: a heading as text, the style sheet, the data and the
// script.
#include "base/embedded.h"
#include "base/file.h"
#include "reports/format/table.h"
#include "reports/html/data.h"
#include "reports/html/html.h"

#include <assert.h>

extern const EmbeddedFile embedded_web[];

#define CREATED " strftime('%Y-%m-%d %H:%M UTC', created_at) AS created"

static const char run_heading_sql[] =
    "SELECT 'run' AS kind, 'run ' || id AS subject, kernel, command," CREATED
    " FROM runs WHERE id = ?1";

// A sweep in which nothing ran knows its kernels only as they were typed.
static const char sweep_heading_sql[] =
    "SELECT kind, iif(kind = 'validate', 'validation', kind) || ' ' || id AS subject, coalesce("
    " (SELECT 'A profile' FROM profile_operators WHERE sweep_id = ?1),"
    " (SELECT group_concat(kernel, ', ') FROM (SELECT DISTINCT kernel FROM runs JOIN sweep_rows"
    "  ON run_id = runs.id WHERE sweep_id = ?1 ORDER BY kernel)),"
    " (SELECT group_concat(value, ', ') FROM (SELECT DISTINCT value FROM sweep_cells"
    "  WHERE sweep_id = ?1 AND name = 'kernel' ORDER BY value)), 'no kernel') AS kernel,"
    " command," CREATED " FROM sweeps WHERE id = ?1";

typedef struct {
    FILE *out;
    PageData data;
    bool is_run;
    Table heading; // Its one row has a column for each slot of text.
} Page;

static void put_escaped(FILE *out, const char *text)
{
    for (; *text; text++) {
        if (strchr("<>&\"", *text))
            fprintf(out, "&#%d;", *text);
        else
            fputc(*text, out);
    }
}

// In JSON a < can only be inside a string, and in a script element nothing else starts markup.
static ssize_t write_script_safe(void *out, const char *bytes, size_t size_bytes)
{
    for (size_t i = 0; i < size_bytes; i++) {
        if (bytes[i] == '<')
            fputs("\\u003c", out);
        else
            fputc(bytes[i], out);
    }
    return (ssize_t)size_bytes;
}

static bool put_data(Page *page)
{
    FILE *json = fopencookie(page->out, "w", (cookie_io_functions_t){.write = write_script_safe});
    if (!json)
        return diag_invalid(page->data.diag, NO_SITE, "out of memory while writing the page");
    page->data.out = json;
    fputs("{\"kind\":", json);
    json_print_cell(json, table_field(&page->heading, 0, "kind"));
    const bool ok = page->is_run ? data_put_run(&page->data) : data_put_sweep(&page->data);
    fputc('}', json);
    fclose(json);
    return ok;
}

// Modules in one file cannot import each other, so they become one module: imports are dropped, and
// so is the word `export`. Their top-level names must differ.
static void put_module(FILE *out, const char *text)
{
    while (*text) {
        if (text_after(text, "import "))
            text += strcspn(text, ";") + 1;
        else if (text_after(text, "export "))
            text += strlen("export ");
        const size_t length = strcspn(text, "\n");
        fprintf(out, "%.*s\n", (int)length, text);
        text += length + (text[length] != '\0');
    }
}

// Only main.js does anything when it is loaded, so it comes last.
static void put_script(FILE *out)
{
    const EmbeddedFile *entry = embedded_find(embedded_web, "main.js");
    for (const EmbeddedFile *file = embedded_web; file->name; file++)
        if (file != entry && text_ends_with(file->name, ".js"))
            put_module(out, file->text);
    put_module(out, entry->text);
}

static bool fill_slot(Page *page, const char *name)
{
    if (text_equal(name, "data"))
        return put_data(page);
    if (text_equal(name, "script"))
        put_script(page->out);
    else if (text_equal(name, "style"))
        fputs(embedded_find(embedded_web, "page.css")->text, page->out);
    else
        put_escaped(page->out, cell_text(table_field(&page->heading, 0, name)));
    return true;
}

static bool fill_template(Page *page)
{
    const char *text = embedded_find(embedded_web, "page.html")->text;
    for (const char *slot; (slot = strstr(text, "{{"));) {
        const char *end = strstr(slot, "}}");
        assert(end);
        fwrite(text, 1, (size_t)(slot - text), page->out);
        if (!fill_slot(page, short_printf("%.*s", (int)(end - slot - 2), slot + 2).text))
            return false;
        text = end + 2;
    }
    fputs(text, page->out);
    return true;
}

bool html_print(FILE *out, Store *store, RunChoice runs, const char *version, Diag *diag)
{
    const Cell id = integer_cell(runs.run_id ? runs.run_id : runs.sweep_id);
    Page page = {
        .out = out, .data = {.store = store, .id = id, .diag = diag}, .is_run = runs.run_id != 0};
    bool ok = store_table(store, page.is_run ? run_heading_sql : sweep_heading_sql, CELLS(id),
                          &page.heading, diag);
    if (ok) {
        table_set(&page.heading, 0, "version", text_cell(version));
        ok = fill_template(&page);
    }
    table_free(&page.heading);
    return ok;
}

bool html_write(const char *path, Store *store, RunChoice runs, const char *version, Diag *diag)
{
    OutputFile file;
    return output_open(&file, path, diag) &&
           output_close(&file, html_print(file.stream, store, runs, version, diag), diag);
}
