// Keeps the ranks in step, so that none waits in a collective call that another will never join.
//
// Each call begins with a round, in which every rank sends every other a message. A rank that has
// failed or ended sends word of that instead, and does not wait for an answer.
#pragma once

#include <mpi.h>
#include <sys/types.h>

#include <chrono>
#include <string>
#include <vector>

#include "../run/exchange.hpp"

namespace etch::detail {

class Job {
 public:
  enum class Call : std::uint8_t { average, broadcast, gather };

  int rank = 0;
  int size = 1;
  int local_rank = 0;

  /// Starts MPI unless it is running. A job that has failed lasts until the process exits.
  static Job& start();

  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  /// Gives the total weight if every rank is about to make this call with the same `form`, a hash
  /// of what is to travel. Otherwise all throw a `SharedError`.
  double agree(Call call, std::uint64_t form, double weight);

  /// As `Peers::gather`.
  std::vector<Peers::Note> gather(std::uint64_t form, const Peers::Note& own);

  [[nodiscard]] bool has_ended() const { return !usable_ || latest_[rank].status == Status::left; }

  /// Makes the others throw in this round. All may go on afterwards.
  void fail_round(const char* reason);

  /// Makes the others throw in this round and in every later one.
  void leave(const std::string& cause);

  /// Leaves, and waits for the others to. After a failure the waiting is put off until the process
  /// exits, so that the program can first report its error.
  void end();

  /// The same if `end` has not done it, but it does not wait for ever.
  void end_at_exit();

  /// Calls `f(communicator)`, which gives MPI's status. After an error MPI is not used again.
  template <class F>
  void use_mpi(const char* name, const F& f) {
    usable_ = false;
    check(f(all_), name);
    usable_ = true;
  }

 private:
  enum class Status : std::uint8_t { ready, failed, left };

  /// Open MPI sends up to 256 bytes without waiting for the receiver.
  struct Message {
    Status status = Status::ready;
    Call call = Call::average;
    Index round = 0;
    std::uint64_t form = 0;
    double weight = 0;
    Peers::Note note = {};
    char cause[192] = {};
  };

  Job();
  static void check(int status, const char* name);

  [[nodiscard]] bool can_use_mpi() const;
  void begin_sending(const Message& message);
  void finish_sending();
  void announce(Status status, const std::string& cause);
  void receive(int from);
  void meet(const Message& own);
  void check_round(Call call);
  void finish(std::chrono::steady_clock::time_point deadline);

  MPI_Comm all_ = MPI_COMM_NULL;
  pid_t process_ = 0;
  bool started_mpi_ = false;
  bool usable_ = false;
  Index round_ = 0;
  std::vector<Message> latest_;  // from each rank, this one included
  std::vector<MPI_Request> sends_;
};

}  // namespace etch::detail
