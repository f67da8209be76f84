// SQLite lets a test replace the system calls behind it. These make its writes fail.
#pragma once

#include <stdbool.h>

// Runs `work` in a child process, and kills that in the middle of write number `allowed`, counting
// from 0. Returns false if the work succeeded before then.
bool is_killed_in_write(int allowed, bool (*work)(void *context), void *context);

// Every write after the next `allowed` finds the disk full.
void fill_disk_after(int allowed);

// Makes writes work again. Returns whether all the allowed ones were used.
bool empty_disk(void);

// Removes a store with its logs.
void remove_store(const char *path);

// A test fails at every so many writes. The step is odd, since the log takes two for each page.
int write_step(void);
