// Every job meets its deadline.
A[] forall (i : id_t) !Task(i).late

// The priorities alone keep two tasks from holding the resource at once.
A[] (sum (i : id_t) Task(i).locking) <= 1

// The worst response time of the least urgent task. The run that shows it is a schedule.
sup{Task(N - 1).working}: Task(N - 1).age
