// Accounts for a run's inputs: what the store keeps of each, and what the user is told of those
// that are missing or unused.
#pragma once

#include "base/name_listing.h"
#include "driver/run/inputs.h"

// Checks the files and bindings against the tensors, warns of those that go unused, and records
// the others. Files that supply no input at all are refused.
bool inputs_match(Inputs *inputs, TensorList tensors, NameList probes, Diag *diag);

// A run without values takes a stored run's record of an input file on trust.
bool inputs_trust_files(const Inputs *inputs);

// Looks at the file itself, for each of the program's inputs that turns out to matter.
bool inputs_confirm(Inputs *inputs, const Program *program, const bool *matters, Diag *diag);

// Says the same of an input, before inputs_match.
void inputs_note_read(Inputs *inputs, const Tensor *tensor);
bool inputs_were_read(const Inputs *inputs, const Tensor *tensor);

// Tells whether the user meant to supply any input.
bool inputs_are_given(const Inputs *inputs);

// Adds the names of the inputs that are generated.
void inputs_list_generated(const Inputs *inputs, TensorList tensors, NameListing *names);
