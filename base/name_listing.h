// Lists names in a message. A model has thousands of tensors, so those that do not fit are counted:
// "x, w0, w1 and 2304 more".
#pragma once

#include "base/diag.h"
#include "base/text.h"

// Zero-initialise it, and free its text. That is ready to print after each name.
typedef struct {
    Text text;
    size_t count, left_out;
    size_t names_bytes; // The count of those left out starts here.
} NameListing;

void listing_add(NameListing *listing, const char *name);

// Ends a message with `lead` and the names, if there are any, and frees them. Returns false.
bool listing_append(NameListing *listing, const char *lead, Diag *diag);
