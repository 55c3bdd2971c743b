// Tables about the cases of a folder.
#pragma once

#include <memory>

#include "fovea/data/study/data_options.h"
#include "fovea/data/study/reader.h"

namespace fovea {

bool has_table_suffix(const Path& file);

/// Reader::list(). For a reader of folders, a table picks the cases that lie around it.
Listing list_cases(Reader& reader, const Path& data, bool is_validation);
Listing cases_around_table(Reader& reader, const Path& data, bool is_validation);

/// Adds each row of the table to the case that it names. Gives the rows that name none.
std::vector<std::size_t> join_table(Listing& listing, const std::shared_ptr<const Table>& table);

/// Joins `--case-table`. If the group column is then still nowhere, it joins the only table in
/// DATA.
void join_case_table(Listing& listing, const DataOptions& data);

/// What reading the table left out. The study reports this of the tables in Case::rows.
Findings table_findings(const Table& table);

}  // namespace fovea
