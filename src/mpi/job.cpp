#include "job.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <thread>
#include <utility>

namespace etch::detail {
namespace {

using Clock = std::chrono::steady_clock;

/// How long a process that exits after a failure gives the others to hear of it. Then it goes
/// without MPI_Finalize, and mpirun ends them.
constexpr std::chrono::seconds patience{10};

/// The latest job. No destructor may free it, since a global `World` may be destroyed later.
constinit Job* latest_job = nullptr;

/// This runs after the destructors of globals.
[[gnu::destructor]] void end_latest_job() {
  try {
    if (latest_job != nullptr) latest_job->end_at_exit();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
  }
}

std::string rank_name(int rank) { return "rank " + std::to_string(rank); }

std::string doing(int rank, Job::Call call) {
  return rank_name(rank) + " calls " +
         (call == Job::Call::broadcast ? "broadcast" : "all_reduce_mean");
}

bool mpi_has_ended() {
  int ended = 0;
  MPI_Finalized(&ended);
  return ended != 0;
}

}  // namespace

void Job::check(int status, const char* name) {
  if (status == MPI_SUCCESS) return;
  char text[MPI_MAX_ERROR_STRING];
  int length = 0;
  MPI_Error_string(status, text, &length);
  throw Error(std::string("mpi: ") + name +
              " failed: " + std::string(text, static_cast<std::size_t>(length)));
}

Job& Job::start() {
  if ((latest_job != nullptr && latest_job->all_ != MPI_COMM_NULL) || mpi_has_ended())
    throw Error("mpi::World: a program may make only one");
  delete std::exchange(latest_job, new Job);
  return *latest_job;
}

Job::Job() : process_(getpid()) {
  int running = 0;
  MPI_Initialized(&running);
  started_mpi_ = running == 0;
  int provided = 0;
  if (started_mpi_)
    check(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided), "MPI_Init_thread");
  check(MPI_Comm_dup(MPI_COMM_WORLD, &all_), "MPI_Comm_dup");
  MPI_Comm_set_errhandler(all_, MPI_ERRORS_RETURN);
  MPI_Comm_rank(all_, &rank);
  MPI_Comm_size(all_, &size);
  MPI_Comm machine = MPI_COMM_NULL;
  check(MPI_Comm_split_type(all_, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &machine),
        "MPI_Comm_split_type");
  MPI_Comm_rank(machine, &local_rank);
  MPI_Comm_free(&machine);
  latest_.resize(static_cast<std::size_t>(size));
  sends_.resize(latest_.size(), MPI_REQUEST_NULL);
  usable_ = true;
  agree(Call::average, 0, 0);  // connects each pair of ranks, which takes both
}

/// A forked child is no rank, although it runs the same destructors.
bool Job::can_use_mpi() const { return usable_ && process_ == getpid() && !mpi_has_ended(); }

void Job::begin_sending(const Message& message) {
  latest_[rank] = message;
  latest_[rank].round = ++round_;
  for (int other = 0; other < size; ++other) {
    if (other == rank) continue;
    use_mpi("MPI_Isend", [&](MPI_Comm all) {
      return MPI_Isend(&latest_[rank], sizeof(Message), MPI_BYTE, other, 0, all, &sends_[other]);
    });
  }
}

void Job::finish_sending() {
  use_mpi("MPI_Waitall",
          [&](MPI_Comm) { return MPI_Waitall(size, sends_.data(), MPI_STATUSES_IGNORE); });
}

void Job::receive(int from) {
  use_mpi("MPI_Recv", [&](MPI_Comm all) {
    return MPI_Recv(&latest_[from], sizeof(Message), MPI_BYTE, from, 0, all, MPI_STATUS_IGNORE);
  });
}

/// One round. It throws if a rank has failed or left.
void Job::meet(const Message& own) {
  if (!usable_) throw SharedError("mpi: the job has already failed");
  if (latest_[rank].status == Status::left)
    throw SharedError(std::string("mpi: the job has already failed: ") + latest_[rank].cause);
  begin_sending(own);
  for (int other = 0; other < size; ++other) {
    // This passes over the messages of rounds in which this rank failed.
    while (latest_[other].round < round_ && latest_[other].status != Status::left) receive(other);
    if (latest_[other].status != Status::left) continue;
    finish_sending();
    const std::string cause = latest_[other].cause;
    leave(cause);
    throw SharedError("mpi: " + cause + ", but " + doing(rank, own.call));
  }
  finish_sending();
  for (const Message& message : latest_) {
    if (message.status == Status::failed) throw SharedError(std::string("mpi: ") + message.cause);
  }
}

std::vector<Peers::Note> Job::gather(std::uint64_t form, const Peers::Note& own) {
  meet({.call = Call::gather, .form = form, .note = own});
  std::vector<Peers::Note> notes;
  for (const Message& message : latest_) {
    if (message.call != Call::gather || message.form != form) return {};
    notes.push_back(message.note);
  }
  return notes;
}

double Job::agree(Call call, std::uint64_t form, double weight) {
  ++Peers::rounds_begun;
  do {
    meet({.call = call, .form = form, .weight = weight});
  } while (std::ranges::count(latest_, Call::gather, &Message::call) > 0);
  check_round(call);
  double total = 0;
  for (const Message& message : latest_) total += message.weight;
  return total;
}

/// Every rank has the same messages here, and so comes to the same end.
void Job::check_round(Call call) {
  const auto give_up = [this](const std::string& cause) {
    leave(cause);
    throw SharedError("mpi: " + cause);
  };
  const Message& first = latest_[0];
  for (int k = 0; k < size; ++k) {
    const Message& other = latest_[k];
    if (other.call != first.call) give_up(doing(k, other.call) + ", but " + doing(0, first.call));
    if (other.form != first.form) give_up(doing(k, call) + " with other arguments than rank 0");
    if (!(other.weight >= 0 && std::isfinite(other.weight)))
      give_up(doing(k, call) + " with the weight " + std::to_string(other.weight));
  }
}

void Job::announce(Status status, const std::string& cause) {
  if (!can_use_mpi() || latest_[rank].status == Status::left) return;
  Message message{.status = status};
  cause.copy(message.cause, sizeof message.cause - 1);
  begin_sending(message);
  finish_sending();
}

void Job::fail_round(const char* reason) {
  announce(Status::failed, rank_name(rank) + " has thrown: " + reason);
}

void Job::leave(const std::string& cause) { announce(Status::left, cause); }

void Job::end() {
  if (std::uncaught_exceptions() > 0) leave(rank_name(rank) + " has thrown");
  if (!can_use_mpi() || latest_[rank].status == Status::left) return;
  leave(rank_name(rank) + " has ended");
  finish(Clock::time_point::max());
}

void Job::end_at_exit() {
  if (!can_use_mpi()) return;
  std::fflush(nullptr);  // mpirun may end this process while it waits
  leave(rank_name(rank) + " has ended");
  finish(Clock::now() + patience);
}

/// MPI_Finalize waits for every rank. So it is safe once all have left, and it then keeps mpirun
/// from ending those that are still handling the error.
void Job::finish(Clock::time_point deadline) {
  for (int other = 0; other < size; ++other) {
    while (latest_[other].status != Status::left) {
      int arrived = 0;
      use_mpi("MPI_Iprobe",
              [&](MPI_Comm all) { return MPI_Iprobe(other, 0, all, &arrived, MPI_STATUS_IGNORE); });
      if (arrived != 0) {
        receive(other);
      } else if (Clock::now() < deadline) {
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
      } else {
        return;
      }
    }
  }
  usable_ = false;
  MPI_Comm_free(&all_);
  if (started_mpi_) MPI_Finalize();
}

}  // namespace etch::detail
