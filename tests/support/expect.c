#include "tests/support/expect.h"

#include <criterion/criterion.h>
#include <string.h>

void expect_contains(const char *text, const char *part)
{
    cr_assert_not_null(text, "expected text containing \"%s\", got none", part);
    cr_assert_not_null(strstr(text, part), "expected \"%s\" in:\n%s", part, text);
}

void expect_ok(bool ok, const Diag *diag)
{
    cr_assert(ok, "%s", diag->message);
}
