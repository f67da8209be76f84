#include "tests/support/casm_text.h"

#include "isa/analysis/order.h"
#include "isa/casm/casm.h"
#include "isa/verify/verify.h"
#include "tests/support/expect.h"

#include <criterion/criterion.h>

Program *program_of_text(const char *text)
{
    Diag diag = {0};
    Program *program = casm_parse(text, CASM_PATH, NULL, &diag);
    expect_ok(program, &diag);
    return program;
}

char *text_of_program(const Program *program)
{
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    casm_print(program, stream);
    fclose(stream);
    return text;
}

Diag verdict_on_text(const char *text)
{
    Diag diag = {0};
    Program *program = casm_parse(text, CASM_PATH, NULL, &diag);
    const bool ok = program && program_verify(program, &diag);
    cr_assert_eq(ok, diag_ok(&diag));
    program_free(program);
    return diag;
}

// The line becomes a comment, so that the others keep their numbers.
static Diag verdict_without_line(const char *text, uint32_t line)
{
    char *edited = mem_string(text), *at = edited;
    for (uint32_t passed = 1; passed < line; passed++)
        at = strchr(at, '\n') + 1;
    *at = '#';
    const Diag diag = verdict_on_text(edited);
    free(edited);
    return diag;
}

typedef struct {
    uint32_t line, partner_line;
} FlagLine;

typedef VEC(FlagLine) FlagLines;

static void list_flags(const Program *program, const Routine *routine, FlagLines *flags)
{
    uint32_t *set_lines = MEM_NEW(uint32_t, routine_flag_count(routine));
    for (uint32_t i = 0; i < routine->instr_count; i++) {
        const Instr *instr = &routine->instrs[i];
        const uint32_t line = program_site_at(program, instr->site).line;
        if (instr->op == OP_SET_FLAG)
            set_lines[instr_flag(instr)] = line;
        if (instr->op == OP_WAIT_FLAG) {
            VEC_PUSH(flags, (FlagLine){line, set_lines[instr_flag(instr)]});
            VEC_PUSH(flags, (FlagLine){set_lines[instr_flag(instr)], line});
        }
    }
    free(set_lines);
}

size_t expect_every_flag_is_missed(const char *text, size_t limit)
{
    Program *program = program_of_text(text);
    FlagLines flags = {0};
    VEC_EACH (routine, &program->routines)
        list_flags(program, routine, &flags);
    size_t tried = 0;
    // An odd step meets both sets and waits.
    for (size_t i = 0; i < flags.count; i += (flags.count / limit) | 1, tried++) {
        const Diag diag = verdict_without_line(text, flags.items[i].line);
        const ShortText partner = short_printf(CASM_PATH ":%u: ", flags.items[i].partner_line);
        cr_assert(diag.status == STATUS_FAULT && text_after(diag.message, partner.text),
                  "without line %u, expected a fault at %s\n%s", flags.items[i].line, partner.text,
                  diag.message);
    }
    VEC_FREE(&flags);
    program_free(program);
    return tried;
}

size_t count_needed_lines(const char *text, const char *first_word, size_t limit)
{
    IndexVec lines = {0};
    uint32_t line = 1;
    for (const char *at = text; *at; at = strchr(at, '\n') + 1, line++)
        if (text_after(at + strspn(at, " "), first_word))
            VEC_PUSH(&lines, line);
    size_t needed = 0;
    for (size_t i = 0; i < lines.count; i += lines.count / limit + 1) {
        const Diag diag = verdict_without_line(text, lines.items[i]);
        if (diag_ok(&diag))
            continue;
        needed++;
        cr_assert(diag.status == STATUS_FAULT && (strstr(diag.message, ": race: ") ||
                                                  strstr(diag.message, ": unwritten read: ")),
                  "without line %u: %s", lines.items[i], diag.message);
    }
    VEC_FREE(&lines);
    return needed;
}
