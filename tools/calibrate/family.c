#include "tools/calibrate/family.h"

const FamilyInfo families[FAMILY_COUNT] = {
    [FAMILY_INSTR] = {"instr", BASIS_SAME_TABLES, .ceiling_percent = 6.5},
    [FAMILY_BANDWIDTH] = {"bandwidth", BASIS_KNOWN_SCHEDULE, .holds_out = true,
                          .ceiling_percent = 4},
    [FAMILY_COPY] = {"copy", BASIS_KNOWN_SCHEDULE, .holds_out = true, .ceiling_percent = 13.5},
    [FAMILY_LADDER] = {"ladder", BASIS_KNOWN_SCHEDULE, .holds_out = true, .ceiling_percent = 9,
                       .pair_gap_percent = 15, .pairs_right_percent = 100},
    [FAMILY_TILES] = {"tiles", BASIS_KNOWN_SCHEDULE, .holds_out = true, .has_roofline = true,
                      .ceiling_percent = 9, .pair_gap_percent = 5, .pairs_right_percent = 95},
    [FAMILY_MATMUL] = {"matmul", BASIS_LIBRARY, .holds_out = true, .has_roofline = true,
                       .ceiling_percent = 11},
    [FAMILY_VECTOR] = {"vector", BASIS_LIBRARY, .holds_out = true, .has_roofline = true,
                       .ceiling_percent = 16},
    [FAMILY_ATTENTION] = {"attention", BASIS_LIBRARY, .holds_out = true, .has_roofline = true,
                          .ceiling_percent = 12},
    [FAMILY_PROLOG] = {"mla_prolog", BASIS_LIBRARY, .holds_out = true, .has_roofline = true,
                       .ceiling_percent = 10},
    [FAMILY_OPS] = {"ops", BASIS_LIBRARY, .ceiling_percent = 25},
    [FAMILY_TASKS] = {"tasks", BASIS_PYPTO, .ceiling_percent = 18},
    [FAMILY_SPANS] = {"spans", BASIS_PYPTO, .ceiling_percent = 17, .pair_gap_percent = 25,
                      .pairs_right_percent = 100},
    [FAMILY_PROFILES] = {"profiles", BASIS_PYPTO, .ceiling_percent = 9},
    [FAMILY_COLLECTIVES] = {"collectives", BASIS_FORMULA, .holds_out = true, .ceiling_percent = 20},
};

const char *const basis_headings[BASIS_COUNT] = {
    [BASIS_SAME_TABLES] = "The source of our costs; no validation",
    [BASIS_KNOWN_SCHEDULE] = "Known schedules",
    [BASIS_LIBRARY] = "The vendor's library",
    [BASIS_PYPTO] = "PyPTO under its AICPU runtime",
    [BASIS_FORMULA] = "Estimated by a formula",
};
