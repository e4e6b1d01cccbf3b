// Joins the results of a program's terms, and its second input, into the program's result.
#pragma once

#include "cpu/program.hpp"

namespace ndpool::cpu {

class Epilogue {
 public:
  Epilogue() = default;
  /// For blocks of up to the size `largest`.
  Epilogue(const Program& program, const Extents& largest, WorkspaceLayout& layout);

  /// Whether the program has none, so that its one term stores the result itself.
  [[nodiscard]] bool is_absent() const { return results_.empty(); }

  /// Fills `dst`, where `compute(term, block)` fills a block with the result of one term.
  template <class Compute>
  void run(const Block& dst, const Inputs& second_input, Workspace workspace,
           Compute compute) const {
    if (is_absent()) return compute(0, dst);
    for (std::size_t term = 0; term < results_.size(); ++term)
      compute(term, results_[term].at(dst.box, workspace));
    join(dst, second_input, workspace);
  }

 private:
  struct Result {
    Buffer buffer;
    int64_t cell_bytes = 0;

    [[nodiscard]] Block at(const Box& box, Workspace workspace) const {
      return workspace.block(buffer, box, cell_bytes);
    }
  };

  void join(const Block& dst, const Inputs& second_input, Workspace workspace) const;

  Map map_;
  std::optional<Map> load_second_input_;
  Input second_input_ = Input::elements;
  std::vector<Result> results_;  ///< One for each term.
  Result side_;
};

}  // namespace ndpool::cpu
