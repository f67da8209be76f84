// A folder of its own for each test: TestSuite(name, .init = scratch_enter, .fini = scratch_leave).
#pragma once

// Makes an empty folder the working directory.
void scratch_enter(void);

// Removes it, with all that is in it.
void scratch_leave(void);

void scratch_write(const char *path, const char *text);
