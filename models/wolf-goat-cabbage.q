// Everything can be across in time. The run that shows it is the plan.
E<> all_across() && now <= LIMIT

// Whenever all the farmers are on the near bank, nothing is eaten on the far one.
A[] (across.farmers == 0 && across.goats > 0) imply (across.wolves == 0 && across.cabbages == 0)

// The farmer is never stuck, because a crossing can be undone.
A[] not deadlock
