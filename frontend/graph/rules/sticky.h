// What stays in force from one call to the next: the site, the label, tiles and options. Each node
// carries a snapshot of them.
#pragma once

#include "frontend/graph/rules/state.h"

OpRule rule_label, rule_cube_tile, rule_vec_tile, rule_option, rule_scope, rule_takes_tiling_data;

// Equal strings share one copy, which the graph owns.
const char *builder_intern(Builder *builder, const char *text);

// Gives "attention:42" for line 42 of models/attention.py, and "" for no place.
const char *builder_place(Builder *builder, Site site);

void builder_move_to(Builder *builder, Site site);
void builder_reset_tuning(Builder *builder);
const char *builder_current_label(const Builder *builder);

// Lets settings name this label, and gives the shared copy of it.
const char *builder_know_label(Builder *builder, const char *label);

void apply_override(Tuning *tuning, const Override *override);
Tuning tuning_in_force(const Builder *builder);

// Gives the graph's own copy of a tuning.
const Tuning *builder_share_tuning(Builder *builder, Tuning tuning);

// Gives what the next op will carry, with the request's overrides applied. The graph owns it.
const Tuning *builder_tuning(Builder *builder);

// Checks that every label that the settings name was set.
bool builder_check_labels(Builder *builder);
