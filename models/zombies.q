// Everyone can be across in time. The run that shows it is the plan.
E<> all_across() && now <= LIMIT

// The humans on the far bank are never outnumbered.
A[] across.humans > 0 imply across.humans >= across.zombies

// The boat is never stuck, because a crossing can be undone.
A[] not deadlock
