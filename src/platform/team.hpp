// The threads that a run uses unless the host brings a scheduler: OpenMP's where the process has a
// runtime that ndpool knows of, and otherwise those of its own pool.
#pragma once

namespace ndpool::platform {

/// One thread's share of some work. The calling thread is number 0 of the `size` that take part.
/// It must not throw.
using Member = void (*)(void* work, int number, int size);

/// OMP_NUM_THREADS if it is set, or else the processors that this process may use.
int default_team_size();

/// Calls `member` on at most `size` threads at once, and returns when all have returned. The
/// calling thread works alone in a forked child, and where it would otherwise nest teams.
/// `usual_size` is the size of the host's other teams. libgomp ends and restarts threads when a
/// team's size changes, so an OpenMP team is that large even for less work.
void run_team(int size, int usual_size, Member member, void* work);

}  // namespace ndpool::platform
