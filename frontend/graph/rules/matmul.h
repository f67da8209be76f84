// A matrix product's shapes, and which part of its epilogue FixPipe can do.
#pragma once

#include "frontend/graph/rules/state.h"

OpRule rule_matmul;
