#include "isa/casm/parser.h"

// Every line is a site of its own, so they need no index.
uint32_t this_site(Parser *parser)
{
    VEC_PUSH(&parser->program->sites, (Site){parser->file, parser->lexer.site.line});
    return (uint32_t)parser->program->sites.count - 1;
}

const char *define_name(Parser *parser, Map *names, const char *kind)
{
    const char *name = read_name(&parser->lexer, short_printf("the %s's name", kind).text);
    const uint32_t index = (uint32_t)names->count;
    uint32_t *entry = map_entry(names, name, strlen(name));
    if (*entry != NO_INDEX)
        lexer_fail(&parser->lexer, "there is already a %s named '%.80s'", kind, name);
    *entry = index;
    return arena_string(&parser->names, name);
}

uint32_t read_defined_name(Parser *parser, const Map *names, const char *kind)
{
    const char *name = read_name(&parser->lexer, short_printf("a %s's name", kind).text);
    const uint32_t index = map_get(names, name, strlen(name));
    if (index != NO_INDEX || !diag_ok(parser->lexer.diag))
        return index;
    Suggestion suggestion = {.typed = name};
    if (names == &parser->tensors)
        VEC_EACH (tensor, &parser->program->tensors)
            suggestion_offer(&suggestion, tensor->name);
    else
        VEC_EACH (routine, &parser->program->routines)
            suggestion_offer(&suggestion, routine->name);
    lexer_fail(&parser->lexer, "no %s named '%.80s' comes before this line", kind, name);
    suggestion_append(&suggestion, parser->lexer.diag);
    return NO_INDEX;
}

bool next_in_list(Lexer *lexer, size_t items_read)
{
    if (items_read == 0)
        read_mark(lexer, '(');
    if (accept_mark(lexer, ')'))
        return false;
    return (items_read == 0 || accept_mark(lexer, ',') || lexer_expected(lexer, "',' or ')'")) &&
           diag_ok(lexer->diag);
}
