#include "fovea/data/dataset.h"

#include <utility>

#include "fovea/base/error.h"

namespace fovea {
namespace {

class TableDataset : public Dataset {
 public:
  explicit TableDataset(Fields columns) : columns_(std::move(columns)) {
    for (const auto& [name, column] : columns_) {
      if (column.dim() == 0 || column.size(0) != columns_.begin()->second.size(0)) {
        throw InputError("the fields '{}' and '{}' differ in their number of rows",
                         columns_.begin()->first, name);
      }
    }
  }
  std::int64_t size() const override {
    return columns_.empty() ? 0 : columns_.begin()->second.size(0);
  }
  Fields get(const Draw& draw) const override {
    Fields row;
    for (const auto& [name, column] : columns_) {
      row.set(name, column[draw.index]);
    }
    return row;
  }

 private:
  Fields columns_;
};

class BatchDataset : public Dataset {
 public:
  explicit BatchDataset(std::vector<Fields> batches) : batches_(std::move(batches)) {}
  std::int64_t size() const override { return std::ssize(batches_); }
  Fields get(const Draw& draw) const override { return batches_.at(draw.index); }
  Fields collate(const std::vector<Fields>& samples) const override {
    return concatenate_fields(samples);
  }

 private:
  std::vector<Fields> batches_;
};

class TransformedDataset : public Dataset {
 public:
  TransformedDataset(std::shared_ptr<const Dataset> source, Transform transform)
      : source_(std::move(source)), transform_(std::move(transform)) {}
  std::int64_t size() const override { return source_->size(); }
  Fields get(const Draw& draw) const override { return transform_(source_->get(draw), draw); }
  Fields collate(const std::vector<Fields>& samples) const override {
    return source_->collate(samples);
  }

 private:
  std::shared_ptr<const Dataset> source_;
  Transform transform_;
};

}  // namespace

std::shared_ptr<Dataset> table_dataset(Fields columns) {
  return std::make_shared<TableDataset>(std::move(columns));
}

std::shared_ptr<Dataset> batch_dataset(std::vector<Fields> batches) {
  return std::make_shared<BatchDataset>(std::move(batches));
}

std::shared_ptr<Dataset> transformed_dataset(std::shared_ptr<const Dataset> source,
                                             Transform transform) {
  return std::make_shared<TransformedDataset>(std::move(source), std::move(transform));
}

}  // namespace fovea
