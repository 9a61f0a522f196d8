// What `stepgemm bench` prints.
#pragma once

#include <string>
#include <vector>

#include "bench/measure.h"

namespace stepgemm {

// The row of the same trial that `row` is compared with, or null.
const Measurement* find_baseline(const std::vector<Measurement>& rows, const Measurement& row);

// The rows of one trial, under a heading.
std::string trial_table(const std::vector<Measurement>& rows);

// For each group of several shapes, the geometric means of the entries that passed on all of them.
std::string mean_tables(const std::vector<Measurement>& rows);

}  // namespace stepgemm
