/* Criterion finds tests by these sections, which --gc-sections would drop as unused. */
SECTIONS
{
    cr_tst : { KEEP(*(cr_tst)) }
    cr_sts : { KEEP(*(cr_sts)) }
}
INSERT AFTER .data;
