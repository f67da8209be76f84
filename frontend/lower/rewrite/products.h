// Asks the planner for each product's tile, swizzle and split of K. A split product becomes partial
// products, and the vector ops that sum them and do FixPipe's work on the sum.
//
//                                          %4 = matmul (first half of K) : fp32
//     %2 = matmul %0, %1 : fp16      =>    %7 = matmul (second half of K) : fp32
//                                          %8 = + %4, %7
//                                          %9 = cast %8 : fp16
#pragma once

#include "frontend/lower/rewrite/company.h"
#include "frontend/plan/cube_tile.h"

typedef struct {
    MatmulProblem problem;
    MatmulPlan plan;
    Conditions conditions;
} PlannedMatmul;

// Both fields index `plans`, where like products share an entry.
typedef struct {
    uint32_t plan;
    uint32_t unsplit; // This is the plan of the kernel's product, of which it may be a part.
} Product;

typedef struct {
    Dataflow flow; // No product in it splits K.
    VEC(PlannedMatmul) plans;
    VEC(Product) of_node; // Only the entries of products are valid.
    Census census;        // It is of `flow`.
} Products;

// Fails if a stated tile is illegal. Either way, the caller frees `products`.
bool plan_products(const Target *target, const Dataflow *flow, Arena *arena, Products *products,
                   Diag *diag);

void products_free(Products *products);

// Returns what the kernel and the settings state of a product, with 0 for `auto`.
static inline MatmulPlan stated_plan(const Node *product)
{
    const Tuning *tuning = product->tuning;
    return (MatmulPlan){tuning->cube_tile, product->matmul.split_k, product->matmul.swizzle,
                        tuning->option[OPTION_CUBE_L1_REUSE], tuning->option[OPTION_CUBE_NBUFFER]};
}

static inline const PlannedMatmul *plan_of(const Products *products, NodeId id)
{
    return &products->plans.items[products->of_node.items[id].plan];
}

static inline const PlannedMatmul *unsplit_plan_of(const Products *products, NodeId id)
{
    return &products->plans.items[products->of_node.items[id].unsplit];
}
