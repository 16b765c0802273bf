// Mutual exclusion: at most one process is in its critical section.
A[] (sum (i : id_t) P(i).critical) <= 1

// That is not for want of trying: a process does get in.
E<> P(N).critical

// Someone can always move.
A[] not deadlock

// A process that has seen the lock free does write it.
P(1).writing --> P(1).waiting
