#pragma once

#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "hta/tensor/kernels.hpp"
#include "hta/tensor/tile_tasks.hpp"

namespace hta::detail {

/// One run of a statement: what its tasks read besides tiles.
template <class T>
struct Evaluation {
  std::shared_ptr<const PreparedStatement> prepared;
  std::vector<T> coefficients;
};

using TensorSlots = std::vector<std::shared_ptr<TensorStorage>>;

/// Submits a product's tasks. A panel that is kept or shared is a packet with a task of its own;
/// any other is packed by the multiplication that reads it, which then finds it in cache.
template <class T>
class ProductTasks {
 public:
  /// Panels of the slots from `intermediates` on do not outlast the product.
  ProductTasks(std::shared_ptr<const Evaluation<T>> evaluation, const PlanStep& step,
               const TensorSlots& slots, int intermediates)
      : evaluation_(std::move(evaluation)),
        plan_(step.product),
        slots_(slots),
        target_(*slots[step.target]),
        runtime_(target_.runtime()),
        context_(tensor_context(runtime_)),
        states_(plan_.panels.size()) {
    context_.panels.begin_product();
    for (const Packing& packing : plan_.packings) {
      Kept& kept = kept_.emplace_back();
      if (packing.slot >= intermediates) continue;
      kept.entry = &context_.panels.request(slots[packing.slot]->store().id(), packing);
      kept.before = kept.entry->granted;
    }
    for (std::size_t k = 0; k < kept_.size(); ++k) {
      if (kept_[k].entry == nullptr) continue;
      context_.panels.admit(*kept_[k].entry, plan_.packings[k], plan_.ranks, element);
    }
  }

  void submit() {
    plan_.multiplications.for_each(round_size(target_), [&](auto jobs) { submit_round(jobs); });
  }

 private:
  static constexpr index_t element = sizeof(T);

  /// What the cache holds of a packing: after this product, and `before` it.
  struct Kept {
    PanelCache::Entry* entry = nullptr;
    std::vector<index_t> before;

    bool had(const OperandPanel& panel) const { return covers(before, panel.share, panel.end); }
    bool keeps(int share, index_t weight) const {
      return entry != nullptr && covers(entry->granted, share, weight);
    }
    static bool covers(const std::vector<index_t>& granted, int share, index_t weight) {
      return !granted.empty() && weight * element <= granted[share];
    }
  };

  struct State {
    bool made = false;
    int uses = 0;
    PacketRef packet;
  };

  /// How one multiplication gets one panel: from a packet that may have to be made first, or else
  /// from the tiles.
  struct Input {
    const OperandPanel* panel = nullptr;
    PacketRef packet;
    bool packs = false;
  };

  /// The same for the running task.
  struct Source {
    const OperandPanel* panel = nullptr;
    const Packet* packet = nullptr;
    TileList tiles;

    const T* read(Frame& frame) const {
      if (packet != nullptr) return packet->as<const T>();
      T* packed = reinterpret_cast<T*>(frame.scratch(bytes(panel->shape)));
      pack_panel<T>(*panel, tiles.addresses<const T>(), packed);
      return packed;
    }
  };

  static index_t bytes(const MatrixStack& stack) { return stack.size() * element; }

  void submit_round(std::span<const Multiplication> jobs) {
    Statement statement(runtime_, "contraction", target_.store().id());
    statement.keep(evaluation_);
    statement.keep(blas_);
    Exchange exchange(statement);
    std::vector<Input> inputs;
    for (const Multiplication& job : jobs) {
      for (const int panel : job.panels) inputs.push_back(choose_input(panel, exchange));
    }
    exchange.commit();
    std::span<const Input> rest(inputs);
    for (const Multiplication& job : jobs) {
      const PacketRef result =
          job.rank == statement.rank() ? multiply(statement, job, rest) : nullptr;
      rest = rest.subspan(job.panels.size());
      for (const Contribution& contribution : job.contributions)
        contribute(statement, job, result, contribution);
    }
    note_write(statement, target_);
  }

  const TensorStorage& tensor_of(const OperandPanel& panel) const {
    return *slots_[plan_.packings[panel.packing].slot];
  }

  /// The panel's rank and the owners of its tiles all make this choice alike.
  Input choose_input(int number, Exchange& exchange) {
    const OperandPanel& panel = plan_.panels[number];
    const Kept& kept = kept_[panel.packing];
    const int rank = plan_.ranks[panel.share];
    const bool own = rank == runtime_.rank();
    State& state = states_[number];
    if (state.uses++ == 0 && kept.had(panel)) {
      state.made = true;
      if (own) state.packet = kept.entry->packets[panel.place];
    }
    const bool packs = !state.made;
    if (own) (packs ? context_.blocks_made : context_.blocks_reused) += panel.blocks;
    if (packs) {
      const bool keeps = kept.keeps(panel.share, panel.end);
      state.made = keeps || (state.uses < panel.uses && can_wait(panel));
      if (own && state.made) state.packet = make_packet(bytes(panel.shape));
      if (own && keeps) kept.entry->packets[panel.place] = state.packet;
      for (const int tile : panel.tiles) bring_tile(exchange, tensor_of(panel), tile, rank);
    }
    if (state.uses < panel.uses) return {&panel, state.packet, packs};
    return {&panel, std::move(state.packet), packs};
  }

  /// Whether the rest of the budget holds the panel until its last use, even if all the others
  /// that wait beside it are held too.
  bool can_wait(const OperandPanel& panel) const {
    index_t weight = 0;
    for (std::size_t k = 0; k < kept_.size(); ++k) {
      if (!kept_[k].keeps(panel.share, plan_.packings[k].shares[panel.share]))
        weight += panel.waiting[k];
    }
    return weight * element <= context_.panels.room(plan_.ranks[panel.share]);
  }

  Source read(TaskBuilder& task, const OperandPanel& panel, const PacketRef& packet) const {
    Source source{&panel, packet.get(), {}};
    if (packet) {
      task.read(packet);
    } else {
      source.tiles.add(task, tensor_of(panel), panel.tiles, Access::read);
    }
    return source;
  }

  void pack(const Statement& statement, const Input& input) const {
    statement.charge(bytes(input.panel->shape));
    TaskBuilder task = statement.task();
    Source source = read(task, *input.panel, nullptr);
    task.write(input.packet)
        .submit([from = std::move(source), to = input.packet.get()](Frame& frame) {
          frame.allocate(*to, bytes(from.panel->shape));
          pack_panel<T>(*from.panel, from.tiles.template addresses<const T>(),
                        to->template as<T>());
        });
  }

  PacketRef multiply(const Statement& statement, const Multiplication& job,
                     std::span<const Input> inputs) const {
    PacketRef result = make_packet(bytes(job.result));
    statement.charge(bytes(job.result));
    for (std::size_t chunk = 0; 2 * chunk < job.panels.size(); ++chunk) {
      const std::span<const Input> pair = inputs.subspan(2 * chunk, 2);
      for (const Input& input : pair) {
        if (input.packet && input.packs) pack(statement, input);
      }
      TaskBuilder task = statement.task();
      Source left = read(task, *pair[0].panel, pair[0].packet);
      Source right = read(task, *pair[1].panel, pair[1].packet);
      task.use(result, chunk == 0 ? Access::overwrite : Access::update)
          .submit([a = std::move(left), b = std::move(right), c = result.get(), &job,
                   alpha = static_cast<T>(plan_.orders), adds = chunk > 0](Frame& frame) {
            if (!adds) frame.allocate(*c, bytes(job.result));
            multiply_panels(alpha, a.panel->shape, a.read(frame), b.panel->shape, b.read(frame),
                            job.result, c->template as<T>(), adds);
          });
    }
    return result;
  }

  /// Results go on ahead of other work, which frees their memory and lets other ranks proceed.
  void contribute(Statement& statement, const Multiplication& job, PacketRef values,
                  const Contribution& contribution) const {
    const bool receives = contribution.rank == statement.rank();
    if (!values && !receives) return;
    const index_t parcel_bytes = contribution.size * element;
    statement.charge(parcel_bytes);
    if (!receives) {
      const PacketRef parcel = make_packet(parcel_bytes);
      statement.task(copy_priority)
          .read(values)
          .write(parcel)
          .submit(
              [&contribution, parcel_bytes, from = values.get(), to = parcel.get()](Frame& frame) {
                frame.allocate(*to, parcel_bytes);
                ship_pieces(contribution, from->as<const T>(), to->as<T>());
              });
      return statement.send(parcel, contribution.rank);
    }
    if (!values) values = statement.receive(job.rank, parcel_bytes);
    TaskBuilder task = statement.task(copy_priority);
    TileList tiles;
    tiles.add(task, target_, contribution.tiles, Access::update);
    task.read(values).submit([&contribution, &coefficients = evaluation_->coefficients,
                              from = values.get(), to = std::move(tiles)](Frame&) {
      add_contribution<T>(contribution, coefficients, from->as<const T>(), to.addresses<T>());
    });
  }

  std::shared_ptr<const Evaluation<T>> evaluation_;
  std::shared_ptr<const SingleThreadedBlas> blas_ = std::make_shared<SingleThreadedBlas>();
  const ContractionPlan& plan_;
  const TensorSlots& slots_;
  const TensorStorage& target_;
  Runtime& runtime_;
  TensorContext& context_;
  std::vector<State> states_;
  std::vector<Kept> kept_;  ///< By packing.
};

}  // namespace hta::detail
