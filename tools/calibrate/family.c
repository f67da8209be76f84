#include "tools/calibrate/family.h"

// The ceilings guard what has been reached on the everyday rows, and are no aims.
const FamilyInfo families[FAMILY_COUNT] = {
    [FAMILY_INSTR] = {"instr", BASIS_SAME_TABLES, .ceiling_percent = 6.5},
    [FAMILY_BANDWIDTH] = {"bandwidth", BASIS_KNOWN_SCHEDULE, .holds_out = true,
                          .ceiling_percent = 3.8},
    [FAMILY_COPY] = {"copy", BASIS_KNOWN_SCHEDULE, .holds_out = true, .ceiling_percent = 7.2},
    [FAMILY_LADDER] = {"ladder", BASIS_KNOWN_SCHEDULE, .holds_out = true, .ceiling_percent = 7.5,
                       .pair_gap_percent = 15, .pairs_right_percent = 100},
    [FAMILY_TILES] = {"tiles", BASIS_KNOWN_SCHEDULE, .holds_out = true, .has_roofline = true,
                      .ceiling_percent = 8.5, .pair_gap_percent = 5, .pairs_right_percent = 87},
    [FAMILY_MATMUL] = {"matmul", BASIS_LIBRARY, .holds_out = true, .has_roofline = true,
                       .ceiling_percent = 12.5},
    [FAMILY_VECTOR] = {"vector", BASIS_LIBRARY, .holds_out = true, .has_roofline = true,
                       .ceiling_percent = 14.5},
    [FAMILY_ATTENTION] = {"attention", BASIS_LIBRARY, .holds_out = true, .has_roofline = true,
                          .ceiling_percent = 21.2},
    [FAMILY_PROLOG] = {"mla_prolog", BASIS_LIBRARY, .holds_out = true, .has_roofline = true,
                       .ceiling_percent = 5.2},
    [FAMILY_OPS] = {"ops", BASIS_LIBRARY, .ceiling_percent = 28},
    [FAMILY_TASKS] = {"tasks", BASIS_PYPTO, .ceiling_percent = 14.5},
    [FAMILY_SPANS] = {"spans", BASIS_PYPTO, .ceiling_percent = 13.8, .pair_gap_percent = 25,
                      .pairs_right_percent = 100},
    [FAMILY_PROFILES] = {"profiles", BASIS_PYPTO, .ceiling_percent = 7},
    [FAMILY_COLLECTIVES] = {"collectives", BASIS_FORMULA, .holds_out = true, .ceiling_percent = 20},
};

const char *const basis_headings[BASIS_COUNT] = {
    [BASIS_SAME_TABLES] = "The source of our costs; no validation",
    [BASIS_KNOWN_SCHEDULE] = "Known schedules",
    [BASIS_LIBRARY] = "The vendor's library",
    [BASIS_PYPTO] = "PyPTO under its AICPU runtime",
    [BASIS_FORMULA] = "Estimated by a formula",
};
