// These read the directives that list tasks and order them. Each takes the rest of its line.
#pragma once

#include "isa/casm/parser.h"

void parse_window(Parser *parser);
void parse_iteration(Parser *parser);
void parse_read_back(Parser *parser);
void parse_task(Parser *parser);
void parse_after(Parser *parser);
void parse_fuse(Parser *parser);
void parse_end_fuse(Parser *parser);

// Completes the dependencies on tasks further down, once every line has been read.
bool resolve_forward_names(const Parser *parser);
