#pragma once

#include <memory>

#include "core/topology/product.h"
#include "routing/routing.h"

namespace flitsim {

/// Dimension order on any Cartesian product, with a computed table for each dimension.
std::unique_ptr<Routing> make_product_order(const CartesianProduct& product,
                                            const Routing::Context& context, const Place& place);

}  // namespace flitsim
