#include "team.hpp"

#include <algorithm>
#include <chrono>
#include <etch/kernels/cuda/average.hpp>
#include <map>
#include <thread>

#include "../environment.hpp"
#include "branches.hpp"

namespace etch::detail::cuda {

bool Team::is_possible() { return Communicator::is_built && !is_set("ETCH_NO_NCCL"); }

Team::Team(Execution& execution, DeviceBackend& backend)
    : execution_(execution), backend_(backend), queue_(backend.queue) {
  const Program& program = execution.program();
  bool has_exchanged = false;
  for (std::size_t s = execution.frozen_steps(); s < program.steps.size(); ++s) {
    const Work& work = program.steps[s].works[0];
    if (!work.contract.may_fail) continue;
    if (dsl::rules[program.node(work.node).op].collective) {
      const Bucket bucket = bucket_of(program, work);
      form_ = mix(form_, static_cast<Index>(form_of(bucket.type, bucket.counts)));
      has_exchanged = true;
    } else if (!has_exchanged) {
      last_check_ = s;
    }
  }
  form_ = mix(form_, last_check_ ? 1 : 0);
}

bool Team::all(bool own) const {
  const auto notes = Peers::required().gather(form_, {own ? 1 : 0});
  return !notes.empty() &&
         std::ranges::all_of(notes, [](const Peers::Note& note) { return note[0] == 1; });
}

/// There is one for each way in which the ranks have chosen their devices.
Communicator* Team::link_for(const std::vector<Index>& devices) {
  static auto* const links = new std::map<std::vector<Index>, std::unique_ptr<Communicator>>;
  if (const auto known = links->find(devices); known != links->end()) return known->second.get();
  Peers& peers = Peers::required();
  Communicator::Invitation invitation = Communicator::invite();
  if (!all(true)) return nullptr;
  const Index rounds = Peers::rounds_begun++;  // if this rank fails now, the others cannot go on
  peers.broadcast(invitation.data(), invitation.size(), 0);
  auto link = Communicator::join(invitation, peers.rank(), peers.size());
  Peers::rounds_begun = rounds;
  if (!all(link != nullptr) && link) std::exchange(link, nullptr)->abort();
  return links->emplace(devices, std::move(link)).first->second.get();
}

Graph Team::record_step() {
  backend_.link = link_;
  Graph graph = record(queue_.device, [this](cudaStream_t stream) {
    backend_.context.stream = stream;
    record_branches(execution_, stream, [this](std::size_t step) {
      execution_.run_step(step);
      if (step == last_check_) signal_host(backend_.context, queue_.checks_have_run);
    });
  });
  backend_.link = nullptr;
  return graph;
}

void Team::throw_if_link_broke() {
  const char* cause = link_->failure();
  if (cause == nullptr) return;
  ++Peers::rounds_begun;  // which ends the job
  link_->abort();
  throw Error(std::string("all_reduce_mean: a rank was lost: ") + cause);
}

/// A rank that has left the job may never do its part. The step is then ended by force.
void Team::wait_for_step() {
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + 5s;
  while (!has_happened(queue_.done)) {
    if (link_->failure() != nullptr ||
        (Peers::required().has_ended() && std::chrono::steady_clock::now() > deadline)) {
      return link_->abort();
    }
    std::this_thread::sleep_for(100us);
  }
}

/// The checks come early in a step, so the device stays busy while the ranks compare their
/// outcomes.
void Team::report_checks() {
  queue_.mark();
  while (*static_cast<volatile int*>(queue_.checks_have_run) == 0 && !has_happened(queue_.done)) {
    throw_if_link_broke();
    std::this_thread::yield();
  }
  try {
    // Another rank's failure may have arrived already, but that rank knows the cause.
    const volatile BadIndex& found = *queue_.report;
    if (found.raised != 0 && found.role >= 0) queue_.throw_if_check_failed();
  } catch (const Error& error) {
    throw_if_link_broke();
    Peers::required().report(error, false);
    throw SharedError(error.what());
  }
  static_cast<void>(all(true));
}

bool Team::agree_and_run(Graphs& graphs, const Bindings& sizes) {
  const Graphs::Entry& like = graphs.find(sizes, execution_.locations());
  std::vector<Index> devices;
  std::vector<Index> partners;
  for (const auto& [device, serial] :
       Peers::required().gather(form_, {queue_.device, like.serial})) {
    devices.push_back(device);
    partners.push_back(serial);
  }
  link_ = devices.empty() ? nullptr : link_for(devices);
  if (link_ == nullptr) return false;
  throw_if_link_broke();
  Graph& graph = graphs.with_partners(like, partners).graph;
  if (!all(graph != nullptr)) {
    graph = record_step();
    if (!all(graph != nullptr)) graph = nullptr;
    if (!graph) return false;
  }
  ++Peers::rounds_begun;
  *queue_.checks_have_run = 0;
  check(cudaGraphLaunch(graph.get(), queue_.stream), "cudaGraphLaunch");
  if (last_check_) report_checks();
  return true;
}

bool Team::run(Graphs& graphs, const Bindings& sizes) {
  try {
    return agree_and_run(graphs, sizes);
  } catch (const SharedError&) {
    if (link_ == nullptr) throw;
    // Another rank's failure has been raised on this device too, and this error reports it.
    wait_for_step();
    if (!Peers::required().has_ended()) queue_.take_failure();
    throw;
  }
}

}  // namespace etch::detail::cuda
